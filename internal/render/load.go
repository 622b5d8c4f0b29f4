package render

import (
	"bytes"
	"cmp"
	"iter"
	"path"
	"slices"
	"strings"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"kedge/internal/chart"
	"kedge/internal/failure"
	"kedge/internal/manifest"
	"kedge/internal/yamlfile"
)

// content identifies a file by where its bytes lie. Helm copies and renames
// charts, for aliases, but shares the bytes.
type content *byte

func contentOf(data []byte) content {
	if len(data) == 0 {
		return nil
	}
	return &data[0]
}

// loadedChart is a chart as a worker keeps it, with what all its renders share.
type loadedChart struct {
	chart   *chartv2.Chart // never changed: a render works on a copy
	origins map[content]string
	schemas map[content]*schema
	crds    map[content][]manifest.Object
}

func (w *worker) chart(key string) (*loadedChart, error) {
	if loaded, ok := w.charts.Get(key); ok {
		return loaded, nil
	}
	loaded, err := load(w.ask(question{Topic: askChart}).Chart)
	if err != nil {
		return nil, err
	}
	size := 0
	for c := range withSubcharts(loaded.chart) {
		for _, file := range slices.Concat(c.Templates, c.Files) {
			size += len(file.Data)
		}
	}
	w.charts.Add(key, loaded, size)
	return loaded, nil
}

func load(pkg *chart.Package) (*loadedChart, error) {
	parsed, err := pkg.Parse()
	if err != nil {
		return nil, loadFailure(pkg, err)
	}
	loaded := &loadedChart{chart: parsed, origins: map[content]string{}, schemas: map[content]*schema{}, crds: map[content][]manifest.Object{}}
	for _, file := range pkg.Files {
		loaded.origins[contentOf(file.Data)] = file.Origin
	}
	delete(loaded.origins, nil)
	for c := range withSubcharts(loaded.chart) {
		c.Raw = nil
		// Helm loads subcharts in the order of a Go map.
		slices.SortFunc(c.Dependencies(), func(a, b *chartv2.Chart) int {
			return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Metadata.Version, b.Metadata.Version))
		})
	}
	return loaded, checkInstallable(loaded.chart, pkg.Dir)
}

// loadFailure finds the values file that Helm could not parse, for its error does not give the path.
func loadFailure(pkg *chart.Package, err error) error {
	if strings.Contains(err.Error(), "cannot load values.yaml") {
		for _, file := range pkg.Files {
			if path.Base(file.Name) != "values.yaml" || strings.Contains(file.Name, "templates/") {
				continue
			}
			if _, err := loader.LoadValues(bytes.NewReader(file.Data)); err != nil {
				line, cause := yamlfile.Fault(err)
				return failure.New(failure.Source, "%s", cause).At(file.Origin, line)
			}
		}
	}
	return failure.New(failure.Source, "loading chart %s: %w", pkg.Name, err).At(pkg.Dir, 0)
}

func checkInstallable(c *chartv2.Chart, dir string) error {
	if c.Metadata.Type == "library" {
		return failure.New(failure.Source, "%s is a library chart, which cannot be installed", c.Name()).At(dir, 0).
			WithHint("name it as a dependency of an application chart")
	}
	for _, dependency := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(sub *chartv2.Chart) bool { return sub.Name() == dependency.Name }) {
			return failure.New(failure.Source, "chart %s depends on %s, which its charts/ folder lacks", c.Name(), dependency.Name).At(dir, 0)
		}
	}
	return nil
}

// withSubcharts yields a chart and all charts below it.
func withSubcharts(c *chartv2.Chart) iter.Seq[*chartv2.Chart] {
	return func(yield func(*chartv2.Chart) bool) {
		for queue := []*chartv2.Chart{c}; len(queue) > 0 && yield(queue[0]); {
			queue = append(queue[1:], queue[0].Dependencies()...)
		}
	}
}

// copyChart copies what Helm's dependency processing changes, and shares the rest.
func copyChart(c *chartv2.Chart) *chartv2.Chart {
	copied, metadata := *c, *c.Metadata
	copied.Metadata = &metadata
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, dependency := range metadata.Dependencies {
		metadata.Dependencies[i] = new(*dependency)
	}
	copied.SetDependencies()
	for _, sub := range c.Dependencies() {
		copied.AddDependency(copyChart(sub))
	}
	return &copied
}

// originsIn maps the names that Helm gives to the files of root, a processed copy of the chart.
func (l *loadedChart) originsIn(root *chartv2.Chart) origins {
	return func(name string) string {
		for c := range withSubcharts(root) {
			for _, file := range slices.Concat(c.Templates, c.Files) {
				if path.Join(c.ChartFullPath(), file.Name) == name {
					return l.origins[contentOf(file.Data)]
				}
			}
		}
		return ""
	}
}
