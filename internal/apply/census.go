package apply

import (
	"context"
	"hash/maphash"
	"regexp"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kedge/internal/cluster"
	"kedge/internal/revision"
)

const (
	// A list costs more than a read, so it is worth it only after a few questions about one kind.
	questionsBeforeList = 4
	censusLifetime      = time.Minute
)

// Census tells which names are free, by one list of metadata in place of a read
// for each new object. It is a little behind, so writes must still be conditional.
type Census struct {
	client *cluster.Client
	owner  string
	seed   maphash.Seed

	mutex  sync.Mutex
	counts map[district]*count
}

type district struct {
	kind      schema.GroupKind
	namespace string
}

type count struct {
	questions int
	listed    sync.Once
	// names is nil if the list failed.
	names map[uint64]bool
}

// NewCensus returns a census of the objects that aren't labelled with the id, which its watches know.
func NewCensus(client *cluster.Client, owner string) *Census {
	return &Census{client: client, owner: owner, seed: maphash.MakeSeed(), counts: map[district]*count{}}
}

// MayHaveHistory reports false only if no revision of the release exists, other than the id's own.
func (c *Census) MayHaveHistory(ctx context.Context, key revision.Key) bool {
	return c.MayExist(ctx, cluster.Secrets, key.Namespace, revision.Revision{Key: key}.SecretID().Name)
}

// MayExist reports false only if no object has the name, other than the id's own.
func (c *Census) MayExist(ctx context.Context, resource cluster.Resource, namespace, name string) bool {
	at := district{resource.GroupKind(), namespace}
	c.mutex.Lock()
	found := c.counts[at]
	if found == nil {
		found = &count{}
		c.counts[at] = found
		time.AfterFunc(censusLifetime, func() { c.forget(at) })
	}
	found.questions++
	worthListing := found.questions > questionsBeforeList
	c.mutex.Unlock()
	if !worthListing {
		return true
	}
	found.listed.Do(func() {
		names := map[uint64]bool{}
		query := cluster.Query{Resource: resource.Metadata(), Namespace: namespace, Labels: revision.OwnerLabel + "!=" + c.owner}
		if c.client.List(ctx, query, func(object *unstructured.Unstructured) { names[c.hash(object.GetName())] = true }) == nil {
			found.names = names
		}
	})
	return found.names == nil || found.names[c.hash(name)]
}

var revisionNumber = regexp.MustCompile(`\.v\d+$`)

// hash is the same for all revisions of a release.
func (c *Census) hash(name string) uint64 {
	return maphash.String(c.seed, revisionNumber.ReplaceAllString(name, ""))
}

func (c *Census) forget(at district) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.counts, at)
}
