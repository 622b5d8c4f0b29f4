package yamledit

import (
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Difference is a value that two files disagree on.
type Difference struct {
	Path []string // keys, and decimal indexes into lists
	// Before and After are written on one line, and empty for a value that is absent.
	Before, After string
}

// Compare lists the values that differ in meaning. Comments and layout don't count.
func Compare(before, after []byte) ([]Difference, error) {
	old, err := parse(before)
	if err != nil {
		return nil, err
	}
	current, err := parse(after)
	if err != nil {
		return nil, err
	}
	return leaves(old.root, current.root, nil), nil
}

// leaves is differences, with a mapping that comes or goes named value by value.
func leaves(a, b *yaml.Node, path []string) []Difference {
	var found []Difference
	for _, d := range differences(a, b, path) {
		x, y := (&document{root: a}).find(d.Path[len(path):]), (&document{root: b}).find(d.Path[len(path):])
		only := resolve(x)
		if only == nil {
			only = resolve(y)
		}
		if x != nil && y != nil || only.Kind != yaml.MappingNode || len(only.Content) == 0 && len(d.Path) > 0 {
			if d.Before, d.After = oneLine(x), oneLine(y); d.Before == d.After { // only quotes tell "1.10" from 1.10
				d.Before, d.After = new(document).flow(x), new(document).flow(y)
			}
			found = append(found, d)
			continue
		}
		for _, key := range keys(only) {
			found = append(found, leaves(member(x, key), member(y, key), append(slices.Clone(d.Path), key))...)
		}
	}
	return found
}

func oneLine(node *yaml.Node) string {
	switch node = resolve(node); {
	case node == nil:
		return ""
	case isString(node) && (isPlainString(node.Value) || isNumeric(node.Value)):
		return node.Value
	default:
		return (&document{}).flow(node)
	}
}

// differences finds the smallest values to replace, add and remove. Removals
// come last, so that no mapping is empty on the way.
func differences(a, b *yaml.Node, path []string) []Difference {
	a, b = resolve(a), resolve(b)
	steps := sharedSteps(a, b)
	if steps == nil {
		if sameLeaf(a, b) {
			return nil
		}
		return []Difference{{Path: path}}
	}
	var found []Difference
	for _, step := range steps {
		found = append(found, differences(member(a, step), member(b, step), append(slices.Clone(path), step))...)
	}
	return found
}

// sharedSteps returns the keys or indexes by which two nodes are compared, or nil if they are compared whole.
func sharedSteps(a, b *yaml.Node) []string {
	var steps []string
	switch {
	case a == nil || b == nil || a.Kind != b.Kind || len(a.Content) == 0 || len(b.Content) == 0:
	case a.Kind == yaml.MappingNode:
		steps = append(keys(b), slices.DeleteFunc(keys(a), func(key string) bool { return child(b, key) >= 0 })...)
	case len(a.Content) == len(b.Content):
		for at := range a.Content {
			steps = append(steps, strconv.Itoa(at))
		}
	}
	return steps
}

func sameLeaf(a, b *yaml.Node) bool {
	switch {
	case a == nil || b == nil:
		return a == b
	case a.Kind != b.Kind || len(a.Content) != len(b.Content):
		return false
	case a.ShortTag() == "!!null":
		return b.ShortTag() == "!!null"
	default:
		return a.Value == b.Value && a.ShortTag() == b.ShortTag() && isString(a) == isString(b)
	}
}

func equal(a, b *yaml.Node) bool { return len(differences(a, b, nil)) == 0 }

func keys(mapping *yaml.Node) []string {
	var names []string
	for at := 0; at < len(mapping.Content); at += 2 {
		names = append(names, mapping.Content[at].Value)
	}
	return names
}

func member(parent *yaml.Node, step string) *yaml.Node {
	return (&document{root: parent}).find([]string{step})
}
