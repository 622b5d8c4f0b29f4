// Package sized is a cache that is bounded by the size of its values and not by their number.
package sized

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Cache drops the least recently used values to stay within a budget. The
// newest value stays even if it alone is over it. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries *simplelru.LRU[K, entry[V]]
	free    int
}

type entry[V any] struct {
	value V
	size  int
}

// New returns a cache for budget bytes.
func New[K comparable, V any](budget int) *Cache[K, V] {
	c := &Cache[K, V]{free: budget}
	// The only error is for a count that is not positive.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, dropped entry[V]) { c.free += dropped.size })
	return c
}

// Get returns the value of key, if it is there.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found, ok := c.entries.Get(key)
	return found.value, ok
}

// Add sets the value of key.
func (c *Cache[K, V]) Add(key K, value V, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, entry[V]{value, size})
	c.free -= size
	for c.free < 0 && c.entries.Len() > 1 {
		c.entries.RemoveOldest()
	}
}
