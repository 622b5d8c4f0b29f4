package state

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Role says what holds a lease.
type Role string

// The roles.
const (
	RoleAgent   Role = "agent"   // stays, and answers requests
	RoleCommand Role = "command" // gives the lease back when it is done
)

const roleAnnotation = "kedge.dev/role"

// Holder is who has a lease.
type Holder struct {
	Identity string `json:"identity"`
	Role     Role   `json:"role"`
	// Expires is by the holder's clock, so it only informs; elections do not rely on it.
	Expires time.Time `json:"expires"`
}

// Holder returns who has the lease, or nil.
func (s *Store) Holder(ctx context.Context) (*Holder, error) {
	lease, err := s.lease(ctx)
	return holderOf(lease), err
}

// LiveHolder returns who has renewed the lease lately, or nil. It is for display, and
// so hides errors: those who may read the records need not be allowed to read leases.
func (s *Store) LiveHolder(ctx context.Context) *Holder {
	const clockTolerance = 20 * time.Second // between this machine and the holder's
	if holder, _ := s.Holder(ctx); holder != nil && time.Since(holder.Expires) < clockTolerance {
		return holder
	}
	return nil
}

func holderOf(lease *coordinationv1.Lease) *Holder {
	if lease == nil || ptr.Deref(lease.Spec.HolderIdentity, "") == "" {
		return nil
	}
	return &Holder{
		Identity: *lease.Spec.HolderIdentity,
		Role:     Role(lease.Annotations[roleAnnotation]),
		Expires:  ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).Add(durationOf(lease)),
	}
}

func durationOf(lease *coordinationv1.Lease) time.Duration {
	return time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
}

func (s *Store) leaseName() string { return "kedge-" + s.id }

// lease returns nil if there is none.
func (s *Store) lease(ctx context.Context) (*coordinationv1.Lease, error) {
	lease, err := s.leases.Get(ctx, s.leaseName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the lease: %w", err)
	}
	return lease, nil
}
