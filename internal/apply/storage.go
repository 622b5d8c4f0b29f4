package apply

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"kedge/internal/cluster"
	"kedge/internal/manifest"
	"kedge/internal/ownership"
)

// Disposable reports whether a hook's live object can be deleted with no loss of data.
func Disposable(ctx context.Context, client *cluster.Client, live *unstructured.Unstructured) (bool, error) {
	id := manifest.IDOf(live)
	if id.Kind != "StatefulSet" && !IsCustom(id.Group) { // no other kind owns claims in practice
		return !ownership.Indelible(id), nil
	}
	catalog, err := client.Catalog(ctx)
	if err != nil {
		return false, err
	}
	storage, err := Removal{}.storage(ctx, client, catalog, []*unstructured.Unstructured{live})
	return err == nil && !storage.GoesWith(live), err
}

// storage finds out what the removal of live objects means for the cluster's claims.
func (r Removal) storage(ctx context.Context, client *cluster.Client, catalog *cluster.Catalog, unwanted []*unstructured.Unstructured) (storage ownership.Storage, err error) {
	claims, err := claimsNear(ctx, client, unwanted)
	if err != nil {
		return storage, err
	}
	hasClaim := slices.ContainsFunc(claims, r.leaves)
	storage.Stays = r.Uninstall && hasClaim
	if storage.Passwords, err = r.passwords(ctx, unwanted, hasClaim); err != nil {
		return storage, err
	}
	if slices.ContainsFunc(unwanted, func(live *unstructured.Unstructured) bool {
		return live.GetNamespace() == "" && IsCustom(manifest.IDOf(live).Group)
	}) {
		// A claim also goes with its namespace, which a tenant's custom resource may own.
		if claims, err = withNamespaces(ctx, client, claims); err != nil {
			return storage, err
		}
	}
	storage.Owners, err = ownersOf(ctx, client, catalog, claims)
	return storage, err
}

// claimsNear lists the claims that the objects could own.
func claimsNear(ctx context.Context, client *cluster.Client, objects []*unstructured.Unstructured) (claims []*unstructured.Unstructured, err error) {
	var namespaces []string
	for _, object := range objects {
		// Of cluster-scoped objects only custom resources own claims in practice.
		if id := manifest.IDOf(object); id.Namespace != "" || IsCustom(id.Group) {
			namespaces = append(namespaces, id.Namespace)
		}
	}
	slices.Sort(namespaces)
	for _, namespace := range slices.Compact(namespaces) {
		err := client.List(ctx, cluster.Query{Resource: cluster.Claims.Metadata(), Namespace: namespace}, func(claim *unstructured.Unstructured) {
			if !isEphemeral(claim) {
				claims = append(claims, claim)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return claims, nil
}

// withNamespaces adds to the claims those of their namespaces that have an owner.
func withNamespaces(ctx context.Context, client *cluster.Client, claims []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	err := client.List(ctx, cluster.Query{Resource: cluster.Namespaces.Metadata()}, func(namespace *unstructured.Unstructured) {
		isInside := func(claim *unstructured.Unstructured) bool { return claim.GetNamespace() == namespace.GetName() }
		if len(namespace.GetOwnerReferences()) > 0 && slices.ContainsFunc(claims, isInside) {
			claims = append(claims, namespace)
		}
	})
	if apierrors.IsForbidden(err) {
		return claims, nil
	}
	return claims, err
}

// ownersOf follows the objects' owner references to their ends.
func ownersOf(ctx context.Context, client *cluster.Client, catalog *cluster.Catalog, pending []*unstructured.Unstructured) (map[types.UID]bool, error) {
	owners := map[types.UID]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		for _, reference := range pending[0].GetOwnerReferences() {
			resource, served := catalog.Resource(schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind().WithVersion(""))
			visited := owners[reference.UID]
			if owners[reference.UID] = true; visited || !served {
				continue
			}
			owner, err := client.Read(ctx, resource.Metadata(), pending[0].GetNamespace(), reference.Name)
			if err != nil && !apierrors.IsForbidden(err) {
				return nil, err
			}
			if owner != nil {
				pending = append(pending, owner)
			}
		}
	}
	return owners, nil
}

// passwords returns the generated Secrets among the objects, if the release goes on with a volume.
func (r Removal) passwords(ctx context.Context, unwanted []*unstructured.Unstructured, hasClaim bool) (passwords map[types.UID]bool, err error) {
	secrets := slices.DeleteFunc(slices.Clone(unwanted), func(live *unstructured.Unstructured) bool {
		return live.GroupVersionKind() != cluster.Secrets.GroupVersionKind
	})
	hasStorage := func(object Object) bool { return ownership.HasStorage(object.Unstructured()) }
	if r.Generated == nil || len(secrets) == 0 || !hasClaim && !slices.ContainsFunc(r.Remaining, hasStorage) {
		return nil, nil
	}
	passwords = map[types.UID]bool{}
	for _, secret := range secrets {
		if passwords[secret.GetUID()], err = r.Generated(ctx, secret); err != nil {
			return nil, err
		}
	}
	return passwords, nil
}

// leaves reports a claim that the release once rendered, or that is labelled as charts label theirs.
func (r Removal) leaves(claim *unstructured.Unstructured) bool {
	labels, name := claim.GetLabels(), r.Owner.Release.Name
	return r.Owner.Holds(claim) || labels["app.kubernetes.io/instance"] == name || labels["release"] == name
}

// isEphemeral reports the claim of a generic ephemeral volume, which ends with its pod by design.
func isEphemeral(claim *unstructured.Unstructured) bool {
	return slices.ContainsFunc(claim.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return owner.Kind == cluster.Pods.Kind && strings.HasPrefix(claim.GetName(), owner.Name+"-")
	})
}
