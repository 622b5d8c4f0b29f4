package objects

import "kedge/internal/sized"

// entryOverhead is about what a cache spends on an entry besides its data.
const entryOverhead = 200

// position names an entry of a pack without keeping the pack's file open.
type position struct {
	pack   uint64
	offset int64
}

// baseCache holds decoded pack entries, so that a delta needn't replay its whole chain.
type baseCache struct {
	entries *sized.Cache[position, Object]
	limit   int
}

func newBaseCache(limit int) *baseCache {
	return &baseCache{sized.New[position, Object](limit), limit}
}

func (c *baseCache) get(at position) (Object, bool) { return c.entries.Get(at) }

// add passes over an object that would push out all others.
func (c *baseCache) add(at position, object Object) {
	if size := cap(object.Data) + entryOverhead; size < c.limit {
		c.entries.Add(at, object, size)
	}
}
