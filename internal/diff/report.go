// Package diff says what a sync would change, object by object and field by
// field, and what is risky about it. A report holds no secret, unless it was made without a masker.
package diff

import (
	"slices"

	"kedge/internal/failure"
	"kedge/internal/manifest"
)

// Report is the result of a comparison.
type Report struct {
	// Base is the commit that was compared with, or empty for a cluster.
	Base string `json:"base,omitempty"`
	// Risks are those of all releases, the gravest kind first.
	Risks []Risk `json:"risks"`
	// Releases leaves out those of which there is nothing to say.
	Releases []*Release `json:"releases"`
}

// Action is what happens to a release, an object or a field.
type Action string

// The actions. Only objects are kept or moved, and only releases are unchanged or fail.
const (
	Added     Action = "added"
	Changed   Action = "changed"
	Removed   Action = "removed"
	Kept      Action = "kept"  // no longer rendered, but left in the cluster
	Moved     Action = "moved" // handed over to another release
	Unchanged Action = "unchanged"
	Failed    Action = "failed"
)

// Release is what changes in one release, on one cluster.
type Release struct {
	Environment string `json:"environment"`
	// Release is the folder's name. It is empty for what concerns the whole environment.
	Release string   `json:"release,omitempty"`
	Cluster string   `json:"cluster,omitempty"`
	Action  Action   `json:"action"`
	Error   string   `json:"error,omitempty"`
	Objects []Object `json:"objects,omitempty"`
	// Notes tell of changes outside the objects.
	Notes []string `json:"notes,omitempty"`
	// HeldBack are the files whose changes the release's pin holds back.
	HeldBack []string `json:"heldBack,omitempty"`

	err       error
	namespace string
	risks     []Risk
}

// Object is an object that is added, changed or no longer wanted.
type Object struct {
	manifest.ID
	Action Action  `json:"action"`
	Hook   bool    `json:"hook,omitempty"`
	Detail string  `json:"detail,omitempty"`
	Fields []Field `json:"fields,omitempty"`
}

// Field is one difference in an object. For a changed secret, both values are mask.Hidden.
type Field struct {
	// Path reads as spec.containers[name=web].image.
	Path   string `json:"path"`
	Action Action `json:"action"`
	Before any    `json:"before,omitempty"`
	After  any    `json:"after,omitempty"`
}

// Target names the release, and its cluster if the environment has several.
func (r *Release) Target() string {
	target := r.Environment
	if r.Release != "" {
		target += "/" + r.Release
	}
	if r.Cluster != "" {
		target += " (" + r.Cluster + ")"
	}
	return target
}

// Err says why the release could not be compared.
func (r *Release) Err() error { return r.err }

func (r *Release) fail(err error) *Release {
	r.Action, r.err, r.Error = Failed, err, failure.Describe("", err)
	return r
}

// Different reports whether a sync would change anything.
func (r *Report) Different() bool { return r.count(Added)+r.count(Changed)+r.count(Removed) > 0 }

// Failed reports whether a release could not be compared.
func (r *Report) Failed() bool { return r.count(Failed) > 0 }

func (r *Report) count(action Action) (n int) {
	for _, release := range r.Releases {
		if release.Action == action {
			n++
		}
	}
	return n
}

func newReport(base string, releases []*Release) *Report {
	report := &Report{Base: base, Risks: []Risk{}, Releases: []*Release{}}
	for _, release := range releases {
		release.assessObjects()
		if release.Action == Unchanged && len(release.Objects)+len(release.risks) > 0 {
			release.Action = Changed
		}
		if release.Action != Unchanged || len(release.Notes)+len(release.HeldBack) > 0 {
			report.Releases = append(report.Releases, release)
			report.Risks = append(report.Risks, release.risks...)
		}
	}
	slices.SortStableFunc(report.Risks, func(a, b Risk) int { return a.Kind.rank() - b.Kind.rank() })
	return report
}
