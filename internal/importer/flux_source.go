package importer

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kedge/internal/cluster"
	"kedge/internal/manifest"
)

// source is a HelmRepository, OCIRepository, GitRepository or HelmChart.
type source struct {
	Spec struct {
		chartSpec
		URL                      string
		Ref                      struct{ Tag string }
		SecretRef, CertSecretRef json.RawMessage
	}
}

// locateFluxChart follows the HelmRelease to its chart's repository. The version is the one that runs, not Flux's range.
func (r *release) locateFluxChart(ctx context.Context, client *cluster.Client) error {
	spec := r.flux.Spec.Chart.Spec
	ref := cmp.Or(r.flux.Spec.ChartRef, spec.SourceRef)
	ref.Namespace = cmp.Or(ref.Namespace, r.flux.Metadata.Namespace)
	found, err := r.readSource(ctx, client, ref)
	if found != nil && ref.Kind == "HelmChart" {
		spec = found.Spec.chartSpec
		ref.Kind, ref.Name = spec.SourceRef.Kind, spec.SourceRef.Name
		found, err = r.readSource(ctx, client, ref)
	}
	if len(spec.ValuesFiles) > 0 {
		r.lacks("valuesFiles", "values")
	}
	if ref.Kind != "HelmRepository" {
		r.Version, _, _ = strings.Cut(r.Version, "+") // Flux appends the source's revision
		r.file.Chart.Version = r.Version
	}
	if found == nil {
		return err
	}
	r.useSource(ref.Kind, found, spec.Chart)
	return nil
}

func (r *release) useSource(kind string, found *source, chartInSource string) {
	address, err := url.Parse(found.Spec.URL)
	if err != nil {
		return
	}
	needsLogin := dropLogin(address) || found.Spec.SecretRef != nil || found.Spec.CertSecretRef != nil
	switch chart := &r.file.Chart; kind {
	case "HelmRepository":
		chart.Repo, chart.Name = address.String(), cmp.Or(chartInSource, chart.Name)
	case "OCIRepository":
		address.Path, chart.Name = path.Split(strings.TrimSuffix(address.Path, "/"))
		chart.Repo = strings.TrimSuffix(address.String(), "/")
		if tag := found.Spec.Ref.Tag; tag == "v"+chart.Version {
			chart.Version = tag
		}
	default:
		chart.Path = chartInSource
		r.note("Flux takes the chart from %s in %s %s", chartInSource, kind, address)
		return
	}
	if needsLogin {
		r.noteLogin(address)
	}
}

// readSource returns nil, and says so, if the source is gone or may not be read.
func (r *release) readSource(ctx context.Context, client *cluster.Client, ref reference) (*source, error) {
	id := manifest.ID{Group: "source.toolkit.fluxcd.io", Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
	object, err := client.Get(ctx, id, "")
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	if object == nil {
		r.note("its source, %s, is missing or may not be read", id)
		return nil, nil
	}
	found := &source{}
	return found, decode(object, found)
}
