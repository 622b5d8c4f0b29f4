package promote

import (
	"bytes"
	"context"
	"slices"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"

	"kedge/internal/manifest"
	"kedge/internal/render"
)

// warnOfLastingEffects names what the state being left has done that no commit takes back.
func (p *Planner) warnOfLastingEffects(ctx context.Context, r *restoration, plan *Plan) {
	left, err := p.render(ctx, r.now.release())
	if err != nil {
		return // then it was never applied
	}
	if hooks := upgradeHooks(left); len(hooks) > 0 && r.now.release().Settings.Hooks {
		plan.warn("a rollback can't undo what hooks did, such as a migration: %s. It is an upgrade, so the restored chart's upgrade hooks will run", list(hooks))
	}
	restored, err := p.render(ctx, r.result.release())
	if err != nil {
		return
	}
	var all, changed []string
	earlier := definitions(restored)
	for _, crd := range definitions(left) {
		all = append(all, crd.ID.Name)
		if !slices.ContainsFunc(earlier, func(o manifest.Object) bool { return bytes.Equal(o.JSON, crd.JSON) }) {
			changed = append(changed, crd.ID.Name)
		}
	}
	if len(changed) > 0 {
		plan.warn("a rollback deletes no CRD and downgrades none of crds/; these are new or changed since: %s", list(changed))
	} else if len(all) > 0 {
		plan.warn("the CRDs are the same in both states, but a rollback can't undo what was stored in their objects: %s", list(all))
	}
}

func upgradeHooks(result *render.Result) (names []string) {
	for _, hook := range result.Hooks {
		if slices.Contains(hook.Events, releasev1.HookPreUpgrade) || slices.Contains(hook.Events, releasev1.HookPostUpgrade) {
			names = append(names, hook.Kind+" "+hook.Name)
		}
	}
	return names
}

func definitions(result *render.Result) []manifest.Object {
	return slices.DeleteFunc(slices.Concat(result.CRDs, result.Objects), func(o manifest.Object) bool { return !o.ID.IsDefinition() })
}
