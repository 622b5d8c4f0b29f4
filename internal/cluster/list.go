package cluster

import (
	"context"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
)

const acceptMetadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"

// Query selects objects of one resource. An empty namespace means all.
type Query struct {
	Resource  Resource
	Namespace string
	Labels    string
	Fields    string
}

func (c *Client) query(q Query) *rest.Request {
	request := c.request(http.MethodGet, q.Resource, q.Namespace, "")
	if q.Labels != "" {
		request = request.Param("labelSelector", q.Labels)
	}
	if q.Fields != "" {
		request = request.Param("fieldSelector", q.Fields)
	}
	return request
}

// List visits the selected objects a page at a time, so that memory doesn't grow with their number.
func (c *Client) List(ctx context.Context, q Query, visit func(*unstructured.Unstructured)) error {
	_, err := c.list(ctx, q, visit)
	return err
}

func (c *Client) list(ctx context.Context, q Query, visit func(*unstructured.Unstructured)) (resourceVersion string, err error) {
	limit := "200"
	if q.Resource.metadataOnly {
		limit = "500"
	}
	for next := ""; ; {
		request := q.Resource.accept(c.query(q), acceptMetadataList).Param("limit", limit)
		if next != "" {
			request = request.Param("continue", next)
		}
		body, err := send(ctx, request)
		if err != nil {
			return "", err
		}
		var page struct {
			Metadata metav1.ListMeta  `json:"metadata"`
			Items    []map[string]any `json:"items"`
		}
		if err := json.Unmarshal(body, &page); err != nil {
			return "", err
		}
		for _, item := range page.Items {
			visit(q.Resource.typed(&unstructured.Unstructured{Object: item}))
		}
		if next = page.Metadata.Continue; next == "" {
			return page.Metadata.ResourceVersion, nil
		}
	}
}
