package values

import (
	"bytes"
	"slices"

	"kedge/internal/failure"
	"kedge/internal/yamlfile"
)

// Locate returns the file and line that set the value at path. If none did, it
// gives the nearest parent that a layer has, or else no file.
func Locate(layers []*Layer, path []string) (file string, line int) {
	for ; len(path) > 0; path = path[:len(path)-1] {
		for _, layer := range slices.Backward(layers) {
			if _, has := At(layer.Values, path); has {
				return layer.File, layer.source().line(path)
			}
		}
	}
	return "", 0
}

// source is a layer with its syntax tree, which is too large to keep with the layer.
type source struct {
	*Layer
	tree *yamlfile.File
}

func (l *Layer) source() source {
	tree, err := yamlfile.Parse(failure.Values, l.File, l.text)
	if err != nil { // a chart's own file may have faults that Helm overlooks
		tree = &yamlfile.File{}
	}
	return source{l, tree}
}

func (s source) line(path []string) int {
	if len(path) < len(s.prefix) {
		return 0
	}
	return s.written(s.tree.Line(path[len(s.prefix):]...))
}

// written turns a line of the layer's text into one of its file.
func (l *Layer) written(line int) int {
	if l.template == nil || line == 0 {
		return line
	}
	return templateLine(l.template, l.text, line)
}

// templateLine finds the line of a template that printed a line of its
// expansion, by the key that both start with. It returns 0 if that is unclear.
func templateLine(template, expansion []byte, line int) int {
	printed := slices.Collect(bytes.Lines(expansion))
	if line > len(printed) {
		return 0
	}
	key := keyOf(printed[line-1])
	withKey := func(lines [][]byte) (numbers []int) {
		for i, text := range lines {
			if bytes.Equal(keyOf(text), key) {
				numbers = append(numbers, i+1)
			}
		}
		return numbers
	}
	switch before, after := withKey(slices.Collect(bytes.Lines(template))), withKey(printed); len(before) {
	case len(after):
		return before[slices.Index(after, line)]
	case 1:
		return before[0]
	}
	return 0
}

func keyOf(line []byte) []byte {
	key, _, _ := bytes.Cut(line, []byte(":"))
	return bytes.TrimRight(key, "\r\n")
}

// FirstLine returns the line of the layer's first key, or 0.
func (l *Layer) FirstLine() int {
	if documents := l.source().tree.Documents; len(documents) > 0 {
		return l.written(documents[0].Line)
	}
	return 0
}
