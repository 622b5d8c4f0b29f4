package objects

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// entryOverhead is about what a cache spends on an entry besides its data.
const entryOverhead = 200

// cache drops the least recently used values when their sizes exceed a limit.
type cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries *simplelru.LRU[K, V]
	sizeOf  func(V) int
	free    int
	limit   int
}

func newCache[K comparable, V any](limit int, sizeOf func(V) int) *cache[K, V] {
	entries, _ := simplelru.NewLRU[K, V](math.MaxInt, nil) // fails only for a size below 1
	return &cache[K, V]{entries: entries, sizeOf: sizeOf, free: limit, limit: limit}
}

func (c *cache[K, V]) get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries.Get(key)
}

func (c *cache[K, V]) add(key K, value V) {
	size := c.sizeOf(value) + entryOverhead
	c.mu.Lock()
	defer c.mu.Unlock()
	if size > c.limit || c.entries.Contains(key) {
		return
	}
	for c.free < size {
		_, oldest, _ := c.entries.RemoveOldest()
		c.free += c.sizeOf(oldest) + entryOverhead
	}
	c.entries.Add(key, value)
	c.free -= size
}

// position names an entry of a pack without keeping the pack's file open.
type position struct {
	pack   uint64
	offset int64
}

// baseCache holds decoded pack entries, so that a delta needn't replay its whole chain.
type baseCache = cache[position, Object]

func newBaseCache(limit int) *baseCache {
	return newCache[position](limit, func(o Object) int { return cap(o.Data) })
}
