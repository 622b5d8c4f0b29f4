package agent

import (
	"context"
	"errors"
	"sync"
	"time"

	"kedge/internal/notify"
)

const (
	// Changes gather for a moment, and writes keep their distance, so that a burst costs few requests.
	gatherTime = 200 * time.Millisecond
	writePause = 400 * time.Millisecond
	// Events wait for a lull, so that they do not compete with applies.
	eventLull     = 300 * time.Millisecond
	eventPatience = 20 * time.Second

	writeTimeout = 20 * time.Second
)

// backlog is what a term has yet to write down.
type backlog struct {
	records, events bell
	writing         sync.Mutex

	mu      sync.Mutex
	changes []notify.Change
}

func newBacklog() backlog { return backlog{records: newBell(), events: newBell()} }

// announce queues a change for the next write of the records.
func (t *term) announce(c notify.Change) {
	c.ID, c.Environment, c.Cluster, c.Time = t.id, t.name, t.Cluster, time.Now().UTC()
	t.backlog.mu.Lock()
	t.backlog.changes = append(t.backlog.changes, c)
	t.backlog.mu.Unlock()
	t.backlog.records.ring()
}

func (t *term) keepRecords() {
	for t.backlog.records.wait(t.ctx) && sleep(t.ctx, gatherTime) {
		pause := writePause
		if t.writeRecords(t.ctx) != nil {
			pause = retryPause
			t.backlog.records.ring()
		}
		sleep(t.ctx, pause)
	}
}

// writeRecords sends notifications after the record that notes them, so that a restart repeats
// none. If the cluster refuses the record they are sent all the same: then they matter most.
func (t *term) writeRecords(parent context.Context) error {
	t.backlog.writing.Lock()
	defer t.backlog.writing.Unlock()
	ctx, cancel := context.WithTimeout(parent, writeTimeout)
	defer cancel()

	t.backlog.mu.Lock()
	changes := t.backlog.changes
	t.backlog.changes = nil
	t.backlog.mu.Unlock()

	err := errors.Join(t.ledger.Flush(ctx), t.journal.flush(ctx, t.engine.Findings, t.only))
	if err != nil && !errors.Is(parent.Err(), context.Canceled) {
		t.complaints.about("cannot write the records")(err)
	}
	if lost := err != nil && t.lease.Context().Err() != nil; len(changes) > 0 && !lost { // the next holder tells them
		t.outlets.changes(changes)
		t.reviseVerdict()
	}
	return err
}

func (t *term) addEvent(event notify.Event) {
	t.events.Add(event)
	t.backlog.events.ring()
}

func (t *term) keepEvents() {
	for t.backlog.events.wait(t.ctx) {
		for began := time.Now(); sleep(t.ctx, eventLull) && len(t.backlog.events) > 0 && time.Since(began) < eventPatience; {
			<-t.backlog.events
		}
		if t.ctx.Err() == nil {
			t.writeEvents(t.lease.Context())
		}
	}
}

// writeEvents finishes its batch when the term ends, but takes no more than a moment for it.
func (t *term) writeEvents(parent context.Context) {
	ctx, cancel := context.WithTimeout(parent, writeTimeout)
	defer cancel()
	defer context.AfterFunc(t.ctx, func() { sleep(ctx, 3*time.Second); cancel() })()
	if err := t.events.Flush(ctx); err != nil && ctx.Err() == nil {
		t.complaints.about("cannot write events")(err)
	}
}
