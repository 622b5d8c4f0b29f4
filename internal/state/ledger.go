package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	gosync "sync"

	"kedge/internal/layout"
	"kedge/internal/sync"
)

// Releases are spread over pages, so that any number of them fits and one change rewrites one page.
const (
	pageSize = 200
	maxEntry = maxRecord / pageSize
)

type page struct {
	Number  int     `json:"page"`
	Entries []entry `json:"releases"`
}

type entry struct {
	sync.Status
	// Announced identifies the last state that was announced, so that none is announced twice.
	Announced string `json:"announced,omitempty"`
}

// place is what identifies a release. Its folder does not: that can move, and hold two releases while one replaces the other.
func place(s sync.Status) string { return s.Namespace + "/" + s.Name }

// Ledger is the status record in the hands of the lease's holder. Changes are made in
// memory and never block; Flush writes what changed. It is safe for concurrent use.
type Ledger struct {
	store *Store

	mu      gosync.Mutex
	summary Summary
	pages   map[int]map[string]entry
	pageOf  map[string]int
	dirty   map[int]bool
}

// Ledger reads the status record in order to keep it.
func (s *Store) Ledger(ctx context.Context) (*Ledger, error) {
	record, err := s.Status(ctx)
	if err != nil {
		return nil, err
	}
	l := &Ledger{store: s, summary: record.Summary, pages: map[int]map[string]entry{}, pageOf: map[string]int{}, dirty: map[int]bool{}}
	for _, p := range record.pages {
		l.pages[p.Number] = map[string]entry{}
		for _, e := range p.Entries {
			if _, twice := l.pageOf[place(e.Status)]; twice {
				l.dirty[p.Number] = true
				continue
			}
			l.pages[p.Number][place(e.Status)], l.pageOf[place(e.Status)] = e, p.Number
		}
	}
	return l, nil
}

// Summary returns a copy.
func (l *Ledger) Summary() Summary {
	l.mu.Lock()
	defer l.mu.Unlock()
	summary := l.summary
	summary.Problems = maps.Clone(summary.Problems)
	return summary
}

// Update changes the summary.
func (l *Ledger) Update(change func(*Summary)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.summary)
}

// SetProblem records a problem's cause, or its end if cause is empty.
func (l *Ledger) SetProblem(problem Problem, cause string) {
	l.Update(func(s *Summary) {
		if delete(s.Problems, problem); cause == "" {
			return
		}
		if s.Problems == nil {
			s.Problems = map[Problem]string{}
		}
		s.Problems[problem] = layout.Clip(cause, maxRecord/32)
	})
}

// Releases returns the status of each release, in no order.
func (l *Ledger) Releases() []sync.Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := make([]sync.Status, 0, len(l.pageOf))
	for _, entries := range l.pages {
		for _, e := range entries {
			all = append(all, e.Status)
		}
	}
	return all
}

// Set records a release's status; a removed release leaves the record. news identifies the state
// if it is worth announcing. Set reports whether that differs from what was announced last.
func (l *Ledger) Set(status sync.Status, news string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := place(status)
	number, known := l.pageOf[key]
	if !known {
		for len(l.pages[number]) >= pageSize {
			number++
		}
		if l.pages[number] == nil {
			l.pages[number] = map[string]entry{}
		}
	}
	e := l.pages[number][key]
	fresh := news != "" && news != e.Announced
	if e.Status = status; fresh {
		e.Announced = news
	}
	l.pages[number][key], l.pageOf[key], l.dirty[number] = e, number, true
	if status.State == sync.Removed {
		delete(l.pages[number], key)
		delete(l.pageOf, key)
	}
	return fresh
}

// Retain forgets every release but these, and takes over the names of their folders.
func (l *Ledger) Retain(statuses []sync.Status) {
	folders := make(map[string]string, len(statuses))
	for _, status := range statuses {
		folders[place(status)] = status.Release
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, number := range l.pageOf {
		folder, keep := folders[key]
		if e := l.pages[number][key]; !keep {
			delete(l.pages[number], key)
			delete(l.pageOf, key)
			l.dirty[number] = true
		} else if e.Release != folder {
			e.Release = folder
			l.pages[number][key], l.dirty[number] = e, true
		}
	}
}

// Flush writes the pages that changed, then the summary. What fails is written by the next Flush.
// Calls must not overlap.
func (l *Ledger) Flush(ctx context.Context) error {
	summary := l.Summary()
	var errs []error
	for _, p := range l.takeDirty() {
		if err := l.writePage(ctx, p); err != nil {
			errs = append(errs, err)
			l.mu.Lock()
			l.dirty[p.Number] = true
			l.mu.Unlock()
		}
	}
	return errors.Join(append(errs, l.store.write(ctx, kindStatus, kindStatus, summary))...)
}

func (l *Ledger) takeDirty() []page {
	l.mu.Lock()
	defer l.mu.Unlock()
	var pages []page
	for number := range l.dirty {
		p := page{Number: number}
		for _, key := range slices.Sorted(maps.Keys(l.pages[number])) {
			p.Entries = append(p.Entries, l.pages[number][key])
		}
		pages = append(pages, p)
	}
	clear(l.dirty)
	return pages
}

func (l *Ledger) writePage(ctx context.Context, p page) error {
	part := fmt.Sprintf("%s-%d", kindReleases, p.Number)
	if len(p.Entries) == 0 {
		return l.store.delete(ctx, l.store.name(part))
	}
	for i, e := range p.Entries {
		p.Entries[i].Status = fitStatus(e.Status, maxEntry-len(e.Announced)-32)
	}
	return l.store.write(ctx, kindReleases, part, p)
}
