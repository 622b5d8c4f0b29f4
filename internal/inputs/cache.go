package inputs

import (
	"sync"

	"golang.org/x/sync/singleflight"

	"kedge/internal/environment"
	"kedge/internal/sized"
	"kedge/internal/values"
)

// layerBudget bounds the text of the cached layers. Parsed, it takes about ten times as much.
const layerBudget = 512 << 10

// layerCache parses a plain file that releases share once. Its zero value is ready for use.
type layerCache struct {
	start   sync.Once
	layers  *sized.Cache[environment.Layer, *values.Layer]
	parsing singleflight.Group
}

func (c *layerCache) get(file environment.Layer) (*values.Layer, bool) {
	c.start.Do(func() { c.layers = sized.New[environment.Layer, *values.Layer](layerBudget) })
	return c.layers.Get(file)
}

func (c *layerCache) parse(file environment.Layer, data []byte) (*values.Layer, error) {
	const overhead = 256 // of an entry, so that tiny files count too
	layer, err, _ := c.parsing.Do(file.ID+file.Path, func() (any, error) {
		if layer, known := c.get(file); known {
			return layer, nil
		}
		layer, err := values.Parse(file.Path, data)
		if err == nil {
			c.layers.Add(file, layer, len(data)+overhead)
		}
		return layer, err
	})
	return layer.(*values.Layer), err
}
