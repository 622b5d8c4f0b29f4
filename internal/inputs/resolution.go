package inputs

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"kedge/internal/chart"
	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/render"
	"kedge/internal/secrets"
	"kedge/internal/values"
	"kedge/internal/yamlfile"
)

// resolution is the work on one release.
type resolution struct {
	*Resolver
	release *environment.Release
	// files records all reads but those of layers, which the release's fingerprint covers.
	files   *environment.Recorder
	secrets []string
}

func (j *resolution) source(ctx context.Context) (pkg *chart.Package, err error) {
	if j.release.Manifests == "" {
		pkg, err = j.Charts.Load(ctx, j.files, j.release.Chart)
	} else {
		pkg, err = j.Charts.Manifests(ctx, j.files, j.release.Manifests, func(name string, data []byte) ([]byte, error) {
			document, err := j.decrypt(ctx, name, data)
			if err != nil {
				return nil, err
			}
			j.secrets = append(j.secrets, withoutIdentity(document)...)
			return document.Plain, nil
		})
	}
	var placed []error
	for _, e := range failure.All(err) {
		if e.File == "" {
			e = new(*e).At(j.release.File, j.release.SourceLine) // the store may give one error to many releases
		}
		placed = append(placed, e)
	}
	return pkg, errors.Join(placed...)
}

// withoutIdentity returns the secrets of a manifest. Unless told otherwise, sops encrypts
// an object's type and name too, and hiding those would garble the messages of every release.
func withoutIdentity(document *secrets.Document) (texts []string) {
	identity := []string{"kind", "apiVersion", "metadata/name", "metadata/namespace"}
	isWhole := slices.ContainsFunc(document.Paths, func(at []string) bool { return slices.Equal(at, []string{"kind"}) })
	for i, text := range document.Texts {
		if !isWhole || !slices.Contains(identity, strings.Join(document.Paths[i], "/")) {
			texts = append(texts, text)
		}
	}
	return texts
}

func (j *resolution) layers(ctx context.Context) ([]*values.Layer, error) {
	var layers []*values.Layer
	var errs []error
	for _, file := range j.release.Layers {
		if layer, err := j.layer(ctx, file); err != nil {
			errs = append(errs, err)
		} else {
			layers = append(layers, layer)
		}
	}
	return layers, errors.Join(errs...)
}

func (j *resolution) layer(ctx context.Context, file environment.Layer) (*values.Layer, error) {
	layer, known := j.shared.get(file)
	if !known {
		var err error
		if layer, err = j.readLayer(ctx, file); err != nil {
			return nil, err
		}
	}
	if file.IsSecret() && !layer.Encrypted && len(layer.Values) > 0 {
		return nil, failure.New(failure.Values, "this secrets file is not encrypted").At(file.Path, layer.FirstLine()).
			WithHint("run sops encrypt --in-place %s, and change the secrets if they were ever pushed", file.Path)
	}
	return layer, nil
}

func (j *resolution) readLayer(ctx context.Context, file environment.Layer) (*values.Layer, error) {
	written, err := j.release.Files.ReadFile(file.Path)
	if err != nil {
		return nil, err
	}
	if file.IsSecret() && len(written) == 0 { // to go on would drop the release's passwords
		return nil, failure.New(failure.Values, "this secrets file is empty, as a failed sops command leaves it").At(file.Path, 0).
			WithHint("restore it from Git, or remove it if the release has no secrets")
	}
	data := written
	if file.IsTemplate() {
		if data, err = j.expand(ctx, file.Path, written); err != nil {
			return nil, err
		}
	}
	switch {
	case secrets.IsEncrypted(data):
		return j.decryptLayer(ctx, file.Path, data)
	case file.IsTemplate():
		return values.ParseExpansion(file.Path, written, data)
	case path.Dir(file.Path) == j.release.Dir:
		return values.Parse(file.Path, data)
	}
	return j.shared.parse(file, data)
}

func (j *resolution) decryptLayer(ctx context.Context, name string, data []byte) (*values.Layer, error) {
	document, err := j.decrypt(ctx, name, data)
	if err != nil {
		return nil, err
	}
	j.secrets = append(j.secrets, document.Texts...)
	layer, err := values.Parse(name, document.Plain)
	if err != nil {
		return nil, err
	}
	layer.Encrypted, layer.SecretPaths = true, document.Paths
	return layer, nil
}

func (j *resolution) decrypt(ctx context.Context, name string, data []byte) (*secrets.Document, error) {
	var document *secrets.Document
	var err error
	if j.Keys == nil {
		document, err = secrets.Placeholders(name, data)
	} else {
		document, err = j.Keys.Decrypt(ctx, name, data)
	}
	return document, err
}

// templateData is the dot of a templated layer.
type templateData struct {
	Environment, Cluster, Release string
	Vars                          map[string]any
}

func (j *resolution) expand(ctx context.Context, name string, data []byte) ([]byte, error) {
	text, err := yamlfile.Text(data)
	if err != nil {
		return nil, failure.New(failure.Values, "%w", err).At(name, 0)
	}
	release := j.release
	expansion, err := j.Renderer.Execute(ctx, render.Template{
		File:     name,
		Text:     string(text),
		Data:     templateData{Environment: release.Environment, Cluster: release.Cluster, Release: release.Folder, Vars: release.Vars},
		ReadFile: func(written string) ([]byte, error) { return j.readFile(name, written) },
	})
	for _, e := range failure.All(err) {
		if text := e.Err.Error(); strings.Contains(text, "no entry for key") || strings.Contains(text, "can't evaluate field") {
			e.Hint = "a template sees the names .Environment, .Cluster and .Release, and as .Vars the vars of environment.yaml"
		}
	}
	return expansion, err
}

// readFile is the template function of that name.
func (j *resolution) readFile(template, written string) ([]byte, error) {
	located, err := environment.Locate(j.release.Root, template, written)
	if err != nil {
		return nil, err
	}
	content, err := j.files.ReadFile(located)
	if secrets.IsEncrypted(content) {
		return nil, errors.New(located + " is a sops file, which readFile doesn't decrypt; list it under values instead")
	}
	return content, err
}

// tellMasker passes on the secrets. Placeholders are none, and stay readable.
func (j *resolution) tellMasker(pkg *chart.Package) {
	release := j.release
	j.Masker.Names(release.Environment, release.Folder, release.Name, release.Namespace)
	if pkg != nil {
		j.Masker.Names(pkg.Name)
	}
	if j.Keys != nil && len(j.secrets) > 0 {
		j.Masker.Set("inputs "+release.Dir+" "+release.Cluster, j.secrets)
	}
}
