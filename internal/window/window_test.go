package window_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"kedge/internal/environment"
	"kedge/internal/window"
)

// Office hours in Berlin from Monday to Thursday, but not over lunch (12:00 UTC) or on the 24th of December.
var office = []environment.Window{
	{Allow: "CRON_TZ=Europe/Berlin 0 9 * * 1-4", For: 8 * time.Hour},
	{Deny: "0 12 * * *", For: time.Hour},
	{Deny: "0 0 24 12 *", For: 24 * time.Hour},
}

func parse(t *testing.T, windows []environment.Window) window.Calendar {
	t.Helper()
	calendar, err := window.Parse(windows)
	if err != nil {
		t.Fatal(err)
	}
	return calendar
}

func TestOpens(t *testing.T) {
	calendar := parse(t, office)
	for name, row := range map[string]struct{ at, opens string }{
		"the first instant":        {"2030-01-07T08:00:00Z", "2030-01-07T08:00:00Z"},
		"just before":              {"2030-01-07T07:59:59Z", "2030-01-07T08:00:00Z"},
		"the end is outside":       {"2030-01-07T16:00:00Z", "2030-01-08T08:00:00Z"},
		"deny wins":                {"2030-01-07T12:30:00Z", "2030-01-07T13:00:00Z"},
		"the caller's zone":        {"2030-01-07T21:30:00+09:00", "2030-01-07T13:00:00Z"},
		"a weekend to summer time": {"2030-03-29T10:00:00Z", "2030-04-01T07:00:00Z"},
		"a whole day denied":       {"2030-12-24T09:00:00Z", "2030-12-25T08:00:00Z"},
	} {
		at, _ := time.Parse(time.RFC3339, row.at)
		if got := calendar.Opens(at).UTC().Format(time.RFC3339); got != row.opens || calendar.Open(at) != (row.at == row.opens) {
			t.Errorf("%s: opens at %s and open is %v, want %s", name, got, calendar.Open(at), row.opens)
		}
	}
}

func TestAlwaysAndNever(t *testing.T) {
	now := time.Now()
	if always := parse(t, nil); !always.Open(now) || !always.NextEdge(now).IsZero() {
		t.Error("without windows it is always open")
	}
	if never := parse(t, []environment.Window{{Deny: "* * * * *", For: time.Hour}}); never.Open(now) || !never.Opens(now).IsZero() {
		t.Error("deny windows that overlap never open")
	}
}

func TestNothingChangesBetweenEdges(t *testing.T) {
	calendar := parse(t, append([]environment.Window{{Allow: "0 */5 * * 6", For: 7 * time.Hour}}, office...))
	rapid.Check(t, func(t *rapid.T) {
		from := time.Unix(rapid.Int64Range(1_900_000_000, 1_940_000_000).Draw(t, "from"), 0)
		edge := calendar.NextEdge(from)
		between := from.Add(time.Duration(rapid.Int64Range(0, int64(edge.Sub(from))-1).Draw(t, "later")))
		if calendar.Open(between) != calendar.Open(from) {
			t.Fatalf("it changes between %v and %v, before the edge %v", from, between, edge)
		}
	})
}
