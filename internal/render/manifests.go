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
	text, err := yamlfile.Text(data)
	if err != nil {
		return nil, failure.New(failure.Source, "%w", err).At(name, 0)
	}
	for line, document := range splitDocuments(string(text)) {
		if _, err := yamlfile.Parse(failure.Source, name, []byte(document)); err != nil {
			_, placed := yamlfile.Parse(failure.Source, name, []byte(strings.Repeat("\n", line-1)+document))
			return nil, placed
		}
	}
	return parseFile(name, string(text), func(name string) string { return name })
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
