package state

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kedge/internal/cluster"
)

const (
	// DefaultLeaseDuration is how long a holder that has died keeps others waiting.
	DefaultLeaseDuration = 10 * time.Second
	// commandPatience is how long a candidate without Failed bears with a failing API server.
	commandPatience = 30 * time.Second
)

// Candidate is one process's bid for a lease.
type Candidate struct {
	Role Role
	// Duration is rounded up to seconds; zero means DefaultLeaseDuration.
	Duration time.Duration
	// Waiting is called each time that the lease is found in other hands.
	Waiting func(Holder)
	// Failed is called when a request fails, and Acquire tries again. If it is nil, Acquire
	// gives up, unless the server has answered before or is only overloaded: then after a while.
	Failed func(error)
}

// Acquire waits until it holds the lease. It takes one that is free, one whose holder is a dead
// process of this host, or one that it has seen go without renewal for its whole duration.
func (s *Store) Acquire(ctx context.Context, c Candidate) (*Lease, error) {
	if c.Duration <= 0 {
		c.Duration = DefaultLeaseDuration
	}
	c.Duration = (c.Duration + time.Second - 1).Truncate(time.Second)
	e := &election{store: s, Candidate: c, me: newPresence()}
	pause := min(time.Second, c.Duration/8)
	if c.Role == RoleCommand {
		pause /= 4 // somebody is waiting for it
	}
	for answered := time.Now(); ; {
		lease, err := e.try(ctx)
		switch {
		case lease != nil:
			return lease, nil
		case ctx.Err() != nil, apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), err == nil:
			answered = time.Now()
		case c.Failed != nil:
			c.Failed(err)
		case time.Since(answered) > commandPatience || !e.mayPass(err):
			e.me.leave()
			return nil, err
		}
		select {
		case <-ctx.Done():
			e.me.leave()
			return nil, context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

type election struct {
	Candidate
	store *Store
	me    *presence

	// other is the lease as last found in other hands, unchanged since the time in since.
	other *coordinationv1.Lease
	since time.Time
	// bid is when the last try that asked for the lease began, and predecessor who held it then.
	bid         time.Time
	predecessor *Holder
}

// mayPass tells a hiccup from a wrong address or missing rights.
func (e *election) mayPass(err error) bool {
	var status apierrors.APIStatus
	return cluster.IsTransient(err) && !apierrors.IsUnauthorized(err) && (e.other != nil || errors.As(err, &status))
}

// try returns nil, nil if the lease is another's.
func (e *election) try(ctx context.Context) (*Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, max(e.Duration, DefaultLeaseDuration))
	defer cancel()
	began := time.Now()
	current, err := e.store.lease(ctx)
	if err != nil {
		return nil, err
	}
	if holder := holderOf(current); holder != nil && holder.Identity == e.me.identity {
		return e.win(current), nil // the last bid arrived, though its answer did not
	}
	if e.observe(current); e.mustWait() {
		if e.Waiting != nil {
			e.Waiting(*holderOf(e.other))
		}
		return nil, nil
	}
	e.bid, e.predecessor = began, holderOf(e.other)
	taken, err := e.take(ctx, current)
	if err != nil {
		return nil, fmt.Errorf("taking the lease: %w", err)
	}
	return e.win(taken), nil
}

// observe keeps what it last saw when the lease has been deleted, for its holder may not know yet.
func (e *election) observe(current *coordinationv1.Lease) {
	if current != nil && (e.other == nil || e.other.ResourceVersion != current.ResourceVersion) {
		e.other, e.since = current, time.Now()
	}
}

func (e *election) mustWait() bool {
	holder := holderOf(e.other)
	return holder != nil && time.Since(e.since) < durationOf(e.other) && !isDead(holder.Identity)
}

func (e *election) take(ctx context.Context, current *coordinationv1.Lease) (*coordinationv1.Lease, error) {
	e.me.enter()
	now := metav1.NowMicro()
	next := &coordinationv1.Lease{
		Name: e.store.leaseName(), Annotations: map[string]string{roleAnnotation: string(e.Role)},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &e.me.identity, LeaseDurationSeconds: new(int32(e.Duration / time.Second)), AcquireTime: &now, RenewTime: &now,
		},
	}
	if current == nil {
		return inNamespace(ctx, e.store, func() (*coordinationv1.Lease, error) { return e.store.leases.Create(ctx, next, metav1.CreateOptions{}) })
	}
	next.ResourceVersion, next.Spec.LeaseTransitions = current.ResourceVersion, new(ptr.Deref(current.Spec.LeaseTransitions, 0)+1)
	return e.store.leases.Update(ctx, next, metav1.UpdateOptions{})
}

func (e *election) win(taken *coordinationv1.Lease) *Lease {
	if e.predecessor != nil {
		bury(e.predecessor.Identity)
	}
	return hold(e, taken, e.bid)
}
