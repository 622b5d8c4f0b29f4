package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"kedge/internal/cluster"
	"kedge/internal/failure"
	"kedge/internal/manifest"
	"kedge/internal/ownership"
)

// Outcome is what became of one object.
type Outcome struct {
	Object manifest.ID `json:"object"`
	// Left says why the object was not written, if it wasn't.
	Left string `json:"left,omitempty"`
}

// Apply installs or updates the agent. It checks before the first write, and returns what it did even with an error.
func (in *Installation) Apply(ctx context.Context, client dynamic.Interface) ([]Outcome, error) {
	objects, err := in.Objects()
	if err != nil {
		return nil, err
	}
	// The Secrets follow the namespace and precede the pod, which would fail without them.
	objects = slices.Insert(objects, 1, in.Secrets()...)
	outcomes := make([]Outcome, len(objects))
	for i, object := range objects {
		outcomes[i].Object = object.ID
		live, err := resource(client, object).Get(ctx, object.ID.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("reading %s: %w", object.ID, err)
		}
		if outcomes[i].Left, err = in.reasonToLeave(live); err != nil {
			return nil, err
		}
	}
	for i, object := range objects {
		if outcomes[i].Left != "" {
			continue
		}
		if err := write(ctx, resource(client, object), object); err != nil {
			return outcomes[:i], fmt.Errorf("writing %s: %w", object.ID, err)
		}
	}
	return outcomes, nil
}

func (in *Installation) reasonToLeave(live *unstructured.Unstructured) (string, error) {
	// What an uninstalled release of kedge's has kept still names that release, but is free.
	owner := ownership.OwnerOf(live)
	ours := slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == cluster.Manager })
	if owner.ID != "" || owner.Release.Name != "" && !ours {
		return "it belongs to release " + owner.Release.Name + "; change it there", nil
	}
	switch live.GetKind() {
	case "Namespace":
		if live.GetName() != defaultNamespace && live.GetLabels()["app.kubernetes.io/name"] != agentName {
			return "it is not kedge's, and its pods may not meet the restricted Pod Security level", nil
		}
	case "Deployment":
		for _, name := range environmentsOf(live) {
			if !slices.Contains(in.Environments, name) {
				return "", failure.New(failure.Ownership, "the agent in namespace %s runs environment %s, which would be left without one; nothing was changed", in.Namespace, name).
					WithHint("name %s too, install into another --state-namespace, or first delete Deployment %s/%s", name, in.Namespace, agentName)
			}
		}
	}
	return "", nil
}

// environmentsOf returns the arguments between "run" and the first flag.
func environmentsOf(deployment *unstructured.Unstructured) (names []string) {
	containers, _, _ := unstructured.NestedSlice(deployment.Object, "spec", "template", "spec", "containers")
	args, _, _ := unstructured.NestedStringSlice(containers[0].(map[string]any), "args") // the API server demands a container
	for _, arg := range args[min(1, len(args)):] {
		if strings.HasPrefix(arg, "-") {
			break
		}
		names = append(names, arg)
	}
	return names
}

func resource(client dynamic.Interface, object manifest.Object) dynamic.ResourceInterface {
	plural, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind()) // right for every kind in the manifests
	return client.Resource(plural).Namespace(object.ID.Namespace)
}

// write uses the agent's own field manager, so that nothing lingers when the agent takes over.
// It merges into a Secret, for a key that is not given again may be the only copy.
func write(ctx context.Context, client dynamic.ResourceInterface, object manifest.Object) error {
	if object.ID.Kind != "Secret" {
		_, err := client.Apply(ctx, object.ID.Name, object.Unstructured(), metav1.ApplyOptions{FieldManager: cluster.Manager, Force: true})
		return err
	}
	_, err := client.Patch(ctx, object.ID.Name, types.MergePatchType, object.JSON, metav1.PatchOptions{FieldManager: cluster.Manager})
	if apierrors.IsNotFound(err) {
		_, err = client.Create(ctx, object.Unstructured(), metav1.CreateOptions{FieldManager: cluster.Manager})
	}
	return err
}
