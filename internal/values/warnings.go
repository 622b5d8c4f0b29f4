package values

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"kedge/internal/failure"
	"kedge/internal/spelling"
	"kedge/internal/yamlfile"
)

// Warnings joins what is valid in a layer but probably not meant: numbers
// that lose digits, and, given a vocabulary, keys that the chart doesn't know.
func (l *Layer) Warnings(known *Vocabulary) error {
	r := review{Layer: l, known: known}
	for _, document := range l.source().tree.Documents {
		r.numbers(document, nil)
		if known != nil {
			r.keys(document, nil, known.root, false)
		}
	}
	return errors.Join(r.warnings...)
}

type review struct {
	*Layer
	known    *Vocabulary
	warnings []error
}

func (r *review) warn(line int, format string, args ...any) failure.Noted {
	return failure.Note(&r.warnings, failure.New(failure.Values, format, args...).At(r.File, r.written(line)))
}

// keys checks a map against its term. passed says that a map above it is handed on.
func (r *review) keys(node *yaml.Node, path []string, t *term, passed bool) {
	if node.Kind != yaml.MappingNode || t.open || !t.declared || len(path) > 0 && isFreeFormName(path[len(path)-1]) {
		return
	}
	passed = passed || t.passed
	for child := range yamlfile.Children(node) {
		at := append(slices.Clip(path), child.Name)
		if inner, known := t.keys[child.Name]; known {
			r.keys(child.Value, at, inner, passed)
			continue
		}
		nearest := spelling.Nearest(child.Name, slices.Sorted(maps.Keys(t.keys)))
		mayBeUsed := passed && r.known.words[child.Name]
		if mayBeUsed || child.Value.Anchor != "" && nearest == "" {
			continue
		}
		warning := r.warn(child.Line, "the chart doesn't know the key %s", Key(at))
		if nearest != "" {
			warning.WithHint("did you mean %s?", Key(append(slices.Clip(path), nearest)))
		} else if elsewhere := r.known.root.find(child.Name, nil); elsewhere != nil {
			warning.WithHint("did you mean %s?", Key(elsewhere))
		}
	}
}

// find returns the shortest path that ends in key, for a key that was indented wrongly.
func (t *term) find(key string, path []string) []string {
	if t.keys[key] != nil {
		return append(path, key)
	}
	var shortest []string
	for _, name := range slices.Sorted(maps.Keys(t.keys)) {
		if found := t.keys[name].find(key, append(slices.Clip(path), name)); found != nil && (shortest == nil || len(found) < len(shortest)) {
			shortest = found
		}
	}
	return shortest
}

func isFreeFormName(key string) bool {
	return hasAnySuffix(key, "annotations", "labels", "selector", "resources", "securitycontext", "env")
}

func hasAnySuffix(key string, suffixes ...string) bool {
	key = strings.ToLower(key)
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(key, suffix) })
}

func (r *review) numbers(node *yaml.Node, path []string) {
	for child := range yamlfile.Children(node) {
		at := append(slices.Clip(path), child.Name)
		r.numbers(child.Value, at)
		text, isNumber := yamlfile.Number(child.Value)
		if !isNumber || slices.ContainsFunc(r.SecretPaths, func(secret []string) bool { return slices.Equal(secret, at) }) {
			continue
		}
		number, _ := strconv.ParseFloat(text, 64) // Helm keeps every number as a float
		typed, printed := child.Value.Value, fmt.Sprint(number)
		if typed != printed && isMeantAsText(child.Name, typed) {
			r.warn(child.Line, "%s is the number %s, which a template prints as %s", Key(at), typed, printed).WithHint("quote it: %q", typed)
		}
	}
}

// isMeantAsText tells a tag, a version or an id from an amount such as 0.50 or a file mode such as 0644.
func isMeantAsText(key, typed string) bool {
	whole, fraction, _ := strings.Cut(typed, ".")
	switch {
	case hasAnySuffix(key, "tag", "version", "revision", "sha", "commit"), strings.HasSuffix(key, "Id"), strings.HasSuffix(key, "ID"), key == "id":
		return true
	case fraction != "":
		return whole != "0" && len(fraction) == 2 && fraction[0] != '0' && fraction[1] == '0'
	}
	return len(whole) > 1 && whole[0] == '0' && whole[1] <= '9' && !hasAnySuffix(key, "mode", "umask")
}
