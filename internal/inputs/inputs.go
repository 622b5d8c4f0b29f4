// Package inputs gathers what a release is rendered from: its chart, its merged
// and decrypted values, and its patches.
package inputs

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"kedge/internal/chart"
	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/mask"
	"kedge/internal/render"
	"kedge/internal/secrets"
	"kedge/internal/values"
)

// Resolver resolves and renders releases. It is safe for concurrent use and must not be copied.
type Resolver struct {
	Charts *chart.Store
	// Keys decrypt sops files. Without them, placeholders stand for the secrets.
	Keys     *secrets.Keyring
	Masker   *mask.Masker
	Renderer *render.Pool

	shared layerCache
}

// Inputs are all that a release's objects depend on, the cluster aside. They must not be changed.
type Inputs struct {
	Release *environment.Release
	Chart   *chart.Package
	// Layers are the repository's, in order, and Values is their merge, without the chart's defaults.
	Layers []*values.Layer
	Values map[string]any
	// SecretPaths lead into Values, with a list's index in decimal.
	SecretPaths [][]string
	// SecretTexts are the decrypted values of sops files among manifests, which have no path.
	SecretTexts []string
	// Digest covers the chart, the values, the patches and the crds setting.
	// It is derived from secrets, so it is never printed.
	Digest string
	Reads  Reads
}

// Reads is what Resolve looked at. The zero value matches no release.
type Reads struct {
	fingerprint [16]byte
	footprint   environment.Footprint
}

// Unchanged reports, from object ids alone, whether Resolve would give the same for a newer release.
func (r Reads) Unchanged(release *environment.Release) bool {
	return release.Err == nil && r.fingerprint == release.Fingerprint && r.footprint.Unchanged(release.Files)
}

// Paths lists what was read besides the layers: the chart, its dependencies, and what templates asked for.
func (r Reads) Paths() []string { return r.footprint.Paths() }

// Resolve loads a release's chart, and merges and decrypts its values. It
// tells the masker the secrets, and renders nothing. It returns all errors at once.
func (r *Resolver) Resolve(ctx context.Context, release *environment.Release) (*Inputs, error) {
	if release.Err != nil {
		return nil, release.Err
	}
	job := &resolution{Resolver: r, release: release, files: environment.Record(release.Files)}
	in := &Inputs{Release: release}
	var sourceErr, layersErr error
	in.Chart, sourceErr = job.source(ctx)
	in.SecretTexts = slices.Clip(job.secrets)
	in.Layers, layersErr = job.layers(ctx)
	job.tellMasker(in.Chart)
	if err := errors.Join(sourceErr, layersErr, checkPatches(release.Patches)); err != nil {
		return nil, r.Masker.Error(err)
	}
	in.Values = values.Merge(in.Layers)
	in.SecretPaths = values.SecretPaths(in.Layers, in.Values)
	in.Reads = Reads{release.Fingerprint, job.files.Footprint()}
	return in, in.takeDigest()
}

// Layers returns a release's layers without loading its chart: all that can be
// read, and the errors of the others. It also serves a release with an Err.
func (r *Resolver) Layers(ctx context.Context, release *environment.Release) ([]*values.Layer, error) {
	job := &resolution{Resolver: r, release: release, files: environment.Record(release.Files)}
	layers, err := job.layers(ctx)
	job.tellMasker(nil)
	return layers, r.Masker.Error(err)
}

func (in *Inputs) takeDigest() error {
	parts := struct {
		Chart   string         `json:"chart"`
		Values  map[string]any `json:"values"`
		Patches []render.Patch `json:"patches,omitempty"`
		CRDs    bool           `json:"crds"`
	}{in.Chart.Digest, in.Values, in.Release.Patches, in.Release.Settings.CRDs}
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(parts); err != nil {
		return err
	}
	in.Digest = fmt.Sprintf("sha256:%x", hash.Sum(nil))
	return nil
}

func checkPatches(patches []render.Patch) error {
	var errs []error
	for _, patch := range patches {
		if values.HasCiphertext(patch.Patch) {
			errs = append(errs, failure.New(failure.Config, "the patch holds sops ciphertext, and patches are not decrypted").At(patch.File, patch.Line).
				WithHint("pass the secret as a value in secrets.yaml, or keep an encrypted Secret in a manifests: release"))
		}
	}
	return errors.Join(errs...)
}

// Render renders the inputs. A value that the chart's schema refuses is reported at the line that set it.
func (r *Resolver) Render(ctx context.Context, in *Inputs, target render.Target) (*render.Result, error) {
	request := render.Request{
		Chart: in.Chart, Name: in.Release.Name, Namespace: in.Release.Namespace,
		Values: in.Values, Patches: in.Release.Patches, Target: target,
	}
	if r.Keys == nil {
		request.Placeholders = in.SecretPaths
	}
	result, err := r.Renderer.Render(ctx, request)
	if err == nil {
		return result, nil
	}
	for _, e := range failure.All(err) {
		if violation, is := errors.AsType[*render.Violation](e.Err); is {
			in.place(e, violation)
		}
	}
	return nil, r.Masker.Error(err)
}

func (in *Inputs) place(e *failure.Error, violation *render.Violation) {
	if file, line := values.Locate(in.Layers, violation.Path); file != "" {
		e.File, e.Line = file, line
	} else if e.File == "" {
		e.File, e.Line = in.Release.File, in.Release.SourceLine
	}
	if slices.ContainsFunc(in.SecretPaths, func(path []string) bool { return slices.Equal(path, violation.Path) }) {
		violation.Message = violation.Bare
	}
}
