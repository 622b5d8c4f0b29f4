package state

import (
	"context"
	"errors"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ErrLeaseLost is the cause when a Lease's context ends because another process has taken over.
var ErrLeaseLost = errors.New("the lease has passed to another process")

// Lease is the right to write an id's releases and records. It is renewed until it is released or lost.
//
// A lease that has run out is not yet lost: if the next renewal finds it unchanged, nobody else
// has held it in between. So an outage of the API server only pauses the holder.
type Lease struct {
	election *election
	ctx      context.Context
	end      context.CancelCauseFunc
	stopped  chan struct{}
	object   *coordinationv1.Lease // belongs to keep until stopped

	mu      sync.Mutex
	until   time.Time
	renewed chan struct{} // closed and replaced at each renewal
}

func hold(e *election, object *coordinationv1.Lease, began time.Time) *Lease {
	l := &Lease{election: e, object: object, stopped: make(chan struct{}), renewed: make(chan struct{})}
	l.ctx, l.end = context.WithCancelCause(context.Background())
	l.extend(began)
	go l.keep()
	return l
}

// Context ends when the lease is lost or released.
func (l *Lease) Context() context.Context { return l.ctx }

// Identity is how others see this holder.
func (l *Lease) Identity() string { return l.election.me.identity }

// Release cuts the fenced connections and frees the lease for the next holder.
func (l *Lease) Release() {
	l.end(errors.New("the lease was given back"))
	<-l.stopped
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	err := l.update(ctx, func(spec *coordinationv1.LeaseSpec) { spec.HolderIdentity = nil })
	if err == nil || errors.Is(err, ErrLeaseLost) {
		l.election.me.leave()
	} else {
		l.election.me.abandon()
	}
}

// extend counts from before the request was sent, and stops short, so that writes on their way arrive in time.
func (l *Lease) extend(began time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.until = began.Add(l.election.Duration * 4 / 5)
	close(l.renewed)
	l.renewed = make(chan struct{})
}

func (l *Lease) keep() {
	defer close(l.stopped)
	duration := l.election.Duration
	for pause := duration / 4; ; {
		select {
		case <-l.ctx.Done():
			return
		case <-time.After(pause):
		}
		began := time.Now()
		ctx, cancel := context.WithTimeout(l.ctx, max(duration/2, 3*time.Second))
		// With a fixed time, repeating a renewal that has arrived changes nothing, and so meets no conflict.
		err := l.update(ctx, func(spec *coordinationv1.LeaseSpec) { spec.RenewTime = new(metav1.NewMicroTime(began)) })
		cancel()
		switch {
		case err == nil:
			l.extend(began)
			pause = duration / 4
		case errors.Is(err, ErrLeaseLost):
			l.end(err)
		default:
			if pause = duration / 10; l.election.Failed != nil && l.ctx.Err() == nil {
				l.election.Failed(err)
			}
		}
	}
}

// update changes the Lease if it is still this holder's. A conflict alone does not prove
// otherwise: an earlier update may have arrived although its answer did not.
func (l *Lease) update(ctx context.Context, change func(*coordinationv1.LeaseSpec)) error {
	store := l.election.store
	for {
		next := l.object.DeepCopy()
		change(&next.Spec)
		updated, err := store.leases.Update(ctx, next, metav1.UpdateOptions{})
		if err == nil {
			l.object = updated
			return nil
		}
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
		current, err := store.lease(ctx)
		if err != nil {
			return err
		}
		if holder := holderOf(current); holder == nil || holder.Identity != l.election.me.identity {
			return ErrLeaseLost
		}
		l.object = current
	}
}
