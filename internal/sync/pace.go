package sync

import (
	"context"
	"errors"
	"math/rand/v2"
	gosync "sync"
	"time"
)

const (
	firstDelay = 500 * time.Millisecond
	maxDelay   = 5 * time.Minute
	// hiccupDelay bounds a delay after an error that says nothing about the release; the next is at most twice as long.
	hiccupDelay = 5 * time.Second
	// slowSource is how long a release may hold a worker, and go unguarded, while it waits for its chart or keys.
	slowSource = time.Second
)

// backoff is a delay that doubles with each failure, up to a cap.
type backoff struct {
	delay time.Duration
	until time.Time
}

func (b *backoff) fail() {
	b.delay = min(max(2*b.delay, firstDelay), maxDelay)
	b.until = time.Now().Add(b.delay - rand.N(b.delay/5))
}

// running reports whether the delay lasts. Once it is over it has no end to wake for.
func (b *backoff) running() bool {
	if !time.Now().Before(b.until) {
		b.until = time.Time{}
	}
	return !b.until.IsZero()
}

// worker is a unit's place in one of the engine's pools. A unit's parallel requests share it.
type worker struct {
	mutex gosync.Mutex
	pool  chan struct{}
}

// acquire waits for a place in the pool, unless the unit has one already.
func (w *worker) acquire(ctx context.Context, pool chan struct{}) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.pool != nil {
		return nil
	}
	select {
	case pool <- struct{}{}:
		w.pool = pool
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *worker) release() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.pool != nil {
		<-w.pool
		w.pool = nil
	}
}

var (
	// errInterrupted ends a wait so that the unit decides anew.
	errInterrupted = errors.New("interrupted")
	errTimeout     = errors.New("timed out")
)

// await returns once done reports true, which it is asked whenever the watches
// show a change of the release. Meanwhile the unit holds no worker.
func (u *unit) await(ctx context.Context, deadline time.Time, done func() bool) error {
	if done() {
		return nil
	}
	u.worker.release()
	timeout := time.NewTimer(time.Until(deadline))
	defer timeout.Stop()
	for {
		if u.interrupted() {
			return errInterrupted
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-timeout.C:
			return errors.Join(errTimeout, u.worker.acquire(ctx, u.engine.carries))
		case <-u.wake:
		}
		if done() {
			return u.worker.acquire(ctx, u.engine.carries)
		}
	}
}

// pause is a wait for nothing but time.
func (u *unit) pause(ctx context.Context, until time.Time) error {
	if err := u.await(ctx, until, func() bool { return false }); !errors.Is(err, errTimeout) {
		return err
	}
	return ctx.Err()
}

// interrupted reports a newer order, a suspension, or somebody else's change of the revisions.
func (u *unit) interrupted() bool {
	u.engine.mutex.Lock()
	ordered := u.shared.ordered
	u.engine.mutex.Unlock()
	return ordered || u.surprised() || u.suspended()
}
