package e2e

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/yaml"

	"kedge/internal/testbed/gittest"
)

// These helpers start no process, so they are cheap to poll. A ref is "deployment/web",
// "widget.example.com/w" or, for another namespace, "configmap/kedge-system/name".

// absent is what get returns for an object that doesn't exist.
const absent = "<absent>"

// locate returns a nil client if the cluster has no such type.
func (s *scenario) locate(ref string) (client dynamic.ResourceInterface, name string) {
	s.Helper()
	kind, name, _ := strings.Cut(s.expand(ref), "/")
	namespace := s.ns
	if first, rest, found := strings.Cut(name, "/"); found {
		namespace, name = first, rest
	}
	partial := schema.ParseGroupResource(kind).WithVersion("")
	gvk, err := mapper.KindFor(partial)
	if meta.IsNoMatchError(err) {
		mapper.Reset()
		if gvk, err = mapper.KindFor(partial); meta.IsNoMatchError(err) {
			s.Logf("the cluster has no type %s", kind)
			return nil, name
		}
	}
	s.check(err)
	mapping, err := mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	s.check(err)
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		namespace = ""
	}
	return dynamicClient.Resource(mapping.Resource).Namespace(namespace), name
}

// object returns nil if there is none.
func (s *scenario) object(ref string) *unstructured.Unstructured {
	s.Helper()
	client, name := s.locate(ref)
	if client == nil {
		return nil
	}
	object, err := client.Get(s.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	s.check(err)
	return object
}

// get reads a JSONPath such as ".spec.replicas". A missing field is "".
func (s *scenario) get(ref, path string) string {
	s.Helper()
	object := s.object(ref)
	if object == nil {
		return absent
	}
	query := jsonpath.New(ref).AllowMissingKeys(true)
	s.check(query.Parse("{" + path + "}"))
	var value strings.Builder
	s.check(query.Execute(&value, object.Object))
	return value.String()
}

// has fails the test unless the field is want now.
func (s *scenario) has(ref, path, want string) {
	s.Helper()
	s.equal(ref+" "+path, s.get(ref, path), want)
}

// await waits until the field is want.
func (s *scenario) await(ref, path, want string) {
	s.Helper()
	if !poll(func() bool { return s.get(ref, path) == s.expand(want) }) {
		s.has(ref, path, want)
	}
}

// awaitRevision waits until a release's revision has a status of Helm's, such as deployed or failed.
func (s *scenario) awaitRevision(name string, number int, status string) {
	s.Helper()
	s.await(fmt.Sprintf("secret/sh.helm.release.v1.%s.v%d", name, number), ".metadata.labels.status", status)
}

// patch sends YAML or JSON as a merge patch of the field manager, such as kubectl-edit.
func (s *scenario) patch(ref, manager, change string) {
	s.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(s.expand(gittest.Dedent(change))))
	s.check(err)
	client, name := s.locate(ref)
	_, err = client.Patch(s.Context(), name, types.MergePatchType, encoded, metav1.PatchOptions{FieldManager: manager})
	s.check(err)
}

func (s *scenario) delete(ref string) {
	s.Helper()
	client, name := s.locate(ref)
	s.check(client.Delete(s.Context(), name, metav1.DeleteOptions{}))
}
