package check

import (
	"cmp"
	"slices"

	"kedge/internal/environment"
	"kedge/internal/failure"
)

// Report is the result of a check.
type Report struct {
	Environments int       `json:"environments"`
	Releases     int       `json:"releases"`
	Errors       int       `json:"errors"`
	Warnings     int       `json:"warnings"`
	Problems     []Problem `json:"problems"`

	positions map[finding]int // in Problems
}

// Severity says whether a problem fails the check.
type Severity string

// The severities. Only an error stops a sync.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Problem is one thing found in one environment or release.
type Problem struct {
	finding
	// Clusters are those for which it was found, if the environment lists clusters.
	Clusters []string `json:"clusters,omitempty"`
}

type finding struct {
	Severity    Severity      `json:"severity"`
	Environment string        `json:"environment,omitempty"`
	Release     string        `json:"release,omitempty"`
	Stage       failure.Stage `json:"stage,omitempty"`
	File        string        `json:"file,omitempty"`
	Line        int           `json:"line,omitempty"`
	Message     string        `json:"message"`
	Hint        string        `json:"hint,omitempty"`
}

func problems(severity Severity, target environment.Target, err error) []Problem {
	var all []Problem
	for _, e := range failure.All(err) {
		all = append(all, Problem{finding: finding{severity, target.Environment, target.Release, e.Stage, e.File, e.Line, e.Err.Error(), e.Hint}})
	}
	return all
}

// add lists a problem once, however many clusters have it.
func (r *Report) add(found []Problem, clusters ...string) {
	if r.positions == nil {
		r.positions = map[finding]int{}
	}
	for _, problem := range found {
		position, known := r.positions[problem.finding]
		if !known {
			position = len(r.Problems)
			r.positions[problem.finding] = position
			r.Problems = append(r.Problems, problem)
			r.count(problem.Severity)
		}
		r.Problems[position].Clusters = slices.Compact(append(r.Problems[position].Clusters, clusters...))
	}
}

func (r *Report) count(severity Severity) {
	switch severity {
	case Error:
		r.Errors++
	case Warning:
		r.Warnings++
	case Note:
	}
}

func (r *Report) collect(outcomes []*outcome) {
	releases := map[environment.Target]bool{}
	for _, o := range outcomes {
		releases[o.release.Target()] = true
		if o.release.Cluster == "" {
			r.add(o.problems)
		} else {
			r.add(o.problems, o.release.Cluster)
		}
	}
	r.Releases = len(releases)
	slices.SortStableFunc(r.Problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Environment, b.Environment), cmp.Compare(a.Release, b.Release), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
}
