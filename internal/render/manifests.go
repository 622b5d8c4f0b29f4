package render

import (
	"bytes"
	"errors"
	"path"
	"slices"
	"strings"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"kedge/internal/chart"
	"kedge/internal/failure"
	"kedge/internal/yamlfile"
)

// renderManifests takes plain files as they are and builds kustomizations. No template runs.
func (w *worker) renderManifests(j *renderJob) (output, error) {
	pkg := w.ask(question{Topic: askChart}).Chart
	var documents []document
	var errs []error
	for _, name := range pkg.Manifests {
		parsed, err := readManifest(pkg, name)
		documents, errs = append(documents, parsed...), append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return output{}, err
	}
	if !slices.ContainsFunc(documents, func(d document) bool { return len(d.objects) > 0 }) {
		// More likely an export that failed than a wish to delete everything.
		return output{}, failure.New(failure.Source, "the manifests hold no object").At(pkg.Dir, 0).
			WithHint("to uninstall the release, remove its folder")
	}
	var out output
	metadata := &chartv2.Metadata{APIVersion: chartv2.APIVersionV2, Name: pkg.Name, Version: pkg.Version}
	err := out.fill(j, documents, metadata, map[string]any{})
	return out, err
}

func readManifest(pkg *chart.Package, name string) ([]document, error) {
	if i := slices.IndexFunc(pkg.Files, func(file chart.File) bool { return file.Name == name }); i >= 0 {
		return readPlain(name, pkg.Files[i].Data)
	}
	fail := func(_ int, cause string) error {
		return failure.New(failure.Template, "kustomize: %s", cause).At(name, 0)
	}
	built, err := kustomize(pkg.Files, name)
	if err != nil {
		return nil, fail(0, err.Error())
	}
	return parseStream(name, string(built), fail)
}

// readPlain holds a file to the rules of YAML that people write. The size limits
// apply to each document, for an operator's bundle of CRDs is many MiB.
func readPlain(name string, data []byte) ([]document, error) {
	data, err := yamlfile.Text(data)
	if err != nil {
		return nil, failure.New(failure.Source, "%w", err).At(name, 0)
	}
	// YAML takes a lone CR for a line break, so documents must be split there too.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	for line, document := range splitDocuments(text) {
		if _, err := yamlfile.Parse(failure.Source, name, []byte(document)); err != nil {
			_, placed := yamlfile.Parse(failure.Source, name, []byte(strings.Repeat("\n", line-1)+document))
			return nil, placed
		}
	}
	return parseFile(name, text, func(name string) string { return name })
}

// kustomize builds dir in a file system that holds nothing but files. Plugins are off.
func kustomize(files []chart.File, dir string) ([]byte, error) {
	memory := filesys.MakeFsInMemory()
	for _, file := range files {
		if err := memory.WriteFile(path.Join("/", file.Name), file.Data); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(files, func(file chart.File) bool { return bytes.Contains(file.Data, []byte("openapi:")) }) {
		// A kustomization's own schema is global state, which must be no other release's.
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
	}
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	resources, err := krusty.MakeKustomizer(options).Run(memory, path.Join("/", dir))
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}
