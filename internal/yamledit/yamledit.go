// Package yamledit changes a YAML or JSON file by replacing the few bytes that
// must change. Comments, order, indentation, quotes, line endings and a
// byte-order mark stay. Every edit is read back and checked before it is returned.
package yamledit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ErrEntangled means that the edit can't be made without changing other values,
// as when an anchor shares them.
var ErrEntangled = errors.New("it can't be changed alone; an anchor or alias may be in the way")

// SetText sets the scalar at the path, whose parent must be a mapping. It is for
// fields that are read as typed, so it adds no quotes to one that has none.
func SetText(data []byte, text string, path ...string) ([]byte, error) {
	return edit(data, path, func(d *document) (*document, error) {
		old := d.find(path)
		if old != nil && old.Kind == yaml.ScalarNode && old.Value == text {
			return d, nil
		}
		written := quote(text, yaml.DoubleQuotedStyle)
		switch {
		case old != nil && isQuoted(old):
			written = quote(text, old.Style)
		case !d.isJSON() && (isPlainString(text) || old != nil && isNumeric(text)):
			written = text
		}
		source, err := parse([]byte(nest(path, written)))
		if err != nil {
			return nil, err
		}
		return d.assign(source, path)
	})
}

// Delete removes the key at the path, if it is there.
func Delete(data []byte, path ...string) ([]byte, error) {
	return Copy(data, nil, path...)
}

// Copy makes the value at the path mean what it means in source, and removes
// it if source has none. An empty path stands for the whole file.
func Copy(data, source []byte, path ...string) ([]byte, error) {
	from, err := parseEnded(source)
	if err != nil {
		return nil, err
	}
	return edit(data, path, func(d *document) (*document, error) {
		for _, difference := range differences(d.find(path), from.find(path), path) {
			if d, err = d.assign(from, difference.Path); err != nil {
				return nil, err
			}
		}
		if !equal(d.find(path), from.find(path)) {
			return nil, ErrEntangled
		}
		return d, nil
	})
}

// edit checks that change touched nothing beside the path.
func edit(data []byte, path []string, change func(*document) (*document, error)) ([]byte, error) {
	before, err := parseEnded(data)
	if err != nil {
		return nil, err
	}
	after, err := change(before)
	if err == nil && slices.ContainsFunc(differences(before.root, after.root, nil), func(d Difference) bool {
		shared := min(len(d.Path), len(path))
		return !slices.Equal(d.Path[:shared], path[:shared])
	}) {
		err = ErrEntangled
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("editing %s: %w", strings.Join(path, "."), err)
	case after == before:
		return data, nil
	case lacksFinalBreak(data):
		after = after.withoutFinalBreak()
	}
	return after.bytes(), nil
}

// nest writes a document that has only the value, at the path.
func nest(path []string, value string) string {
	var text strings.Builder
	for depth, key := range path {
		text.WriteString("\n" + strings.Repeat("  ", depth) + key + ":")
	}
	return text.String() + " " + value + "\n"
}
