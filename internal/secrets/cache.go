package secrets

import (
	"crypto/sha256"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// cacheBytes holds some ten thousand files of the usual size.
const cacheBytes = 16 << 20

// fileID is all that a decrypted file depends on.
type fileID struct {
	sum       [sha256.Size]byte
	extension string
}

// cache keeps the documents used last, within a budget of bytes.
type cache struct {
	mu        sync.Mutex
	documents *simplelru.LRU[fileID, *Document]
	free      int
}

func newCache(budget int) *cache {
	c := &cache{free: budget}
	// NewLRU fails only for a size below 1.
	c.documents, _ = simplelru.NewLRU(math.MaxInt, func(_ fileID, evicted *Document) { c.free += evicted.size() })
	return c
}

func (c *cache) get(id fileID) (*Document, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.documents.Get(id)
}

func (c *cache) add(id fileID, document *Document) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.documents.Remove(id)
	c.documents.Add(id, document)
	for c.free -= document.size(); c.free < 0; {
		c.documents.RemoveOldest()
	}
}

// size estimates the memory that d takes in the cache.
func (d *Document) size() int {
	const perEntry, perPath = 300, 150
	return perEntry + 2*len(d.Plain) + perPath*len(d.Paths)
}
