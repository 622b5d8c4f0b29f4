package render

import (
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"

	"kedge/internal/chart"
	"kedge/internal/manifest"
)

// definitions returns an output that has the crds/ of root's enabled charts and nothing else.
func (l *loadedChart) definitions(root *chartv2.Chart, raw bool) (output, error) {
	var out output
	for _, crd := range root.CRDObjects() {
		if raw {
			out.RawCRDs = append(out.RawCRDs, chart.File{Name: crd.Filename, Data: crd.File.Data})
			continue
		}
		objects, parsed := l.crds[contentOf(crd.File.Data)]
		if !parsed {
			documents, err := parseFile(crd.Filename, string(crd.File.Data), l.originsIn(root))
			if err != nil {
				return output{}, err
			}
			for _, d := range documents {
				objects = append(objects, d.objects...)
			}
			l.crds[contentOf(crd.File.Data)] = objects
		}
		out.CRDs = append(out.CRDs, objects...)
	}
	return out, nil
}

// servedVersions lists what discovery will report once the CRDs are installed.
func servedVersions(crds []manifest.Object) []string {
	var served []string
	for _, crd := range crds {
		definition, _ := crd.Definition() // the API server will say what is wrong with a malformed one
		for _, version := range definition.Versions {
			if groupVersion := definition.Group + "/" + version.Name; version.Served {
				served = append(served, groupVersion, groupVersion+"/"+definition.Names.Kind)
			}
		}
	}
	return served
}
