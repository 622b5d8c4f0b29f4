package chart

import (
	"context"

	"kedge/internal/gitsource"
)

// VisitChart looks at each path in files that a chart in the repository is made
// from, as Store.Load does, up to its first fault. It fetches nothing.
func VisitChart(files gitsource.Files, dir string) {
	r := newReader(files, dir)
	r.offline = true
	_, _ = new(Store).readFolder(context.Background(), r, dir, nil) // loading reports it
}

// VisitManifests is VisitChart for Store.Manifests. It decrypts nothing.
func VisitManifests(files gitsource.Files, dir string) {
	asItIs := func(_ string, data []byte) ([]byte, error) { return data, nil }
	_, _ = new(Store).Manifests(context.Background(), files, dir, asItIs) // loading reports it
}
