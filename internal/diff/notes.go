package diff

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"kedge/internal/environment"
	"kedge/internal/inputs"
	"kedge/internal/mask"
	"kedge/internal/secrets"
)

func (r *Release) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// noteSettings names what changes in how a release is deployed.
func (r *Release) noteSettings(base, head *environment.Release) {
	was, is := base.Settings, head.Settings
	for _, setting := range []struct {
		name    string
		was, is any
	}{
		{"folder", base.Folder, head.Folder}, {"pin", fmt.Sprintf("%.12s", base.Pin), fmt.Sprintf("%.12s", head.Pin)},
		{"dependsOn", strings.Join(base.DependsOn, ", "), strings.Join(head.DependsOn, ", ")},
		{"timeout", was.Timeout, is.Timeout}, {"wait", was.Wait, is.Wait}, {"hooks", was.Hooks, is.Hooks},
		{"crds", was.CRDs, is.CRDs}, {"adopt", was.Adopt, is.Adopt}, {"history", was.History, is.History},
		{"onFailure", was.OnFailure, is.OnFailure}, {"drift.mode", was.Drift.Mode, is.Drift.Mode},
	} {
		if setting.was != setting.is {
			r.note("%s changes from %v to %v", setting.name, orNone(setting.was), orNone(setting.is))
		}
	}
	if !reflect.DeepEqual(was.Drift.Ignore, is.Drift.Ignore) {
		r.note("drift.ignore changes")
	}
}

func orNone(value any) any {
	if value == "" {
		return "none"
	}
	return value
}

// noteInputs names a new chart version, and the secrets that change.
func (r *Release) noteInputs(base, head *inputs.Inputs) {
	if was, is := base.Chart, head.Chart; was.Name != is.Name || was.Version != is.Version {
		r.note("chart changes from %s %s to %s %s", was.Name, was.Version, is.Name, is.Version)
	}
	var changed []string
	for _, path := range slices.Concat(base.SecretPaths, head.SecretPaths) {
		if at := [][]string{path}; !slices.Equal(mask.At(base.Values, at), mask.At(head.Values, at)) {
			changed = append(changed, strings.Join(path, "."))
		}
	}
	slices.Sort(changed)
	for _, path := range slices.Compact(changed) {
		r.Action = Changed
		r.note("secret value %s changes", path)
	}
}

// noteBooleans tells of the one change that placeholders can't show.
func (r *Release) noteBooleans(base, head *inputs.Inputs) {
	if !slices.Equal(encryptedBooleans(base), encryptedBooleans(head)) {
		r.Action = Changed
		r.note("an encrypted true or false changes; what that does shows only with --show-secrets")
	}
}

// encryptedBooleans returns their ciphertexts, for all have the same placeholder.
func encryptedBooleans(in *inputs.Inputs) []string {
	if len(in.SecretPaths) == 0 {
		return nil
	}
	var found []string
	for _, layer := range in.Release.Layers {
		text, _ := in.Release.Files.ReadFile(layer.Path) // it has just been read
		for _, ciphertext := range secrets.Ciphertexts(text) {
			if bytes.HasSuffix(ciphertext, []byte(",type:bool]")) {
				found = append(found, string(ciphertext))
			}
		}
	}
	slices.Sort(found)
	return found
}
