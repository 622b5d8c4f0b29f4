package sync

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"kedge/internal/apply"
	"kedge/internal/cluster"
	"kedge/internal/inputs"
	"kedge/internal/manifest"
	"kedge/internal/render"
	"kedge/internal/revision"
)

// minGenerated is the length below which a generated value is too likely to occur by chance to be replaced in other text.
const minGenerated = 8

// reuseGenerated keeps the passwords in the Secrets that a release takes up,
// after it was removed, from a failed install, from another release or by adoption, where the chart would generate new ones.
// A value counts as generated if a second render gives another.
func (u *unit) reuseGenerated(ctx context.Context, next revision.Revision, resolved *inputs.Inputs, result *render.Result, catalog *cluster.Catalog) (*render.Result, error) {
	rendered, err := u.secretsIn(result, catalog, next.Operation == revision.Install)
	if err != nil {
		return nil, err
	}
	live := map[manifest.ID]map[string]string{}
	for id := range rendered {
		if _, guarded := u.guard.Object(id); guarded && next.Operation != revision.Install {
			continue
		}
		if !u.engine.site.Watches.State(cluster.Secrets, id).Exists() && !u.order.round.census.MayExist(ctx, cluster.Secrets, id.Namespace, id.Name) {
			continue
		}
		secret, err := u.engine.Cluster.Read(ctx, cluster.Secrets, id.Namespace, id.Name)
		if err != nil {
			return nil, apply.Explain(id, err, nil)
		}
		if secret != nil && !maps.Equal(dataOf(secret), rendered[id]) && u.claim(ctx, secret, next.Settings.Adopt, false) == nil {
			live[id] = dataOf(secret)
		}
	}
	if len(live) == 0 {
		return result, nil
	}
	again, _, err := u.render(ctx, resolved, next)
	if err != nil {
		return nil, err
	}
	second, err := u.secretsIn(again, catalog, true)
	if err != nil {
		return nil, err
	}
	return replaceIn(result, replacements(rendered, second, live))
}

// replacements maps what a first render generated to its live value. A value that
// only embeds such a one, like a URL with a password, keeps the rest as it is rendered.
func replacements(first, second, live map[manifest.ID]map[string]string) map[string]string {
	type generated struct {
		first, second, live string
		isLive              bool
	}
	var all []generated
	for id, data := range first {
		for key, value := range data {
			// A certificate is left to be renewed, since the one that signed it may be in no Secret.
			if value != second[id][key] && !strings.Contains(value, "-----BEGIN") {
				old, had := live[id][key]
				all = append(all, generated{value, second[id][key], old, had})
			}
		}
	}
	slices.SortFunc(all, func(a, b generated) int { return cmp.Compare(len(a.first), len(b.first)) })
	found := map[string]string{}
	var toSecond, toLive []string
	for _, each := range all {
		switch {
		case strings.NewReplacer(toSecond...).Replace(each.first) == each.second:
			found[each.first] = strings.NewReplacer(toLive...).Replace(each.first)
		case each.isLive:
			if found[each.first] = each.live; len(each.first) >= minGenerated {
				toSecond, toLive = append(toSecond, each.first, each.second), append(toLive, each.first, each.live)
			}
		}
	}
	return found
}

// seemsGenerated reports a live Secret that holds a long word which the last revision's values don't.
// No second render can tell, for the chart that made it may be gone.
func (u *unit) seemsGenerated(ctx context.Context, secret *unstructured.Unstructured) (bool, error) {
	if release := u.order.release; release != nil && release.Manifests != "" {
		return false, nil
	}
	var given []byte
	if last := max(u.history.LastApplied().Number, u.history.LastGood().Number); last != 0 {
		content, err := u.content(ctx, u.history.Numbered(last))
		if err != nil {
			return false, err
		}
		given, _ = json.Marshal([]any{content.Values, content.Defaults}) // both were decoded from JSON
	}
	for _, value := range dataOf(secret) {
		quoted, _ := json.Marshal(value) // a string always encodes
		isText := utf8.ValidString(value) && strings.ContainsAny(value, " \n")
		if len(value) >= minGenerated && !isText && !bytes.Contains(given, quoted) {
			return true, nil
		}
	}
	return false, nil
}

// secretsIn returns the data of the rendered Secrets, with those among the hooks if asked.
func (u *unit) secretsIn(result *render.Result, catalog *cluster.Catalog, withHooks bool) (map[manifest.ID]map[string]string, error) {
	objects := slices.Clone(result.Objects)
	for _, hook := range result.Hooks {
		if withHooks && hook.Kind == cluster.Secrets.Kind {
			parsed, err := manifest.Parse(hook.Manifest)
			if err != nil {
				return nil, err
			}
			objects = append(objects, parsed...)
		}
	}
	placed, err := apply.Place(slices.DeleteFunc(objects, func(object manifest.Object) bool {
		return object.ID.GroupKind() != cluster.Secrets.GroupKind() || object.ID.Name == ""
	}), catalog, u.owner)
	secrets := map[manifest.ID]map[string]string{}
	for _, secret := range placed {
		secrets[secret.ID] = dataOf(secret.Unstructured())
	}
	return secrets, err
}

func dataOf(secret *unstructured.Unstructured) map[string]string {
	data, _, _ := unstructured.NestedStringMap(secret.Object, "data")
	for key, encoded := range data {
		decoded, _ := base64.StdEncoding.DecodeString(encoded) // the server will refuse what isn't base64
		data[key] = string(decoded)
	}
	return data
}

// replaceIn returns a result in which every use of the values, plain or in base64, is replaced.
func replaceIn(result *render.Result, replacements map[string]string) (*render.Result, error) {
	if len(replacements) == 0 {
		return result, nil
	}
	whole, parts := map[string]string{}, []string(nil)
	longestFirst := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
	for _, value := range slices.SortedFunc(maps.Keys(replacements), longestFirst) {
		pairs := []string{value, replacements[value], encode(value), encode(replacements[value])}
		if whole[pairs[0]], whole[pairs[2]] = pairs[1], pairs[3]; len(value) >= minGenerated {
			parts = append(parts, pairs...)
		}
	}
	within := strings.NewReplacer(parts...)
	replace := func(text string) string { return cmp.Or(whole[text], within.Replace(text)) }

	replaced := *result
	var err error
	if replaced.Manifest, err = rewrite(result.Manifest, replace); err != nil {
		return nil, err
	}
	for _, hook := range replaced.Hooks {
		if hook.Manifest, err = rewrite(hook.Manifest, replace); err != nil {
			return nil, err
		}
	}
	replaced.Notes = within.Replace(result.Notes)
	replaced.Objects, err = manifest.Parse(replaced.Manifest)
	return &replaced, err
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// rewrite passes every string in a YAML stream through replace.
func rewrite(stream string, replace func(string) string) (string, error) {
	objects, err := manifest.Parse(stream)
	if err != nil {
		return "", err
	}
	var walk func(value any) any
	walk = func(value any) any {
		switch typed := value.(type) {
		case string:
			return replace(typed)
		case map[string]any:
			for key, field := range typed {
				typed[key] = walk(field)
			}
		case []any:
			for i, item := range typed {
				typed[i] = walk(item)
			}
		}
		return value
	}
	var out strings.Builder
	for _, object := range objects {
		document, err := yaml.Marshal(walk(object.Unstructured().Object))
		if err != nil {
			return "", err
		}
		if out.WriteString("---\n"); object.Source != "" {
			out.WriteString("# Source: " + object.Source + "\n")
		}
		out.Write(document)
	}
	return out.String(), nil
}
