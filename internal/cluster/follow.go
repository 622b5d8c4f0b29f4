package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	kjson "sigs.k8s.io/json"
)

// Observer is told of the objects that a query selects, one call at a time.
// Unlike an informer's store it never sees a whole list at once.
type Observer interface {
	// Changed is told of each version of an object, and with gone set, of its last.
	Changed(object *unstructured.Unstructured, gone bool)
	// Listed follows a complete list, which tells what went away while nobody was watching.
	Listed(Listing)
}

// Listing is the outcome of a complete list.
type Listing struct {
	namespace string
	version   Version
	present   map[types.UID]bool
}

// Lacks reports whether an object that was last seen at some version has gone since.
func (l Listing) Lacks(namespace string, uid types.UID, seen Version) bool {
	return (l.namespace == "" || l.namespace == namespace) && seen <= l.version && !l.present[uid]
}

// Version is a resourceVersion, which orders the changes of one resource.
type Version uint64

// VersionOf returns an object's version, or 0 if the server doesn't number them.
func VersionOf(object *unstructured.Unstructured) Version {
	return parseVersion(object.GetResourceVersion())
}

func parseVersion(text string) Version {
	number, _ := strconv.ParseUint(text, 10, 64)
	return Version(number)
}

func (v Version) String() string { return strconv.FormatUint(uint64(v), 10) }

type follower struct {
	client   *Client
	query    Query
	observer Observer
	version  string // empty when a new list is needed
}

func (f *follower) list(ctx context.Context) error {
	present := map[types.UID]bool{}
	version, err := f.client.list(ctx, f.query, func(object *unstructured.Unstructured) {
		present[object.GetUID()] = true
		f.observer.Changed(object, false)
	})
	if err == nil {
		f.version = version
		f.observer.Listed(Listing{f.query.Namespace, parseVersion(version), present})
	}
	return err
}

// run watches until ctx ends or the resource is no longer served.
func (f *follower) run(ctx context.Context) {
	patience := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 10, Cap: 4 * time.Second}
	backoff := patience
	for ctx.Err() == nil {
		began, from := time.Now(), f.version
		err := f.step(ctx)
		switch {
		case apierrors.IsNotFound(err):
			return
		case apierrors.IsResourceExpired(err), apierrors.IsGone(err), apierrors.IsTimeout(err):
			f.version = ""
		case err != nil && ctx.Err() == nil:
			slog.Debug("watch interrupted", "resource", f.query.Resource.Plural, "error", err)
		}
		if time.Since(began) > 10*time.Second {
			backoff = patience
			continue
		}
		if from != "" && f.version != "" && f.version != from {
			backoff = patience // the watch did work
		}
		select {
		case <-ctx.Done():
		case <-time.After(backoff.Step()):
		}
	}
}

func (f *follower) step(ctx context.Context) error {
	if f.version == "" {
		if err := f.list(ctx); err != nil {
			return err
		}
	}
	lifetime := 20*time.Minute + rand.N(10*time.Minute)
	ctx, cancel := context.WithTimeout(ctx, lifetime+requestTimeout)
	defer cancel()
	stream, err := f.query.Resource.accept(f.client.query(f.query), acceptMetadata).
		Param("watch", "true").Param("allowWatchBookmarks", "true").Param("resourceVersion", f.version).
		Param("timeoutSeconds", fmt.Sprint(int(lifetime.Seconds()))).Stream(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	return f.read(stream)
}

func (f *follower) read(stream io.Reader) error {
	decoder := kjson.NewDecoderCaseSensitivePreserveInts(stream)
	for {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object map[string]any  `json:"object"`
		}
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		object := &unstructured.Unstructured{Object: event.Object}
		if event.Type == watch.Error {
			return apierrors.FromObject(object)
		}
		f.version = object.GetResourceVersion()
		if event.Type != watch.Bookmark {
			f.observer.Changed(f.query.Resource.typed(object), event.Type == watch.Deleted)
		}
	}
}
