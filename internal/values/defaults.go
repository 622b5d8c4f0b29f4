package values

import (
	"cmp"
	"iter"
	"path"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common/util"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

// placedChart is a chart or subchart, and where its values lie in the release's.
type placedChart struct {
	*chartv2.Chart
	prefix []string
	dir    string
}

// place yields a chart after its subcharts, and each of those once for every alias.
func place(c *chartv2.Chart, dir string) iter.Seq[placedChart] {
	return func(yield func(placedChart) bool) { placedChart{Chart: c, dir: dir}.walk(yield) }
}

func (p placedChart) walk(yield func(placedChart) bool) bool {
	for _, sub := range p.Dependencies() {
		var keys []string
		for _, dependency := range p.Metadata.Dependencies {
			if dependency.Name == sub.Name() {
				keys = append(keys, cmp.Or(dependency.Alias, dependency.Name))
			}
		}
		if keys == nil {
			keys = []string{sub.Name()}
		}
		for _, key := range keys {
			if !(placedChart{sub, append(slices.Clip(p.prefix), key), path.Join(p.dir, "charts", sub.Name())}).walk(yield) {
				return false
			}
		}
	}
	return yield(p)
}

// defaults returns the values.yaml of a chart and its subcharts as layers, the weakest first.
func defaults(c *chartv2.Chart, dir string) []*Layer {
	var layers []*Layer
	for placed := range place(c, dir) {
		layer := &Layer{File: path.Join(placed.dir, chartutil.ValuesfileName), Values: placed.Values, prefix: placed.prefix}
		for _, key := range slices.Backward(placed.prefix) {
			layer.Values = map[string]any{key: layer.Values}
		}
		for _, file := range placed.Raw {
			if file.Name == chartutil.ValuesfileName {
				layer.text = file.Data
			}
		}
		layers = append(layers, layer)
	}
	return layers
}

// Computed are the values that a chart's templates see.
type Computed struct {
	Values           map[string]any
	defaults, layers []*Layer
}

// Compute merges layers over the defaults of a chart, which it changes. The
// chart's files are named as if it lay in dir.
func Compute(c *chartv2.Chart, dir string, layers []*Layer) (*Computed, error) {
	computed := &Computed{defaults: defaults(c, dir), layers: layers}
	merged := Merge(layers)
	err := chartutil.ProcessDependencies(c, merged)
	if err == nil {
		computed.Values, err = util.CoalesceValues(c, merged)
	}
	return computed, err
}

// Relocate names each file of defaults by where it is kept, which for a file:// dependency is not in charts/.
func (c *Computed) Relocate(where func(file string, text []byte) string) {
	for _, layer := range c.defaults {
		layer.File = where(layer.File, layer.text)
	}
}

// WithoutDefaults merges layers alone.
func WithoutDefaults(layers []*Layer) *Computed {
	return &Computed{Values: Merge(layers), layers: layers}
}
