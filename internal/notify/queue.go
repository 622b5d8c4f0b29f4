// Package notify tells the world what the agent did: webhooks, Slack and
// Kubernetes events. Nothing in it makes its caller wait.
package notify

import (
	"context"
	"errors"
	"sync"
	"time"

	"kedge/internal/failure"
)

const (
	maxQueued   = 10_000
	maxAge      = time.Hour
	firstPause  = 500 * time.Millisecond
	longestWait = 30 * time.Second
)

var errOverflow = errors.New("too many messages are waiting; the oldest was dropped")

// Queue delivers to one receiver in order. It repeats a delivery whose failure
// is temporary for an hour, and drops the oldest when it is full.
type Queue struct {
	failed func(err error, dropped bool)
	ctx    context.Context
	abort  context.CancelFunc

	mu      sync.Mutex
	waiting []delivery
	idle    chan struct{} // nil, or closed when the running worker has emptied the queue
}

type delivery struct {
	send   func(context.Context) error
	queued time.Time
}

// NewQueue returns a queue that calls failed after each failure, and says whether it gave up.
func NewQueue(failed func(err error, dropped bool)) *Queue {
	q := &Queue{failed: failed}
	q.ctx, q.abort = context.WithCancel(context.Background())
	return q
}

// Add queues a delivery.
func (q *Queue) Add(send func(context.Context) error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == maxQueued {
		q.waiting = q.waiting[1:]
		q.failed(errOverflow, true)
	}
	q.waiting = append(q.waiting, delivery{send, time.Now()})
	if q.idle == nil {
		q.idle = make(chan struct{})
		go q.work()
	}
}

// Close waits until all is delivered or ctx ends, and drops the rest.
func (q *Queue) Close(ctx context.Context) {
	defer q.abort()
	q.mu.Lock()
	idle := q.idle
	q.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-ctx.Done():
		}
	}
}

func (q *Queue) work() {
	for d, ok := q.next(); ok; d, ok = q.next() {
		q.deliver(d)
	}
}

func (q *Queue) next() (delivery, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 || q.ctx.Err() != nil {
		close(q.idle)
		q.waiting, q.idle = nil, nil
		return delivery{}, false
	}
	d := q.waiting[0]
	q.waiting = q.waiting[1:]
	return d, true
}

func (q *Queue) deliver(d delivery) {
	for pause := firstPause; ; pause = min(2*pause, longestWait) {
		err := d.send(q.ctx)
		if err == nil {
			return
		}
		dropped := !failure.IsTemporary(err) || time.Since(d.queued) > maxAge
		if q.failed(err, dropped); dropped {
			return
		}
		select {
		case <-q.ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
