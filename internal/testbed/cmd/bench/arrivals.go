package main

import (
	"context"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"kedge/internal/testbed"
)

// arrivals records, from watches, when each Deployment and ConfigMap got its present tag.
type arrivals struct {
	mu     sync.Mutex
	latest map[string]arrival // by kind/name
}

type arrival struct {
	tag string
	at  time.Time
}

func watchArrivals(s *testbed.Session, client kubernetes.Interface) *arrivals {
	a := &arrivals{latest: map[string]arrival{}}
	ctx, cancel := context.WithCancel(s.Context)
	s.Cleanup(cancel)
	follow := func(client rest.Interface, resource string, kind runtime.Object) {
		_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: cache.NewListWatchFromClient(client, resource, namespace, fields.Everything()),
			ObjectType:    kind,
			Handler:       cache.ResourceEventHandlerFuncs{AddFunc: a.note, UpdateFunc: func(_, object any) { a.note(object) }},
		})
		go informer.RunWithContext(ctx)
		cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	}
	follow(client.AppsV1().RESTClient(), "deployments", &appsv1.Deployment{})
	follow(client.CoreV1().RESTClient(), "configmaps", &corev1.ConfigMap{})
	return a
}

func (a *arrivals) note(object any) {
	var key, tag string
	switch o := object.(type) {
	case *appsv1.Deployment:
		key = "Deployment/" + o.Name
		_, tag, _ = strings.Cut(o.Spec.Template.Spec.Containers[0].Image, ":")
	case *corev1.ConfigMap:
		key, tag = "ConfigMap/"+o.Name, o.Data["tag"]
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.latest[key].tag != tag {
		a.latest[key] = arrival{tag, time.Now()}
	}
}

// last returns when the last object of the releases got the tag, or the zero time if one lacks it.
func (a *arrivals) last(releases []string, tag string) (last time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, release := range releases {
		for _, kind := range []string{"Deployment/", "ConfigMap/"} {
			seen := a.latest[kind+release]
			if seen.tag != tag {
				return time.Time{}
			}
			if seen.at.After(last) {
				last = seen.at
			}
		}
	}
	return last
}
