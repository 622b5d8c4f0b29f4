package agent

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"kedge/internal/notify"
	"kedge/internal/state"
	"kedge/internal/suspension"
)

func (t *term) suspended(folder string) bool {
	_, found := t.suspensions.Load().Covering(folder)
	return found
}

// followOrders keeps the requests and the suspensions in force up to date.
func (t *term) followOrders() {
	var recorded observable[suspension.List]
	recorded.set(*t.suspensions.Load())
	t.tasks.Go(func() {
		t.store.WatchOrders(t.ctx, func(orders state.Orders) {
			recorded.set(orders.Suspensions)
			t.requests.set(orders.Requests)
		}, t.complaints.about("cannot watch suspensions and requests"))
	})
	t.tasks.Go(func() {
		for t.ctx.Err() == nil {
			list, changed := recorded.get()
			active := list.Active(time.Now())
			t.setSuspensions(active)
			select {
			case <-changed:
			case <-at(active.NextEnd()):
			case <-t.ctx.Done():
			}
		}
	})
}

func (t *term) setSuspensions(now suspension.List) {
	before := *t.suspensions.Swap(&now)
	var changes []notify.Change
	for _, s := range now {
		if old, found := before.Find(s.Release); !found || old.String() != s.String() {
			changes = append(changes, notify.Change{Release: s.Release, State: "suspended", Message: t.Inputs.Masker.Text(s.Note())})
		}
	}
	for _, s := range before {
		if _, found := now.Find(s.Release); !found {
			changes = append(changes, notify.Change{Release: s.Release, State: "resumed"})
		}
	}
	if len(changes) > 0 {
		t.engine.Wake()
	}
	for _, c := range changes {
		t.log.Info(c.State, "release", c.Release, "message", c.Message)
		t.tell(c, corev1.ObjectReference{})
	}
}
