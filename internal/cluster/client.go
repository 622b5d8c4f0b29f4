// Package cluster talks to the API server: discovery, single requests, paged
// lists and watches, all on unstructured objects and with no cache.
package cluster

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"kedge/internal/manifest"
)

// Manager is the field manager of all of kedge's writes.
const Manager = "kedge"

// CreatedAnnotation marks a namespace that kedge made for a release, so that a chart may take it up.
const CreatedAnnotation = "kedge.dev/created"

const (
	requestTimeout = time.Minute
	acceptMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
)

// Options narrow a client.
type Options struct {
	// Namespaces, if any, are the only ones in which the client may list and watch.
	Namespaces []string
}

// Client is safe for concurrent use.
type Client struct {
	namespaces []string
	rest       *rest.RESTClient
	catalog    catalogCache
}

// New returns a client without a rate limit of its own: it waits when the server answers 429.
func New(config *rest.Config, options Options) (*Client, error) {
	config = dynamic.ConfigFor(config)
	config.QPS, config.RateLimiter = -1, nil
	config.Timeout = 0 // it would end watches too
	config.WarningHandlerWithContext = rest.NoWarnings{}
	config.Wrap(Resend)
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	restClient, err := rest.UnversionedRESTClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	discoveryClient, err := discovery.NewDiscoveryClientForConfigAndClient(config,
		&http.Client{Transport: httpClient.Transport, Timeout: requestTimeout})
	if err != nil {
		return nil, err
	}
	client := &Client{namespaces: options.Namespaces, rest: restClient}
	client.catalog.discovery = discoveryClient
	return client, nil
}

// Namespaces returns the namespaces that the client is limited to, or none.
func (c *Client) Namespaces() []string { return c.namespaces }

func (c *Client) request(verb string, r Resource, namespace, name string) *rest.Request {
	prefix := "/api"
	if r.Group != "" {
		prefix = path.Join("/apis", r.Group)
	}
	request := c.rest.Verb(verb).AbsPath(prefix, r.Version).NamespaceIfScoped(namespace, r.Namespaced && namespace != "").Resource(r.Plural)
	if name != "" {
		request = request.Name(name)
	}
	if verb != http.MethodGet && verb != http.MethodDelete {
		request = request.Param("fieldManager", Manager)
	}
	return request
}

func send(ctx context.Context, request *rest.Request) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	return result.Raw()
}

func sendForObject(ctx context.Context, request *rest.Request) (*unstructured.Unstructured, error) {
	body, err := send(ctx, request)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	return object, json.Unmarshal(body, &object.Object)
}

// Read returns an object, or nil if there is none.
func (c *Client) Read(ctx context.Context, r Resource, namespace, name string) (*unstructured.Unstructured, error) {
	request := c.request(http.MethodGet, r, namespace, name)
	object, err := sendForObject(ctx, r.accept(request, acceptMetadata))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return r.typed(object), err
}

// Get is Read with discovery. An empty version means the preferred one; a kind that isn't served has no objects.
func (c *Client) Get(ctx context.Context, id manifest.ID, version string) (*unstructured.Unstructured, error) {
	catalog, err := c.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	resource, served := catalog.Resource(id.GroupKind().WithVersion(version))
	if !served {
		return nil, nil
	}
	return c.Read(ctx, resource, id.Namespace, id.Name)
}

// WriteOptions modify a write.
type WriteOptions struct{ Force, DryRun bool }

func (c *Client) write(ctx context.Context, request *rest.Request, r Resource, body any, options WriteOptions) (*unstructured.Unstructured, error) {
	encoded, isEncoded := body.([]byte)
	if !isEncoded {
		var err error
		if encoded, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	if options.Force {
		request = request.Param("force", "true")
	}
	if options.DryRun {
		request = request.Param("dryRun", metav1.DryRunAll)
	}
	object, err := sendForObject(ctx, r.accept(request, acceptMetadata).Body(encoded))
	return r.typed(object), err
}

// Apply sends a server-side apply. Here and below a body is JSON bytes, or a value to encode.
func (c *Client) Apply(ctx context.Context, r Resource, id manifest.ID, body any, options WriteOptions) (*unstructured.Unstructured, error) {
	request := c.request(http.MethodPatch, r, id.Namespace, id.Name).
		SetHeader("Content-Type", string(types.ApplyYAMLPatchType)).Param("fieldValidation", metav1.FieldValidationStrict)
	return c.write(ctx, request, r, body, options)
}

// Create posts a new object.
func (c *Client) Create(ctx context.Context, r Resource, namespace string, body any) (*unstructured.Unstructured, error) {
	request := c.request(http.MethodPost, r, namespace, "").SetHeader("Content-Type", "application/json")
	return c.write(ctx, request, r, body, WriteOptions{})
}

// Generate posts an object with generateName. Unlike other requests it is never sent again by itself, which could make two.
func (c *Client) Generate(ctx context.Context, r Resource, namespace string, body any) (*unstructured.Unstructured, error) {
	request := c.request(http.MethodPost, r, namespace, "").SetHeader("Content-Type", "application/json").MaxRetries(0)
	return c.write(once(ctx), request, r, body, WriteOptions{})
}

// Update replaces an object.
func (c *Client) Update(ctx context.Context, r Resource, id manifest.ID, body any, options WriteOptions) (*unstructured.Unstructured, error) {
	request := c.request(http.MethodPut, r, id.Namespace, id.Name).SetHeader("Content-Type", "application/json")
	return c.write(ctx, request, r, body, options)
}

// MetadataPatch is a merge patch of an object's metadata. A nil label or annotation is removed.
type MetadataPatch struct {
	// ResourceVersion, if set, is a precondition.
	ResourceVersion string                      `json:"resourceVersion,omitempty"`
	Labels          map[string]*string          `json:"labels,omitempty"`
	Annotations     map[string]*string          `json:"annotations,omitempty"`
	ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
}

// PatchMetadata changes an object's metadata and nothing else.
func (c *Client) PatchMetadata(ctx context.Context, r Resource, id manifest.ID, patch MetadataPatch) (*unstructured.Unstructured, error) {
	request := c.request(http.MethodPatch, r, id.Namespace, id.Name).SetHeader("Content-Type", string(types.MergePatchType))
	return c.write(ctx, request, r, map[string]MetadataPatch{"metadata": patch}, WriteOptions{})
}

// Delete removes the object with this UID, and its dependents after it. An object that is gone already is no error.
func (c *Client) Delete(ctx context.Context, r Resource, id manifest.ID, uid types.UID) error {
	body, err := json.Marshal(metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &uid}, PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if err != nil {
		return err
	}
	_, err = send(ctx, c.request(http.MethodDelete, r, id.Namespace, id.Name).SetHeader("Content-Type", "application/json").Body(body))
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

// EnsureNamespace creates a namespace unless it exists.
func (c *Client) EnsureNamespace(ctx context.Context, name string) error {
	_, err := c.Create(ctx, Namespaces, "", metav1.PartialObjectMetadata{
		APIVersion: "v1", Kind: Namespaces.Kind,
		Name: name, Annotations: map[string]string{CreatedAnnotation: "true"},
	})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create namespace %s: %w", name, err)
	}
	return nil
}

// LogTail returns the last lines that a container wrote.
func (c *Client) LogTail(ctx context.Context, namespace, pod, container string, lines int) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	body, err := send(ctx, c.request(http.MethodGet, Pods, namespace, pod).SubResource("log").
		Param("container", container).Param("tailLines", fmt.Sprint(lines)).Param("limitBytes", "65536"))
	return string(body), err
}
