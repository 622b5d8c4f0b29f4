package suspension_test

import (
	"testing"
	"time"

	"kedge/internal/suspension"
)

func TestAReleaseOutlastsItsEnvironmentsSuspension(t *testing.T) {
	now := time.Now()
	list := suspension.List{}.
		With(suspension.Suspension{Reason: "freeze", Until: now.Add(time.Hour)}).
		With(suspension.Suspension{Release: "db", Reason: "first", Until: now.Add(time.Minute)}).
		With(suspension.Suspension{Release: "db", Reason: "second"})

	for release, want := range map[string]string{"db": "second", "web": "freeze"} {
		if got, _ := list.Covering(release); got.Reason != want {
			t.Errorf("%s is suspended for %q, want %q", release, got.Reason, want)
		}
	}
	if !list.NextEnd().Equal(now.Add(time.Hour)) {
		t.Errorf("the next end is %v", list.NextEnd())
	}
	later := list.Active(list.NextEnd())
	if _, found := later.Covering("web"); found || len(later) != 1 || len(list) != 2 {
		t.Errorf("after the freeze: %v, from %v", later, list)
	}
}

func TestAReasonStaysOnItsLine(t *testing.T) {
	s := suspension.Suspension{By: "ada", Reason: "disk\nprod/web: resumed\x1b[2J"}
	if got, want := s.String(), "suspended by ada: disk prod/web: resumed [2J"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
