package diff

import (
	"fmt"
	"slices"
	"strings"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/apply"
	"kedge/internal/manifest"
)

// RiskKind is a reason to look twice.
type RiskKind string

// The kinds of risk.
const (
	Deletion  RiskKind = "deletion"
	Immutable RiskKind = "immutable"
	Refused   RiskKind = "refused" // by the API server, or by the single-writer rule
	CRD       RiskKind = "crd"
	RBAC      RiskKind = "rbac"
	Hook      RiskKind = "hook"
	Restart   RiskKind = "restart"
)

func (k RiskKind) rank() int {
	return slices.Index([]RiskKind{Deletion, Immutable, Refused, CRD, RBAC, Hook, Restart}, k)
}

// Risk is a change that deserves a second look.
type Risk struct {
	Kind    RiskKind `json:"kind"`
	Target  string   `json:"target"`
	Message string   `json:"message"`
}

func (r *Release) warn(kind RiskKind, format string, args ...any) {
	r.risks = append(r.risks, Risk{Kind: kind, Target: r.Target(), Message: fmt.Sprintf(format, args...)})
}

// assessObjects adds the risks that show in the list of changes.
func (r *Release) assessObjects() {
	for _, o := range r.Objects {
		switch {
		case o.Action == Kept, o.Action == Moved, o.Action == Removed && o.Hook:
		case o.Action == Removed:
			r.warn(Deletion, "%s will be deleted", o.ID)
		case o.IsDefinition():
			r.warn(CRD, "%s will be %s, for the whole cluster", o.ID, o.Action)
		case o.Group == "rbac.authorization.k8s.io":
			r.warn(RBAC, "%s will be %s", o.ID, o.Action)
		case o.Action == Changed && runsPods(o.ID) && !o.Hook && slices.ContainsFunc(o.Fields, inPodTemplate):
			r.warn(Restart, "%s will restart its pods", o.ID)
		}
	}
}

func runsPods(id manifest.ID) bool {
	return slices.Contains([]string{"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "Rollout.argoproj.io"}, id.GroupKind().String())
}

func inPodTemplate(f Field) bool { return strings.HasPrefix(f.Path+".", "spec.template.") }

func isReplaceable(u *unstructured.Unstructured) bool {
	return u.GetAnnotations()[apply.ReplaceAnnotation] == "true"
}

func (r *Release) warnOfImmutable(before, after *unstructured.Unstructured) {
	id, fields := manifest.IDOf(after), strings.Join(manifest.ImmutableChanges(before, after), ", ")
	if fields != "" && isReplaceable(after) {
		r.warn(Immutable, "%s will be deleted and made anew, to change its immutable %s", id, fields)
	} else if fields != "" {
		r.warn(Immutable, "%s changes its immutable %s, which the cluster will refuse", id, fields)
	}
}

// warnOfHooks names those that run for a release's action.
func (r *Release) warnOfHooks(hooks []*releasev1.Hook) {
	phase := "upgrade"
	switch r.Action {
	case Added:
		phase = "install"
	case Removed:
		phase = "delete"
	}
	for _, hook := range hooks {
		var events []string
		for _, event := range hook.Events {
			if strings.HasSuffix(event.String(), "-"+phase) {
				events = append(events, event.String())
			}
		}
		if len(events) > 0 {
			r.warn(Hook, "%s will run as a %s hook", strings.TrimSpace(hook.Kind+" "+hook.Name), strings.Join(events, " and "))
		}
	}
}
