// Package render turns a chart or manifests, values and patches into objects.
//
// Templates are programs that can recurse, loop or allocate without end, so they
// run in worker processes: copies of this binary that a Pool starts, bounds and ends.
package render

import (
	"context"
	"encoding/json"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"

	"kedge/internal/chart"
	"kedge/internal/manifest"
)

// Request is all that a render depends on.
type Request struct {
	Chart     *chart.Package
	Name      string
	Namespace string
	Values    map[string]any
	Patches   []Patch
	// Placeholders are the paths in Values that stand in for secrets. They never fail a schema.
	Placeholders [][]string
	Target
}

// Target describes where and when the objects will be applied. Its zero value is `helm template`.
type Target struct {
	Revision int // 0 counts as 1
	Upgrade  bool
	// Capabilities are the cluster's, or nil for Helm's defaults.
	Capabilities *Capabilities
	// KubeVersion overrides the default Kubernetes version when there are no Capabilities.
	KubeVersion string
	// APIVersions are served besides the default ones when there are no Capabilities.
	APIVersions []string
	// Lookup answers the template function of that name. If nil, nothing is found.
	Lookup func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error)
	// OnSlow, if set, is called when the render turns out slow, or queues behind a slow one of its chart. It must not block.
	OnSlow func()
	// RawCRDs asks for Result.RawCRDs in place of Result.CRDs. Parsing them can cost more than the render.
	RawCRDs bool
}

// Capabilities is what a cluster serves. It is immutable, and sent to a worker
// once for each pointer. The versions that a chart's own crds/ define count as served.
type Capabilities struct {
	KubeVersion string
	APIVersions []string // "apps/v1" and "apps/v1/Deployment"
}

// Patch is a strategic merge patch or a JSON patch, as in a kustomization.
type Patch struct {
	Patch   string
	Target  *Selector // if nil, the patch names its object
	Options map[string]bool
	// File and Line say where the patch is written, for errors.
	File string `json:"-"`
	Line int    `json:"-"`
}

// Selector chooses the objects of a patch. Name and Namespace are regular expressions.
type Selector struct {
	Group              string `json:"group,omitempty" yaml:"group,omitempty"`
	Version            string `json:"version,omitempty" yaml:"version,omitempty"`
	Kind               string `json:"kind,omitempty" yaml:"kind,omitempty"`
	Name               string `json:"name,omitempty" yaml:"name,omitempty"`
	Namespace          string `json:"namespace,omitempty" yaml:"namespace,omitempty"`
	LabelSelector      string `json:"labelSelector,omitempty" yaml:"labelSelector,omitempty"`
	AnnotationSelector string `json:"annotationSelector,omitempty" yaml:"annotationSelector,omitempty"`
}

// Result is a rendered release. Callers must not change Metadata or Defaults.
type Result struct {
	Manifest string            // as Helm stores it
	Objects  []manifest.Object // what manifest.Parse gives for Manifest, in install order
	Hooks    []*releasev1.Hook
	CRDs     []manifest.Object // from crds/ of the enabled charts
	RawCRDs  string            // the same as a YAML stream, unchecked
	Notes    string
	Metadata *chartv2.Metadata
	Defaults json.RawMessage // the chart's values, as Helm stores them in a release
}

// Violation is a value that the chart's schema refuses. Render returns each as
// the Err of a *failure.Error; the caller knows which file set the value.
type Violation struct {
	Path    []string // into the values, with list indexes in decimal; the key need not exist
	Message string   // names the path and may quote the value
	Bare    string   // the same without the value, for one that is secret
}

func (v *Violation) Error() string { return v.Message }

// Template is a templated values file.
type Template struct {
	File string // in the repository, for errors
	Text string
	// Data is the template's dot. It travels as JSON, and must encode as an object.
	Data any
	// ReadFile answers the template function of that name.
	ReadFile func(name string) ([]byte, error)
}
