package objects

import (
	"github.com/go-git/go-git/v5/plumbing"

	"kedge/internal/sized"
)

// entryOverhead is about what a cache spends on an entry besides its data.
const entryOverhead = 250

// objectCache stands in for go-git's, which counts only the objects' content,
// and so takes several times its limit for commits and small files.
type objectCache struct {
	limit int
	*sized.Cache[Hash, plumbing.EncodedObject]
}

func (c *objectCache) Put(object plumbing.EncodedObject) {
	if size := int(object.Size()) + entryOverhead; size < c.limit {
		c.Add(object.Hash(), object, size)
	}
}

func (c *objectCache) Clear() { c.resize(c.limit) }

// resize also empties the cache.
func (c *objectCache) resize(limit int) *objectCache {
	c.limit, c.Cache = limit, sized.New[Hash, plumbing.EncodedObject](limit)
	return c
}
