package sync

import (
	"context"
	"time"

	"kedge/internal/cluster"
	"kedge/internal/inputs"
	"kedge/internal/render"
	"kedge/internal/revision"
)

// guardDuring runs a task that touches nothing of the unit. Once slow says so, as when a
// registry hangs, it gives up the worker and repairs drift meanwhile. If a newer
// commit then changes the inputs, it calls overtaken.
func (u *unit) guardDuring(ctx context.Context, slow <-chan time.Time, task, overtaken func()) {
	done := make(chan struct{})
	go func() { defer close(done); task() }()
	select {
	case <-done:
		return
	case <-slow:
	}
	for {
		u.engine.mutex.Lock()
		acting, touched := u.engine.acting, u.shared.touched
		u.engine.mutex.Unlock()
		if touched {
			overtaken()
		}
		if acting && !u.interrupted() { // a preview changes nothing
			s := u.situation()
			u.guard.Configure(s.settings.Drift)
			_, _ = u.check(ctx, s, !s.foreign()) // what fails is tried again, and told, when the unit comes to rest
		}
		u.worker.release()
		select {
		case <-done:
			return
		case <-u.wake:
		}
	}
}

// render renders the order's inputs. A chart that loops holds none of the engine's
// workers, however many releases use it, and the commit that mends it doesn't wait for it.
func (u *unit) render(ctx context.Context, resolved *inputs.Inputs, next revision.Revision) (result *render.Result, catalog *cluster.Catalog, err error) {
	rendering, cancel := context.WithCancel(ctx)
	defer cancel()
	slow, round := make(chan time.Time, 1), u.order.round
	u.guardDuring(ctx, slow, func() {
		result, catalog, err = u.engine.render(rendering, round, resolved, next.Number, next.Operation, func() { slow <- time.Now() })
	}, cancel)
	switch {
	case rendering.Err() != nil:
		return nil, nil, errInterrupted
	case err != nil:
		return nil, nil, err
	}
	return result, catalog, u.worker.acquire(ctx, u.engine.starters)
}
