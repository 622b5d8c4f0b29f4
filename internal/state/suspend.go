package state

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"kedge/internal/suspension"
)

const kindSuspend = "suspend"

// Suspensions returns those that are in force.
func (s *Store) Suspensions(ctx context.Context) (suspension.List, error) {
	var list suspension.List
	_, err := s.read(ctx, kindSuspend, &list)
	return list.Active(time.Now()), err
}

// ChangeSuspensions replaces the suspensions in force with what change makes of them. It needs
// no lease, and calls change again if somebody else was faster.
func (s *Store) ChangeSuspensions(ctx context.Context, change func(suspension.List) (suspension.List, error)) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(wait.Backoff{Steps: 30, Duration: 20 * time.Millisecond, Jitter: 4}, raced, func() error {
		var list suspension.List
		current, err := s.configMaps().Get(ctx, s.name(kindSuspend), metav1.GetOptions{})
		missing := apierrors.IsNotFound(err)
		if err == nil {
			err = decode(current, &list)
		}
		if err != nil && !missing {
			return fmt.Errorf("reading the suspend record: %w", err)
		}
		if list, err = change(list.Active(time.Now())); err != nil {
			return err
		}
		next := s.encode(kindSuspend, kindSuspend, list)
		switch {
		case len(next.Data[recordKey]) > maxRecord:
			return errors.New("the suspend record is full; suspend the whole environment instead")
		case !missing:
			next.ResourceVersion = current.ResourceVersion
			_, err = s.configMaps().Update(ctx, next, metav1.UpdateOptions{})
		case len(list) > 0:
			_, err = s.create(ctx, next)
		}
		return err
	})
}
