package inputs

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"kedge/internal/environment"
	"kedge/internal/values"
)

// The bounds of a layerCache. Parsed values take about ten times their text.
const (
	mostLayers     = 256
	mostLayerBytes = 1 << 20
)

// layerCache parses a file that releases share once. It keeps no decrypted
// layer, so that each use of one passes the keyring and the masker.
type layerCache struct {
	mu      sync.Mutex
	entries *simplelru.LRU[environment.Layer, *cachedLayer]
	bytes   int
}

type cachedLayer struct {
	mu    sync.Mutex // held while parsing, so that other releases wait for the result
	layer *values.Layer
	bytes int // guarded by the cache's lock
}

func (c *layerCache) get(file environment.Layer, read func() (*values.Layer, error)) (*values.Layer, error) {
	entry := c.entry(file)
	entry.mu.Lock()
	defer entry.mu.Unlock()
	if entry.layer != nil {
		return entry.layer, nil
	}
	layer, err := read()
	if err == nil && len(layer.SecretPaths) == 0 {
		entry.layer = layer
		c.charge(file, entry)
	}
	return layer, err
}

func (c *layerCache) entry(file environment.Layer) *cachedLayer {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries, _ = simplelru.NewLRU(mostLayers, func(_ environment.Layer, old *cachedLayer) { c.bytes -= old.bytes }) // fails only for a size below 1
	}
	entry, known := c.entries.Get(file)
	if !known {
		entry = &cachedLayer{}
		c.entries.Add(file, entry)
	}
	return entry
}

func (c *layerCache) charge(file environment.Layer, entry *cachedLayer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if current, _ := c.entries.Get(file); current != entry {
		return
	}
	entry.bytes = entry.layer.Size()
	for c.bytes += entry.bytes; c.bytes > mostLayerBytes && c.entries.Len() > 1; {
		c.entries.RemoveOldest()
	}
}
