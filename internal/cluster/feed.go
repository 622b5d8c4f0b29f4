package cluster

import (
	"context"
	"math"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Feed keeps an observer up to date with a query: through one watch of the
// whole cluster, or where that is forbidden, one for each namespace asked for.
type Feed struct {
	client   *Client
	lifetime context.Context
	query    Query
	observer Observer

	mutex       sync.Mutex
	byNamespace bool
	following   map[string]bool
}

// NewFeed returns a feed that starts with the first Ensure and ends with lifetime.
func (c *Client) NewFeed(lifetime context.Context, q Query, observer Observer) *Feed {
	return &Feed{
		client: c, lifetime: lifetime, query: q, observer: observer,
		byNamespace: len(c.namespaces) > 0, following: map[string]bool{},
	}
}

// Ensure returns once the observer knows the namespace's objects and will hear
// of their changes. For an empty namespace it covers the cluster if it may.
func (f *Feed) Ensure(ctx context.Context, namespace string) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if !f.byNamespace || !f.query.Resource.Namespaced {
		err := f.follow(ctx, "")
		if !apierrors.IsForbidden(err) || !f.query.Resource.Namespaced {
			return err
		}
		f.byNamespace = true
	}
	if namespace == "" {
		return nil
	}
	return f.follow(ctx, namespace)
}

func (f *Feed) follow(ctx context.Context, namespace string) error {
	if f.following[namespace] {
		return nil
	}
	follower := &follower{client: f.client, query: f.query, observer: f.observer}
	follower.query.Namespace = namespace
	if err := follower.list(ctx); err != nil {
		return err
	}
	f.following[namespace] = true
	go func() {
		follower.run(f.lifetime)
		if f.lifetime.Err() != nil {
			return
		}
		// The kind's definition was deleted, and its objects with it.
		f.mutex.Lock()
		defer f.mutex.Unlock()
		delete(f.following, namespace)
		f.observer.Listed(Listing{namespace: namespace, version: math.MaxUint64})
	}()
	return nil
}
