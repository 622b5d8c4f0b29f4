package state

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/klog/v2"

	"kedge/internal/suspension"
	"kedge/internal/sync"
)

// Orders is what people have asked of the holder of the lease.
type Orders struct {
	// Suspensions includes those that have ended.
	Suspensions suspension.List
	Requests    []Request
}

// WatchOrders calls changed with the orders as they are, and after each change, until ctx ends.
// A suspend record that cannot be read suspends everything, since somebody meant to stop something.
func (s *Store) WatchOrders(ctx context.Context, changed func(Orders), failed func(error)) {
	s.follow(ctx, kindSuspend+","+kindRequest, func(records map[string]*corev1.ConfigMap) {
		var orders Orders
		for name, cm := range records {
			request := Request{Name: name}
			if cm.Labels[kindLabel] == kindSuspend {
				if err := decode(cm, &orders.Suspensions); err != nil {
					orders.Suspensions = suspension.List{{By: "kedge", Reason: err.Error()}}
				}
			} else if err := decode(cm, &request); err != nil {
				failed(err)
			} else {
				orders.Requests = append(orders.Requests, request)
			}
		}
		changed(orders)
	}, failed)
}

// WatchReleases calls changed with the statuses on each page of the status record, and again
// when that page is written, until ctx ends.
func (s *Store) WatchReleases(ctx context.Context, changed func([]sync.Status)) {
	seen := map[string]string{}
	s.follow(ctx, kindReleases, func(records map[string]*corev1.ConfigMap) {
		var record StatusRecord
		for name, cm := range records {
			var p page
			if seen[name] != cm.ResourceVersion && decode(cm, &p) == nil {
				seen[name], record.pages = cm.ResourceVersion, append(record.pages, p)
			}
		}
		record.collect()
		changed(record.Releases)
	}, func(error) {})
}

// follow calls changed with the records of some kinds by name, at first and after each change, until ctx ends.
func (s *Store) follow(ctx context.Context, kinds string, changed func(map[string]*corev1.ConfigMap), failed func(error)) {
	for ctx.Err() == nil {
		err := s.listAndWatch(ctx, s.selector(kinds), changed)
		if err != nil && ctx.Err() == nil && !apierrors.IsResourceExpired(err) {
			failed(err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

func (s *Store) listAndWatch(ctx context.Context, selector string, changed func(map[string]*corev1.ConfigMap)) error {
	list, err := s.configMaps().List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return err
	}
	records := map[string]*corev1.ConfigMap{}
	for _, cm := range list.Items {
		records[cm.Name] = &cm
	}
	changed(records)

	quiet := klog.NewContext(ctx, klog.Logger{}) // it would log an outage every second
	watcher, err := watchtools.NewRetryWatcherWithContext(quiet, list.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = selector
			return s.configMaps().Watch(ctx, options)
		},
	})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		cm, ok := event.Object.(*corev1.ConfigMap)
		if !ok {
			return apierrors.FromObject(event.Object)
		}
		if records[cm.Name] = cm; event.Type == watch.Deleted {
			delete(records, cm.Name)
		}
		changed(records)
	}
	return nil
}
