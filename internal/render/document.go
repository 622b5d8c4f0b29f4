package render

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"kedge/internal/manifest"
	"kedge/internal/yamlfile"
)

// document is one YAML document of a release, parsed once.
type document struct {
	source  string // the template or file
	text    string
	objects []manifest.Object // none for comments, several for a List
}

// newDocument parses text just as it will be stored, since a final line break can be part of a value.
func newDocument(source, text string) (document, error) {
	objects, err := manifest.Parse(text + "\n")
	for i := range objects {
		objects[i].Source = source
	}
	return document{source: source, text: text, objects: objects}, err
}

// splitDocuments yields each document with the line that it starts on. Like
// Helm, and unlike YAML, it splits at any line that starts with three dashes.
func splitDocuments(stream string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		line := 1
		skip := func(text, rest string) string {
			line += strings.Count(text[:len(text)-len(rest)], "\n")
			return rest
		}
		rest := strings.TrimPrefix(skip(stream, strings.TrimLeftFunc(stream, unicode.IsSpace)), "---")
		for rest != "" {
			text, after, found := strings.Cut(rest, "\n---")
			if found {
				text = rest[:len(text)+1]
			}
			if text = skip(text, strings.TrimLeftFunc(text, unicode.IsSpace)); text != "" && !yield(line, text) {
				return
			}
			skip(text, "")
			rest = after
		}
	}
}

// parseFile reads a file that is no template, so that an error has its true line.
func parseFile(name, text string, o origins) ([]document, error) {
	return parseStream(name, text, func(line int, cause string) error { return o.at(name, line, cause) })
}

// parseRendered reads what templates wrote, in the order of their names.
func parseRendered(files map[string]string, o origins) ([]document, error) {
	names := slices.Sorted(maps.Keys(files))
	documents, errs := make([][]document, len(names)), make([]error, len(names))
	var next atomic.Int64
	parse := func() {
		for i := int(next.Add(1)) - 1; i < len(names); i = int(next.Add(1)) - 1 {
			documents[i], errs[i] = parseStream(names[i], files[names[i]], func(line int, cause string) error {
				return o.at(names[i], 0, fmt.Sprintf("invalid YAML or object at line %d of the template's output: %s", line, cause))
			})
		}
	}
	// A second goroutine pays only for a large chart.
	const manyTemplates = 40
	var helper sync.WaitGroup
	if len(names) > manyTemplates {
		helper.Go(parse)
	}
	parse()
	helper.Wait()
	return slices.Concat(documents...), errors.Join(errs...)
}

func parseStream(name, stream string, fail func(line int, cause string) error) ([]document, error) {
	var documents []document
	for start, text := range splitDocuments(stream) {
		d, err := newDocument(name, text)
		if err != nil {
			line, cause := yamlfile.Fault(err)
			return nil, fail(start+max(line, 1)-1, cause)
		}
		documents = append(documents, d)
	}
	return documents, nil
}
