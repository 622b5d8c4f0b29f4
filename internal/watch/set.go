package watch

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kedge/internal/cluster"
	"kedge/internal/manifest"
	"kedge/internal/revision"
)

// tombstoneLifetime is how long the end of an object is remembered, for a waiter
// to read the result of a Job, and to know the events that it has outrun.
const tombstoneLifetime = time.Minute

// Event is a change of an object's content, health or existence.
type Event struct {
	ID            manifest.ID
	Before, After State
	// Live is the object if it exists and is at hand.
	Live *unstructured.Unstructured
}

// Set is safe for concurrent use.
type Set struct {
	client   *cluster.Client
	lifetime context.Context
	owner    string
	notify   func(Event)

	mutex       sync.Mutex
	kinds       map[schema.GroupVersionKind]*kind
	autoscalers *autoscalers
}

// NewSet returns a set that watches the objects of an id until lifetime ends.
// It calls notify from the watches' goroutines, which must not be held up.
func NewSet(lifetime context.Context, client *cluster.Client, owner string, notify func(Event)) *Set {
	s := &Set{client: client, lifetime: lifetime, owner: owner, notify: notify, kinds: map[schema.GroupVersionKind]*kind{}}
	s.autoscalers = newAutoscalers(s)
	return s
}

// Ensure returns once the set knows the objects of a resource in a namespace.
func (s *Set) Ensure(ctx context.Context, resource cluster.Resource, namespace string) error {
	if resource.Unwatchable {
		return nil
	}
	if err := s.autoscalers.ensure(ctx, namespace); err != nil {
		return err
	}
	return s.kind(resource).feed.Ensure(ctx, namespace)
}

// State returns what is known of an object; the zero State if nothing is.
func (s *Set) State(resource cluster.Resource, id manifest.ID) State {
	k := s.kind(resource)
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return k.states[id]
}

// Record takes in the answer to a write, which may be ahead of the watch, and returns its state.
func (s *Set) Record(resource cluster.Resource, live *unstructured.Unstructured) State {
	state := StateOf(live)
	s.kind(resource).update(manifest.IDOf(live), state, nil)
	return state
}

// Refresh reads an object, for a verdict that must not rest on a watch that an outage has left behind.
func (s *Set) Refresh(ctx context.Context, resource cluster.Resource, id manifest.ID) (State, error) {
	state := s.State(resource, id)
	live, err := s.client.Read(ctx, resource, id.Namespace, id.Name)
	switch {
	case err != nil || !state.Exists():
	case live != nil:
		s.Record(resource, live)
	case s.State(resource, id) == state:
		state.Gone, state.Missed = true, true
		s.kind(resource).update(id, state, nil)
	}
	return s.State(resource, id), err
}

func (s *Set) kind(resource cluster.Resource) *kind {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	k := s.kinds[resource.GroupVersionKind]
	if k == nil {
		k = &kind{notify: s.notify, states: map[manifest.ID]State{}}
		k.feed = s.client.NewFeed(s.lifetime, cluster.Query{Resource: resource, Labels: revision.OwnerLabel + "=" + s.owner}, k)
		s.kinds[resource.GroupVersionKind] = k
	}
	return k
}

// kind holds the objects of one resource at one API version.
type kind struct {
	feed   *cluster.Feed
	notify func(Event)

	mutex  sync.Mutex
	states map[manifest.ID]State
}

func (k *kind) Changed(live *unstructured.Unstructured, gone bool) {
	id, state := manifest.IDOf(live), StateOf(live)
	if state.Gone = gone; gone {
		live = nil
	}
	k.update(id, state, live)
}

func (k *kind) update(id manifest.ID, after State, live *unstructured.Unstructured) {
	k.mutex.Lock()
	before := k.states[id]
	if after.Version != 0 && after.Version < before.Version {
		k.mutex.Unlock()
		return
	}
	if after.Release.Name == "" {
		after.Release = before.Release
	}
	k.states[id] = after
	k.mutex.Unlock()
	if after.Gone {
		time.AfterFunc(tombstoneLifetime, func() { k.forget(id, after) })
	}
	if before.Hash != after.Hash || before.Health != after.Health || before.Gone != after.Gone {
		k.notify(Event{ID: id, Before: before, After: after, Live: live})
	}
}

func (k *kind) forget(id manifest.ID, tombstone State) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.states[id] == tombstone {
		delete(k.states, id)
	}
}

func (k *kind) Listed(listing cluster.Listing) {
	missing := map[manifest.ID]State{}
	k.mutex.Lock()
	for id, state := range k.states {
		if !state.Gone && listing.Lacks(id.Namespace, state.UID, state.Version) {
			state.Gone, state.Missed = true, true
			missing[id] = state
		}
	}
	k.mutex.Unlock()
	for id, state := range missing {
		k.update(id, state, nil)
	}
}
