package cluster

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"kedge/internal/failure"
)

// Catalog is what the API server served at one moment. It is immutable.
type Catalog struct {
	KubeVersion string
	// APIVersions holds "group/version" and "group/version/Kind", as templates ask for them.
	APIVersions []string
	resources   map[schema.GroupVersionKind]Resource
	unavailable map[string]bool
}

// Resource finds a kind; an empty version stands for the preferred one.
func (c *Catalog) Resource(kind schema.GroupVersionKind) (Resource, bool) {
	resource, found := c.resources[kind]
	return resource, found
}

// Unavailable reports an aggregated API that is down, of whose kinds nothing is known.
func (c *Catalog) Unavailable(group string) bool { return c.unavailable[group] }

// Unknowable returns an error for a kind that is missing only because its aggregated API is down.
func (c *Catalog) Unknowable(kind schema.GroupKind) error {
	if _, served := c.Resource(kind.WithVersion("")); served || !c.Unavailable(kind.Group) {
		return nil
	}
	return failure.New(failure.API, "%s: the aggregated API %s is down", kind.Kind, kind.Group).Retry()
}

// With returns a catalog that also knows kinds that are about to be defined.
func (c *Catalog) With(resources []Resource) *Catalog {
	if len(resources) == 0 {
		return c
	}
	extended := *c
	extended.resources = maps.Clone(c.resources)
	for _, resource := range resources {
		extended.resources[resource.GroupVersionKind] = resource
		if _, known := extended.resources[resource.GroupKind().WithVersion("")]; !known {
			extended.resources[resource.GroupKind().WithVersion("")] = resource
		}
	}
	return &extended
}

// catalogLifetime bounds how long an upgrade of Kubernetes that adds no API goes unnoticed.
const catalogLifetime = 10 * time.Minute

type catalogCache struct {
	discovery *discovery.DiscoveryClient
	current   atomic.Pointer[Catalog]

	mutex           sync.Mutex
	etag            string
	loaded, checked time.Time
}

// Catalog returns the last catalog, and asks the server only if there is none.
func (c *Client) Catalog(ctx context.Context) (*Catalog, error) {
	if catalog := c.catalog.current.Load(); catalog != nil {
		return catalog, nil
	}
	return c.CatalogSince(ctx, time.Time{})
}

// CatalogSince returns a catalog that was right at the given time or later.
// Checking one that is still right takes a single request with an empty answer.
func (c *Client) CatalogSince(ctx context.Context, since time.Time) (*Catalog, error) {
	cache := &c.catalog
	cache.mutex.Lock()
	defer cache.mutex.Unlock()
	if cache.checked.After(since) {
		return cache.current.Load(), nil
	}
	now := time.Now()
	etag, err := c.discoveryTag(ctx, cache.etag)
	if err != nil {
		return nil, fmt.Errorf("reach the cluster: %w", err)
	}
	if etag == "" || etag != cache.etag || now.Sub(cache.loaded) > catalogLifetime {
		catalog, err := loadCatalog(cache.discovery)
		if err != nil {
			return nil, fmt.Errorf("discover the cluster's APIs: %w", err)
		}
		cache.current.Store(catalog)
		cache.etag, cache.loaded = etag, now
	}
	cache.checked = now
	return cache.current.Load(), nil
}

// discoveryTag returns the ETag of the aggregated discovery document, which client-go doesn't expose.
func (c *Client) discoveryTag(ctx context.Context, known string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.rest.Get().AbsPath("/apis").URL().String(), nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Accept", discovery.AcceptV2+","+discovery.AcceptV1)
	request.Header.Set("If-None-Match", known)
	response, err := c.rest.Client.Do(request)
	if err != nil {
		return "", err
	}
	return response.Header.Get("ETag"), response.Body.Close()
}

func loadCatalog(client *discovery.DiscoveryClient) (*Catalog, error) {
	version, err := client.ServerVersion()
	if err != nil {
		return nil, err
	}
	groups, lists, err := client.ServerGroupsAndResources()
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return nil, err
	}
	catalog := &Catalog{KubeVersion: version.GitVersion, resources: map[schema.GroupVersionKind]Resource{}, unavailable: map[string]bool{}}
	for groupVersion := range failed {
		catalog.unavailable[groupVersion.Group] = true
		catalog.APIVersions = append(catalog.APIVersions, groupVersion.String()) // charts must not take it for removed
	}
	byVersion := map[string][]metav1.APIResource{}
	for _, list := range lists {
		byVersion[list.GroupVersion] = list.APIResources
	}
	for _, group := range groups {
		for _, version := range group.Versions { // the preferred one comes first
			catalog.add(schema.GroupVersion{Group: group.Name, Version: version.Version}, byVersion[version.GroupVersion])
		}
	}
	slices.Sort(catalog.APIVersions)
	catalog.APIVersions = slices.Compact(catalog.APIVersions)
	return catalog, nil
}

func (c *Catalog) add(groupVersion schema.GroupVersion, served []metav1.APIResource) {
	c.APIVersions = append(c.APIVersions, groupVersion.String())
	for _, each := range served {
		c.APIVersions = append(c.APIVersions, groupVersion.String()+"/"+each.Kind)
		if strings.Contains(each.Name, "/") {
			continue // a subresource
		}
		resource := Resource{
			GroupVersionKind: groupVersion.WithKind(each.Kind), Plural: each.Name,
			Namespaced: each.Namespaced, Unwatchable: !slices.Contains(each.Verbs, "watch"),
		}
		for _, key := range []schema.GroupVersionKind{resource.GroupVersionKind, resource.GroupKind().WithVersion("")} {
			if _, taken := c.resources[key]; !taken {
				c.resources[key] = resource
			}
		}
	}
}
