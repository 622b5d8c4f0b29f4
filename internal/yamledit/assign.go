package yamledit

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// entry is a value in a mapping or list of a document.
type entry struct {
	*document
	parent *yaml.Node
	at     int // of the value, in parent.Content; -1 if there is none
}

func (d *document) entry(path []string) entry {
	parent := d.find(path[:len(path)-1])
	return entry{document: d, parent: parent, at: child(parent, path[len(path)-1])}
}

func (e entry) value() *yaml.Node { return e.parent.Content[e.at] }
func (e entry) key() *yaml.Node   { return e.parent.Content[e.at-1] }

// assign makes one edit: it gives the path the value that it has in source.
func (d *document) assign(source *document, path []string) (*document, error) {
	if len(path) == 0 {
		if d.root != nil || source.root == nil {
			return nil, ErrEntangled
		}
		return d.splice(len(d.text), len(d.text), source.text)
	}
	to, from := d.entry(path), source.entry(path)
	switch {
	case to.parent == nil || to.parent.Kind == yaml.AliasNode || len(to.parent.Content) == 0:
		return nil, ErrEntangled
	case from.at < 0 && source.find(path) != nil:
		return nil, ErrEntangled
	case to.at >= 0 && from.at >= 0:
		return to.replace(from)
	case to.parent.Kind != yaml.MappingNode:
		return nil, ErrEntangled
	case to.at >= 0:
		return to.remove()
	case from.at >= 0:
		return to.insert(from)
	default:
		return d, nil
	}
}

func (e entry) replace(from entry) (*document, error) {
	old, value := e.value(), from.value()
	if isFlow(e.parent) || e.isInline() && from.isInline() || e.parent.Kind != yaml.MappingNode {
		return e.splice(e.body(old), e.end(old), e.inline(from, old))
	}
	if !e.canTakeLines(from) {
		return e.splice(e.end(e.key()), e.end(old), ": "+e.inline(from, old))
	}
	return e.splice(e.end(e.key()), e.lineEnd(e.end(old)), from.moved(from.end(from.key()), from.end(value), e.key().Column))
}

// insert puts the key after the one that precedes it in the source, else last.
func (e entry) insert(from entry) (*document, error) {
	after := entry{document: e.document, parent: e.parent, at: len(e.parent.Content) - 1}
	if from.at > 1 {
		if at := child(e.parent, from.parent.Content[from.at-3].Value); at >= 0 {
			after.at = at
		}
	}
	end := e.end(after.value())
	oneLine := e.flowScalar(from.key()) + ": " + e.inline(from, nil)
	if isFlow(e.parent) {
		if indent, startsLine := e.indent(after.key()); startsLine {
			return e.splice(end, end, ",\n"+indent+oneLine)
		}
		return e.splice(end, end, ", "+oneLine)
	}
	column, text := after.key().Column, oneLine
	if e.canTakeLines(from) {
		text = from.moved(from.start(from.key()), from.end(from.value()), column)
	}
	end = e.lineEnd(end)
	return e.splice(end, end, "\n"+strings.Repeat(" ", column-1)+text)
}

func (e entry) remove() (*document, error) {
	start, end := e.start(e.key()), e.end(e.value())
	indent, startsLine := e.indent(e.key())
	switch {
	case startsLine && !isFlow(e.parent):
		end = e.lineEnd(end)
		rest := strings.TrimPrefix(strings.TrimPrefix(e.text[end:], "\r"), "\n")
		start, end = start-len(indent), len(e.text)-len(rest)
	case e.at+1 < len(e.parent.Content):
		end = e.start(e.parent.Content[e.at+1])
	case e.at > 1:
		start = e.end(e.parent.Content[e.at-2])
	}
	return e.splice(start, end, "")
}

// isInline reports whether the value is written out on one line, and not in block style.
func (e entry) isInline() bool {
	value := e.value()
	if isEmpty(value) || len(value.Content) > 0 && !isFlow(value) {
		return false
	}
	return !strings.ContainsAny(e.text[e.start(value):e.end(value)], "\r\n")
}

// canTakeLines reports whether the source's own lines can be used, with their comments.
func (e entry) canTakeLines(from entry) bool {
	return from.parent.Kind == yaml.MappingNode && !isFlow(from.parent) && from.value().Kind != yaml.AliasNode
}

// moved is the entry's text from start to the end of end's line, moved so that its key is in the column.
func (e entry) moved(start, end, column int) string {
	lines := strings.Split(e.text[start:e.lineEnd(end)], "\n")
	for i := 1; i < len(lines); i++ {
		if text := strings.TrimLeft(lines[i], " "); strings.TrimSpace(text) != "" {
			depth := len(lines[i]) - len(text) + column - e.key().Column
			lines[i] = strings.Repeat(" ", max(depth, 0)) + text
		}
	}
	return strings.Join(lines, "\n")
}

// inline writes the source's value on one line. A string keeps the quotes of the one that it replaces.
func (e entry) inline(from entry, old *yaml.Node) string {
	value := resolve(from.value())
	switch {
	case old != nil && isQuoted(old) && isString(value):
		return quote(value.Value, old.Style)
	case value == from.value() && from.isInline() && !e.isJSON() && (!isFlow(e.parent) || isQuoted(value)):
		return from.text[from.body(value):from.end(value)]
	default:
		return e.flow(value)
	}
}

func (d *document) flow(node *yaml.Node) string {
	var parts []string
	switch node = resolve(node); node.Kind {
	case yaml.MappingNode:
		for at := 0; at < len(node.Content); at += 2 {
			parts = append(parts, d.flowScalar(node.Content[at])+": "+d.flow(node.Content[at+1]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case yaml.SequenceNode:
		for _, item := range node.Content {
			parts = append(parts, d.flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	default:
		return d.flowScalar(node)
	}
}

func (d *document) flowScalar(node *yaml.Node) string {
	switch {
	case isEmpty(node):
		return "null"
	case !isString(node):
		return node.Value
	case d.isJSON() || isQuoted(node) || !isPlainString(node.Value) || strings.ContainsAny(node.Value, ",[]{}?"):
		return quote(node.Value, yaml.DoubleQuotedStyle)
	default:
		return node.Value
	}
}
