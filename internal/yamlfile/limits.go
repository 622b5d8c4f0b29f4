package yamlfile

import (
	"bytes"
	"errors"

	"go.yaml.in/yaml/v3"
)

// The limits of one file. The last three count what aliases expand to.
const (
	maxBytes         = 4 << 20
	maxSeparators    = 300_000
	maxDepth         = 100
	maxNodes         = 250_000
	maxExpandedBytes = 16 << 20
)

// checkSize runs before parsing, which takes some hundred bytes for each node.
func (f *File) checkSize() error {
	if len(f.Text) > maxBytes {
		return f.Errorf(0, "the file is larger than %d MiB", maxBytes>>20).WithHint("split it, or move bulky data into the chart")
	}
	separators := bytes.Count(f.Text, []byte("- "))
	for _, b := range f.Text {
		switch b {
		case '\n', ',', ':', '?', '[', '{':
			separators++
		}
	}
	if separators > maxSeparators {
		return f.Errorf(0, "the file has more than %d lines, keys and list items", maxSeparators).WithHint("split it")
	}
	return nil
}

// extent is the size of a node with its aliases expanded.
type extent struct{ nodes, bytes, depth int }

type nodeChecker struct {
	file    *File
	anchors map[*yaml.Node]extent // those that are complete
	badKeys []error
}

func (f *File) checkNodes() error {
	c := nodeChecker{file: f, anchors: map[*yaml.Node]extent{}}
	if _, err := c.measure(&yaml.Node{Kind: yaml.DocumentNode, Content: f.Documents}); err != nil {
		return err
	}
	return errors.Join(c.badKeys...)
}

func (c *nodeChecker) measure(node *yaml.Node) (extent, error) {
	if node.Kind == yaml.AliasNode {
		size, complete := c.anchors[node.Alias]
		if !complete && !isNull(node.Alias) {
			return size, c.file.Errorf(node.Line, "an alias refers to a value that contains it")
		}
		return size, nil
	}
	size := extent{nodes: 1, bytes: len(node.Value)}
	for _, child := range node.Content {
		part, err := c.measure(child)
		if err != nil {
			return size, err
		}
		size = extent{size.nodes + part.nodes, size.bytes + part.bytes, max(size.depth, part.depth+1)}
		if size.nodes > maxNodes || size.bytes > maxExpandedBytes {
			return size, c.file.Errorf(child.Line, "the file is too large with its aliases expanded: the limits are %d keys and values, and %d MiB",
				maxNodes, maxExpandedBytes>>20)
		}
		if part.depth > maxDepth {
			return size, c.file.Errorf(child.Line, "values are nested more than %d levels deep", maxDepth)
		}
	}
	if node.Kind == yaml.MappingNode {
		c.checkKeys(node)
	}
	if node.Anchor != "" {
		c.anchors[node] = size
	}
	return size, nil
}

func (c *nodeChecker) checkKeys(mapping *yaml.Node) {
	const mostReported = 20
	seen := map[string]int{}
	for i := 0; i < len(mapping.Content) && len(c.badKeys) < mostReported; i += 2 {
		key := mapping.Content[i]
		if isMerge(key) {
			continue
		}
		if resolve(key).Kind != yaml.ScalarNode || isNull(resolve(key)) {
			c.badKeys = append(c.badKeys, c.file.Errorf(key.Line, "a key must be text, not a map, a list or null").
				WithHint("quote it; {{ }} is expanded only in a layer named *.yaml.gotmpl"))
			continue
		}
		name := keyName(key)
		if first, twice := seen[name]; twice {
			c.badKeys = append(c.badKeys, c.file.Errorf(key.Line, "duplicate key %q, first set on line %d", name, first).
				WithHint("merge the two, or remove one"))
			continue
		}
		seen[name] = key.Line
	}
}
