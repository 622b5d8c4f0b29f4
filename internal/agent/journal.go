package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/robfig/cron/v3"

	"kedge/internal/drift"
	"kedge/internal/report"
	"kedge/internal/state"
	"kedge/internal/suspension"
)

// journal is the drift record in the hands of a term. It is safe for concurrent use.
type journal struct {
	store *state.Store
	// rescheduled rings when the next report's time has changed.
	rescheduled bell

	mu     sync.Mutex
	record state.DriftRecord
	dirty  bool
	// inherited holds the findings that were open before the term, until the engine finds them again.
	inherited map[drift.Finding]bool
}

func openJournal(ctx context.Context, store *state.Store) (*journal, error) {
	record, err := store.Drift(ctx)
	if errors.Is(err, state.ErrDamaged) {
		record = &state.DriftRecord{}
	} else if err != nil {
		return nil, err
	}
	j := &journal{store: store, rescheduled: newBell(), record: *record, inherited: map[drift.Finding]bool{}}
	for _, f := range record.Open {
		j.inherited[withoutTimes(f)] = true
	}
	return j, nil
}

func withoutTimes(f drift.Finding) drift.Finding {
	f.Seen, f.Written = time.Time{}, time.Time{}
	return f
}

// add reports whether the finding is news.
func (j *journal) add(f drift.Finding) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.dirty = true
	if f.Action == drift.Reverted {
		j.record.AddRepair(f)
		return true
	}
	key := withoutTimes(state.Shorten(f))
	known := j.inherited[key]
	delete(j.inherited, key)
	return !known
}

// touch notes that the open findings may have changed.
func (j *journal) touch() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.dirty = true
}

// flush writes the record if it may have changed. With only, findings covers just that release.
func (j *journal) flush(ctx context.Context, findings func() []drift.Finding, only string) error {
	j.mu.Lock()
	dirty := j.dirty
	j.dirty = false
	j.mu.Unlock()
	if !dirty {
		return nil
	}
	err := j.store.SaveDrift(ctx, j.withOpen(findings(), only))
	if err != nil {
		j.touch()
	}
	return err
}

// withOpen updates the open findings, each with the time at which it was first seen, and returns a copy of the record.
func (j *journal) withOpen(findings []drift.Finding, only string) state.DriftRecord {
	j.mu.Lock()
	defer j.mu.Unlock()
	var open []drift.Finding
	earlier := map[drift.Finding]drift.Finding{}
	for _, f := range j.record.Open {
		if earlier[withoutTimes(f)] = f; only != "" && f.Release != only {
			open = append(open, f)
		}
	}
	for _, f := range findings {
		if only == "" || f.Release == only {
			f = state.Shorten(f)
			open = append(open, cmp.Or(earlier[withoutTimes(f)], f))
		}
	}
	slices.SortStableFunc(open, func(a, b drift.Finding) int {
		return cmp.Or(cmp.Compare(a.Release, b.Release), a.Object.Compare(b.Object), cmp.Compare(a.Field, b.Field))
	})
	j.record.Open = open
	record := j.record
	record.Repairs = slices.Clone(record.Repairs)
	return record
}

// setSchedule keeps the time that is due, even a missed one, unless the schedule is another.
func (j *journal) setSchedule(schedule string, now time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if schedule != j.record.Schedule {
		j.record.Schedule, j.record.Due, j.dirty = schedule, nextRun(schedule, now), true
		j.rescheduled.ring()
	}
}

// nextRun returns zero for no schedule; the loader refuses a faulty one. Without CRON_TZ it is in UTC.
func nextRun(schedule string, after time.Time) time.Time {
	parsed, err := cron.ParseStandard(schedule)
	if err != nil {
		return time.Time{}
	}
	return parsed.Next(after.UTC())
}

func (j *journal) due() time.Time {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.record.Due
}

// report starts a new period. The next run counts from now, so that any number of missed runs make one.
func (j *journal) report(open []drift.Finding, suspended suspension.List, now time.Time) *report.Report {
	open = j.withOpen(open, "").Open
	j.mu.Lock()
	defer j.mu.Unlock()
	record := &j.record
	r := report.New(open, record.Repairs[max(0, len(record.Repairs)-record.Unreported):], record.Unreported, suspended)
	r.From, r.Time = record.Reported, now.UTC().Truncate(time.Second)
	record.Unreported, record.Reported, record.Due, j.dirty = 0, r.Time, nextRun(record.Schedule, now), true
	return r
}
