package watch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"kedge/internal/cluster"
	"kedge/internal/manifest"
)

// ScaleTarget returns the workload that a HorizontalPodAutoscaler or a KEDA ScaledObject scales.
func ScaleTarget(autoscaler *unstructured.Unstructured) manifest.ID {
	reference, _, _ := unstructured.NestedFieldNoCopy(autoscaler.Object, "spec", "scaleTargetRef")
	fields, _ := reference.(map[string]any)
	text := func(name string) string { value, _ := fields[name].(string); return value }
	groupVersion, _ := schema.ParseGroupVersion(cmp.Or(text("apiVersion"), "apps/v1"))
	return manifest.ID{Group: groupVersion.Group, Kind: cmp.Or(text("kind"), "Deployment"), Namespace: autoscaler.GetNamespace(), Name: text("name")}
}

// AutoscalersOf returns the autoscalers in the cluster, whoever made them, that scale an object.
func (s *Set) AutoscalersOf(target manifest.ID) []manifest.ID {
	s.autoscalers.mutex.Lock()
	defer s.autoscalers.mutex.Unlock()
	return slices.Clone(s.autoscalers.byTarget[target])
}

type autoscaler struct {
	target  manifest.ID
	uid     types.UID
	version cluster.Version
}

type autoscalers struct {
	set  *Set
	feed *cluster.Feed
	// forbidden says that only the autoscalers which releases render can be known.
	forbidden atomic.Bool

	mutex    sync.Mutex
	all      map[manifest.ID]autoscaler
	byTarget map[manifest.ID][]manifest.ID
}

func newAutoscalers(set *Set) *autoscalers {
	a := &autoscalers{set: set, all: map[manifest.ID]autoscaler{}, byTarget: map[manifest.ID][]manifest.ID{}}
	a.feed = set.client.NewFeed(set.lifetime, cluster.Query{Resource: cluster.Autoscalers}, a)
	return a
}

func (a *autoscalers) ensure(ctx context.Context, namespace string) error {
	if a.forbidden.Load() {
		return nil
	}
	err := a.feed.Ensure(ctx, namespace)
	if apierrors.IsForbidden(err) {
		a.forbidden.Store(true)
		return nil
	}
	return err
}

func (a *autoscalers) Changed(live *unstructured.Unstructured, gone bool) {
	var now autoscaler
	if !gone {
		now = autoscaler{ScaleTarget(live), live.GetUID(), cluster.VersionOf(live)}
	}
	a.put(manifest.IDOf(live), now)
}

func (a *autoscalers) Listed(listing cluster.Listing) {
	a.mutex.Lock()
	known := maps.Clone(a.all)
	a.mutex.Unlock()
	for id, each := range known {
		if listing.Lacks(id.Namespace, each.uid, each.version) {
			a.put(id, autoscaler{})
		}
	}
}

func (a *autoscalers) put(id manifest.ID, now autoscaler) {
	a.mutex.Lock()
	was := a.all[id]
	delete(a.all, id)
	if a.byTarget[was.target] = slices.DeleteFunc(a.byTarget[was.target], func(each manifest.ID) bool { return each == id }); len(a.byTarget[was.target]) == 0 {
		delete(a.byTarget, was.target)
	}
	if now.uid != "" {
		a.all[id], a.byTarget[now.target] = now, append(a.byTarget[now.target], id)
	}
	a.mutex.Unlock()
	if was.target != now.target {
		a.announce(was.target)
		a.announce(now.target)
	}
}

// announce tells of a workload whose replicas have changed hands.
func (a *autoscalers) announce(target manifest.ID) {
	a.set.mutex.Lock()
	kinds := maps.Clone(a.set.kinds)
	a.set.mutex.Unlock()
	for version := range kinds {
		if state := a.set.State(cluster.Resource{GroupVersionKind: version}, target); state.Exists() {
			a.set.notify(Event{ID: target, Before: state, After: state})
		}
	}
}
