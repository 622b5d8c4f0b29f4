// Package revision stores what a release applied, in Helm's own format: one
// Secret a revision, which the Helm client reads like any of its own.
package revision

import (
	"fmt"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"kedge/internal/cluster"
	"kedge/internal/manifest"
)

// Labels of a revision. Helm copies them to the revisions that it makes of the same release.
const (
	// OwnerLabel holds the environment's id, on revisions and on the objects of a release.
	OwnerLabel = "kedge.dev/owner"
	// DisownedLabel marks a release that was handed back to Helm.
	DisownedLabel = "kedge.dev/disowned"
)

// Key names a release in a cluster.
type Key struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (k Key) String() string { return k.Namespace + "/" + k.Name }

// Status is Helm's word for the state of a revision.
type Status string

// The statuses that Helm knows.
const (
	Deployed        Status = "deployed"
	Superseded      Status = "superseded"
	Failed          Status = "failed"
	PendingInstall  Status = "pending-install"
	PendingUpgrade  Status = "pending-upgrade"
	PendingRollback Status = "pending-rollback"
	Uninstalling    Status = "uninstalling"
	Uninstalled     Status = "uninstalled"
)

// Pending reports a revision that was stored and has not been finished.
func (s Status) Pending() bool {
	return s == PendingInstall || s == PendingUpgrade || s == PendingRollback
}

// Revision is what the metadata of a revision's Secret tells.
type Revision struct {
	Key
	Number int
	Status Status
	// Owner is the id that the release is labelled with, whoever made this revision.
	Owner    string
	Disowned bool
	Created  time.Time
	Modified time.Time
	UID      types.UID
	Version  cluster.Version
	// Record is empty in a revision that Helm made.
	Record
}

// ByKedge reports whether kedge made this revision.
func (r Revision) ByKedge() bool { return r.Format != 0 }

// SecretID names the Secret that holds the revision.
func (r Revision) SecretID() manifest.ID {
	return manifest.ID{Kind: cluster.Secrets.Kind, Namespace: r.Namespace, Name: fmt.Sprintf("sh.helm.release.v1.%s.v%d", r.Name, r.Number)}
}

// FromSecret reads a revision from its Secret's metadata.
func FromSecret(secret *unstructured.Unstructured) Revision {
	labels := secret.GetLabels()
	r := Revision{
		Namespace: secret.GetNamespace(), Name: labels["name"],
		Status: Status(labels["status"]), Owner: labels[OwnerLabel], Disowned: labels[DisownedLabel] != "",
		Created: secret.GetCreationTimestamp().Time, UID: secret.GetUID(), Version: cluster.VersionOf(secret),
		Record: recordFromAnnotations(secret.GetAnnotations()),
	}
	r.Number, _ = strconv.Atoi(labels["version"])
	r.Modified = r.Created
	if seconds, err := strconv.ParseInt(labels["modifiedAt"], 10, 64); err == nil {
		r.Modified = time.Unix(seconds, 0)
	}
	return r
}
