package yamlfile

import (
	"iter"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Child is an entry of a map or an item of a list.
type Child struct {
	// Name is the key as Helm reads it, or the index in decimal.
	Name string
	Line int
	// Value is never an alias.
	Value *yaml.Node

	key    string // as typed
	shape  string // how the value should be written
	merged bool
}

// Children yields what a map or list holds, in the order written, with merge
// keys expanded. Where a name comes twice, Helm takes the later.
func Children(node *yaml.Node) iter.Seq[Child] {
	return func(yield func(Child) bool) { children(resolve(node), false, yield) }
}

func children(node *yaml.Node, merged bool, yield func(Child) bool) bool {
	if node.Kind == yaml.SequenceNode {
		for i, item := range node.Content {
			if !yield(Child{Name: strconv.Itoa(i), Line: item.Line, Value: resolve(item)}) {
				return false
			}
		}
		return true
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], resolve(node.Content[i+1])
		sources := mergeSources(key, value)
		if sources == nil && !yield(Child{Name: keyName(key), Line: key.Line, Value: value, key: resolve(key).Value, merged: merged}) {
			return false
		}
		for _, source := range slices.Backward(sources) {
			if !children(resolve(source), true, yield) {
				return false
			}
		}
	}
	return true
}

// mergeSources returns the maps that an entry merges in, if it is a valid merge.
func mergeSources(key, value *yaml.Node) []*yaml.Node {
	switch {
	case !isMerge(key):
		return nil
	case value.Kind == yaml.MappingNode:
		return []*yaml.Node{value}
	case slices.ContainsFunc(value.Content, func(item *yaml.Node) bool { return resolve(item).Kind != yaml.MappingNode }):
		return nil
	}
	return value.Content
}

// Line returns the line of the key or item at path, or of the nearest parent
// that the file has, or 0.
func (f *File) Line(path ...string) int {
	bestLine, bestDepth := 0, 0
	for _, node := range f.Documents {
		for depth, name := range path {
			var found Child
			for child := range Children(node) {
				if child.Name == name {
					found = child
				}
			}
			if node = found.Value; node == nil {
				break
			}
			if depth >= bestDepth {
				bestLine, bestDepth = found.Line, depth
			}
		}
	}
	return bestLine
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

func isMerge(key *yaml.Node) bool { return key.Kind == yaml.ScalarNode && key.ShortTag() == "!!merge" }

// keyName spells a key as Helm does, for which `on:` is "true" and `0x10:` is "16".
func keyName(key *yaml.Node) string {
	key = resolve(key)
	if truth, is := boolean(key.Value); is && key.Style == 0 {
		return strconv.FormatBool(truth)
	}
	if text, is := Number(key); is {
		return text
	}
	return key.Value
}

// Number reports whether Helm reads the node as a number, and how that prints.
func Number(node *yaml.Node) (string, bool) {
	if node.Kind != yaml.ScalarNode || node.Style != 0 {
		return "", false
	}
	var whole int64
	var fraction float64
	switch tag := node.ShortTag(); {
	case tag == "!!int" && node.Decode(&whole) == nil:
		return strconv.FormatInt(whole, 10), true
	case (tag == "!!int" || tag == "!!float") && node.Decode(&fraction) == nil:
		return strconv.FormatFloat(fraction, 'g', -1, 64), true
	}
	return "", false
}

// boolean knows the spellings of YAML 1.1, as Helm does.
func boolean(text string) (truth, is bool) {
	switch text {
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON", "y", "Y":
		return true, true
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF", "n", "N":
		return false, true
	}
	return false, false
}
