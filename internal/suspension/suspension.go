// Package suspension is the break glass: who stopped sync and repair for an
// environment or a release, why, and until when.
package suspension

import (
	"fmt"
	"slices"
	"time"

	"kedge/internal/layout"
)

// MaxReason is the most bytes that a reason may have.
const MaxReason = 1000

// Suspension stops sync and repair for one release or a whole environment.
type Suspension struct {
	// Release is a folder, or empty for the whole environment.
	Release string    `json:"release,omitempty"`
	By      string    `json:"by"`
	Reason  string    `json:"reason"`
	Since   time.Time `json:"since"`
	// Until is zero for a suspension that lasts until it is lifted.
	Until time.Time `json:"until,omitzero"`
}

// Target names what is suspended, as on the command line.
func (s Suspension) Target(environment string) string {
	if s.Release == "" {
		return environment
	}
	return environment + "/" + s.Release
}

// String reads as "suspended by ada until 2030-01-01T08:00:00Z: disk repair".
func (s Suspension) String() string { return "suspended " + s.Note() }

// Note says in one line by whom, until when and why.
func (s Suspension) Note() string {
	until := ""
	if !s.Until.IsZero() {
		until = " until " + s.Until.UTC().Format(time.RFC3339)
	}
	return layout.Line(fmt.Sprintf("by %s%s: %s", s.By, until, s.Reason), 2*MaxReason)
}

// List holds the suspensions of one environment, at most one for each target.
// Its methods leave it unchanged.
type List []Suspension

// Active leaves out those that have ended by now.
func (l List) Active(now time.Time) List {
	return slices.DeleteFunc(slices.Clone(l), func(s Suspension) bool { return !s.Until.IsZero() && !s.Until.After(now) })
}

// Find returns the suspension of exactly this target.
func (l List) Find(release string) (Suspension, bool) {
	if i := slices.IndexFunc(l, func(s Suspension) bool { return s.Release == release }); i >= 0 {
		return l[i], true
	}
	return Suspension{}, false
}

// Covering returns the release's own suspension, or else the environment's.
func (l List) Covering(release string) (Suspension, bool) {
	if s, ok := l.Find(release); ok {
		return s, true
	}
	return l.Find("")
}

// About keeps those that cover a release: its own and the environment's.
func (l List) About(release string) List {
	return slices.DeleteFunc(slices.Clone(l), func(s Suspension) bool { return s.Release != "" && s.Release != release })
}

// With adds s, in place of an earlier suspension of its target.
func (l List) With(s Suspension) List { return append(l.Without(s.Release), s) }

// Without lifts the suspension of exactly this target.
func (l List) Without(release string) List {
	return slices.DeleteFunc(slices.Clone(l), func(s Suspension) bool { return s.Release == release })
}

// NextEnd returns when the first suspension ends by itself, or zero if none does.
func (l List) NextEnd() time.Time {
	var next time.Time
	for _, s := range l {
		if !s.Until.IsZero() && (next.IsZero() || s.Until.Before(next)) {
			next = s.Until
		}
	}
	return next
}
