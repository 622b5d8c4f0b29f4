// Package window tells when an environment's sync windows let new commits through.
package window

import (
	"fmt"
	"time"

	"github.com/robfig/cron/v3"

	"kedge/internal/environment"
)

// Calendar is the windows of one environment. The zero value is always open.
type Calendar struct{ allow, deny []span }

type span struct {
	starts cron.Schedule
	length time.Duration
}

// Parse reads the windows. A schedule without CRON_TZ is in UTC.
func Parse(windows []environment.Window) (Calendar, error) {
	var c Calendar
	for _, w := range windows {
		text, list := w.Allow, &c.allow
		if w.Deny != "" {
			text, list = w.Deny, &c.deny
		}
		starts, err := cron.ParseStandard(text)
		if err != nil {
			return Calendar{}, fmt.Errorf("window %q: %w", text, err)
		}
		*list = append(*list, span{starts, w.For})
	}
	return c, nil
}

// Open reports whether t is in no deny window and, if there are allow windows, in one of them.
func (c Calendar) Open(t time.Time) bool {
	return !covers(c.deny, t) && (len(c.allow) == 0 || covers(c.allow, t))
}

// Opens returns the first instant from t on at which the calendar is open, or zero if none is in sight.
func (c Calendar) Opens(t time.Time) time.Time {
	for range 2000 { // windows that overlap for ever have no last edge
		if t.IsZero() || c.Open(t) {
			return t
		}
		t = c.NextEdge(t)
	}
	return time.Time{}
}

// NextEdge returns the first instant after t at which a window starts or ends, or zero.
func (c Calendar) NextEdge(t time.Time) time.Time {
	var first time.Time
	for _, list := range [][]span{c.allow, c.deny} {
		for _, s := range list {
			edge := s.firstNotOver(t)
			if s.covers(t) {
				edge = edge.Add(s.length)
			}
			if !edge.IsZero() && (first.IsZero() || edge.Before(first)) {
				first = edge
			}
		}
	}
	return first
}

func covers(spans []span, t time.Time) bool {
	for _, s := range spans {
		if s.covers(t) {
			return true
		}
	}
	return false
}

func (s span) covers(t time.Time) bool {
	start := s.firstNotOver(t)
	return !start.IsZero() && !start.After(t)
}

// firstNotOver returns the start of the earliest window that ends after t, or zero.
func (s span) firstNotOver(t time.Time) time.Time {
	return s.starts.Next(t.UTC().Add(-s.length))
}
