package revision

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/cluster"
	"kedge/internal/failure"
)

// Store reads and writes revisions. Writes carry the version that was read, so
// that a revision which someone else has changed is never overwritten.
type Store struct{ client *cluster.Client }

// NewStore returns a store on a cluster.
func NewStore(client *cluster.Client) *Store { return &Store{client} }

// Query selects the metadata of an id's revisions, or for an empty id, of all of Helm's.
func Query(owner string) cluster.Query {
	q := cluster.Query{Resource: cluster.Secrets.Metadata(), Labels: "owner=helm"}
	if owner != "" {
		q.Labels += "," + OwnerLabel + "=" + owner
	}
	return q
}

// History returns the revisions of a release, whoever made them.
func (s *Store) History(ctx context.Context, key Key) (History, error) {
	q := Query("")
	q.Namespace, q.Labels = key.Namespace, q.Labels+",name="+key.Name
	revisions, err := s.list(ctx, q)
	return Group(revisions)[key], err
}

// Namesakes returns the revisions of the releases with one name, in all namespaces.
func (s *Store) Namesakes(ctx context.Context, name string) ([]Revision, error) {
	q := Query("")
	q.Labels += ",name=" + name
	return s.list(ctx, q)
}

// List returns the revisions of an id, or for an empty id, all of Helm's. If the
// cluster can't be listed as a whole, it looks in the given namespaces.
func (s *Store) List(ctx context.Context, owner string, namespaces ...string) ([]Revision, error) {
	q := Query(owner)
	if limited := s.client.Namespaces(); len(limited) > 0 {
		namespaces = limited
	} else if all, err := s.list(ctx, q); !apierrors.IsForbidden(err) || len(namespaces) == 0 {
		return all, err
	}
	var all []Revision
	for _, q.Namespace = range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		some, err := s.list(ctx, q)
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}

func (s *Store) list(ctx context.Context, q cluster.Query) ([]Revision, error) {
	var revisions []Revision
	err := s.client.List(ctx, q, func(secret *unstructured.Unstructured) { revisions = append(revisions, FromSecret(secret)) })
	if err != nil {
		return nil, fmt.Errorf("list revisions: %w", err)
	}
	return revisions, s.Recover(ctx, revisions)
}

// Recover fills in the records whose annotations the Helm client has dropped.
func (s *Store) Recover(ctx context.Context, revisions []Revision) error {
	for i, r := range revisions {
		if r.ByKedge() || r.Owner == "" {
			continue
		}
		payload, err := s.Payload(ctx, r)
		if err != nil && cluster.IsTransient(err) {
			return err
		}
		// A revision that is gone or unreadable by now is none of kedge's.
		_, revisions[i].Record, _ = payload.Decode()
	}
	return nil
}

// Current visits the revisions of an id that aren't superseded, with their payloads.
func (s *Store) Current(ctx context.Context, owner, namespace string, visit func(Revision, Payload)) error {
	q := Query(owner)
	q.Resource, q.Namespace, q.Labels = cluster.Secrets, namespace, q.Labels+",status!="+string(Superseded)
	return s.client.List(ctx, q, func(secret *unstructured.Unstructured) { visit(FromSecret(secret), payloadOf(secret)) })
}

func payloadOf(secret *unstructured.Unstructured) Payload {
	encoded, _, _ := unstructured.NestedString(secret.Object, "data", "release")
	payload, _ := base64.StdEncoding.DecodeString(encoded) // the server encoded it
	return payload
}

// Payload fetches a revision's packed content.
func (s *Store) Payload(ctx context.Context, r Revision) (Payload, error) {
	secret, err := s.client.Read(ctx, cluster.Secrets, r.Namespace, r.SecretID().Name)
	if err != nil {
		return nil, fmt.Errorf("read revision %d: %w", r.Number, err)
	}
	if secret == nil {
		return nil, failure.New(failure.API, "revision %d of %s is gone", r.Number, r.Key)
	}
	return payloadOf(secret), nil
}

