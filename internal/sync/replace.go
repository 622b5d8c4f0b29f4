package sync

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"kedge/internal/apply"
	"kedge/internal/cluster"
	"kedge/internal/failure"
	"kedge/internal/manifest"
)

// replace deletes an object and makes it anew, if no data goes with it.
func (p *plan) replace(ctx context.Context, object apply.Object) (*unstructured.Unstructured, error) {
	client := p.unit.engine.Cluster
	unwanted, err := p.unit.planRemoval(ctx, apply.Removal{IDs: []manifest.ID{object.ID}})
	if err != nil {
		return nil, err
	}
	for _, each := range unwanted {
		if each.Kept != "" {
			return nil, failure.New(failure.API, "%s must be replaced for a change of an immutable field, and can't be: %s", object.ID, each.Kept)
		}
		if err := deleteAndWait(ctx, client, object, each.Live, p.settings.Timeout); err != nil {
			return nil, err
		}
	}
	p.unit.log().Info("replacing", "object", object.ID.String())
	return apply.Create(ctx, client, object)
}

// deleteAndWait polls, since the object need not be one that is watched.
func deleteAndWait(ctx context.Context, client *cluster.Client, object apply.Object, live *unstructured.Unstructured, timeout time.Duration) error {
	if err := client.Delete(ctx, object.Resource, object.ID, live.GetUID()); err != nil {
		return err
	}
	deadline, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	delay := wait.Backoff{Duration: 20 * time.Millisecond, Factor: 2, Steps: 7, Cap: time.Second}.DelayFunc()
	err := delay.Until(deadline, true, false, func(ctx context.Context) (bool, error) {
		still, err := client.Read(ctx, object.Resource.Metadata(), object.ID.Namespace, object.ID.Name)
		return err == nil && (still == nil || still.GetUID() != live.GetUID()), err
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return failure.New(failure.API, "%s was deleted, and finalizers still hold it after %s", object.ID, timeout)
	}
	return err
}
