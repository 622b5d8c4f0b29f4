// Package report is the drift report, and prints reports and findings as a
// table, JSON or Markdown. Findings are masked before they come here.
package report

import (
	"fmt"
	"slices"
	"time"

	"kedge/internal/drift"
	"kedge/internal/suspension"
)

// Report is an environment's drift at one time, with the repairs since the report before.
type Report struct {
	Format      int    `json:"format"`
	Type        string `json:"type"`
	ID          string `json:"id"`
	Environment string `json:"environment"`
	Cluster     string `json:"cluster,omitempty"`
	// From is the time of the report before, if there was one.
	From time.Time `json:"from,omitzero"`
	Time time.Time `json:"time"`

	// Totals counts all there was; a list that has been cut to fit holds fewer.
	Totals    Totals          `json:"totals"`
	Conflicts []drift.Finding `json:"conflicts"`
	Open      []drift.Finding `json:"open"`
	Repaired  []drift.Finding `json:"repaired"`
	Suspended suspension.List `json:"suspended"`
}

// Totals has a number for each list of a report.
type Totals struct {
	Conflicts int `json:"conflicts"`
	Open      int `json:"open"`
	Repaired  int `json:"repaired"`
	Suspended int `json:"suspended"`
}

// New sorts findings into a report. repaired holds the last of all repairs, which number repairs.
func New(open, repaired []drift.Finding, repairs int, suspended suspension.List) *Report {
	r := &Report{
		Format: 1, Type: "report", Conflicts: []drift.Finding{}, Open: []drift.Finding{},
		Repaired: append([]drift.Finding{}, repaired...), Suspended: append(suspension.List{}, suspended...),
	}
	for _, f := range open {
		if f.Action == drift.Conflict {
			r.Conflicts = append(r.Conflicts, f)
		} else {
			r.Open = append(r.Open, f)
		}
	}
	r.Totals = Totals{Conflicts: len(r.Conflicts), Open: len(r.Open), Repaired: repairs, Suspended: len(suspended)}
	return r
}

// Title reads as "Drift report for prod (eu)".
func (r *Report) Title() string {
	if r.Cluster == "" {
		return "Drift report for " + r.Environment
	}
	return fmt.Sprintf("Drift report for %s (%s)", r.Environment, r.Cluster)
}

// Summary gives the totals and the period in a line.
func (r *Report) Summary() string {
	period := "up to " + stamp(r.Time)
	if !r.From.IsZero() {
		period = "from " + stamp(r.From) + " to " + stamp(r.Time)
	}
	t := r.Totals
	return fmt.Sprintf("%d in conflict, %d open, %d repaired, %d suspended, %s", t.Conflicts, t.Open, t.Repaired, t.Suspended, period)
}

// Lines gives each entry in a sentence, the most pressing first.
func (r *Report) Lines() []string {
	var lines []string
	for _, s := range r.Suspended {
		lines = append(lines, s.Target(r.Environment)+": "+s.String())
	}
	for _, part := range r.sections() {
		for _, f := range part.findings {
			lines = append(lines, target(f)+": "+Describe(f))
		}
	}
	return lines
}

type section struct {
	title    string
	findings []drift.Finding
	total    int
}

func (r *Report) sections() []section {
	return []section{
		{"Conflicts", r.Conflicts, r.Totals.Conflicts},
		{"Open drift", r.Open, r.Totals.Open},
		{"Repaired", r.Repaired, r.Totals.Repaired},
	}
}

func (s section) heading() string {
	if len(s.findings) < s.total {
		return fmt.Sprintf("%s (%d of %d)", s.title, len(s.findings), s.total)
	}
	return s.title
}

// About returns the part of the report that concerns one release.
func (r *Report) About(release string) *Report {
	only := func(findings []drift.Finding) []drift.Finding {
		return slices.DeleteFunc(slices.Clone(findings), func(f drift.Finding) bool { return f.Release != release })
	}
	part := *r
	part.Conflicts, part.Open, part.Repaired = only(r.Conflicts), only(r.Open), only(r.Repaired)
	part.Suspended = r.Suspended.About(release)
	part.Totals = Totals{Conflicts: len(part.Conflicts), Open: len(part.Open), Repaired: len(part.Repaired), Suspended: len(part.Suspended)}
	return &part
}