// Load fetches and unpacks a revision's content.
func (s *Store) Load(ctx context.Context, r Revision) (*Content, error) {
	payload, err := s.Payload(ctx, r)
	if err != nil {
		return nil, err
	}
	return payload.Content(r)
}

// Content unpacks the payload of r.
func (p Payload) Content(r Revision) (*Content, error) {
	content, _, err := p.Decode()
	if err != nil {
		return nil, failure.New(failure.API, "%s: %w", r.SecretID(), err)
	}
	return content, nil
}

// Unchanged reports whether the revision is still as it was read.
func (s *Store) Unchanged(ctx context.Context, r Revision) (bool, error) {
	secret, err := s.client.Read(ctx, cluster.Secrets.Metadata(), r.Namespace, r.SecretID().Name)
	return secret != nil && cluster.VersionOf(secret) == r.Version, err
}

type secretBody struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   secretMetadata    `json:"metadata"`
	Type       string            `json:"type"`
	Data       map[string][]byte `json:"data"`
}

type secretMetadata struct {
	Name string `json:"name"`
	cluster.MetadataPatch
}

// Save creates a revision, with its namespace if need be, or updates one that was read before.
func (s *Store) Save(ctx context.Context, r Revision, payload Payload) (Revision, error) {
	body := secretBody{
		APIVersion: "v1", Kind: cluster.Secrets.Kind, Type: "helm.sh/release.v1", Data: map[string][]byte{"release": payload},
		Metadata: secretMetadata{Name: r.SecretID().Name, MetadataPatch: r.metadata()},
	}
	maps.Copy(body.Metadata.Labels, map[string]*string{
		"owner": new("helm"), "name": &r.Name, "version": new(strconv.Itoa(r.Number)), "status": new(string(r.Status)),
		"modifiedAt": new(strconv.FormatInt(time.Now().Unix(), 10)),
	})
	secrets := cluster.Secrets.Metadata()
	if r.UID != "" {
		secret, err := s.client.Update(ctx, secrets, r.SecretID(), body, cluster.WriteOptions{})
		return r.saved(secret, err)
	}
	secret, err := s.client.Create(ctx, secrets, r.Namespace, body)
	if apierrors.IsNotFound(err) {
		if err = s.client.EnsureNamespace(ctx, r.Namespace); err == nil {
			secret, err = s.client.Create(ctx, secrets, r.Namespace, body)
		}
	}
	return r.saved(secret, err)
}

// Annotate updates a revision's owner and record, and leaves its payload and status.
func (s *Store) Annotate(ctx context.Context, r Revision) (Revision, error) {
	return r.saved(s.client.PatchMetadata(ctx, cluster.Secrets.Metadata(), r.SecretID(), r.metadata()))
}

func (r Revision) metadata() cluster.MetadataPatch {
	patch := cluster.MetadataPatch{Annotations: r.annotations(), Labels: map[string]*string{OwnerLabel: &r.Owner}}
	if r.Disowned {
		patch.Labels = map[string]*string{OwnerLabel: nil, DisownedLabel: new("true")}
	}
	if r.UID != "" {
		patch.ResourceVersion = r.Version.String()
	}
	return patch
}

func (r Revision) saved(secret *unstructured.Unstructured, err error) (Revision, error) {
	if err != nil {
		return r, fmt.Errorf("store revision %d: %w", r.Number, err)
	}
	r.UID, r.Version, r.Modified = secret.GetUID(), cluster.VersionOf(secret), time.Now()
	return r, nil
}

// Delete removes a revision.
func (s *Store) Delete(ctx context.Context, r Revision) error {
	if err := s.client.Delete(ctx, cluster.Secrets, r.SecretID(), r.UID); err != nil {
		return fmt.Errorf("delete revision %d: %w", r.Number, err)
	}
	return nil
}
