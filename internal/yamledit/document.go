package yamledit

import (
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const byteOrderMark = "\uFEFF"

// document joins a file's text with its nodes. The parser tells where a node
// starts; where it ends is worked out here.
type document struct {
	text   string // without the byte-order mark
	marked bool
	root   *yaml.Node // nil if the file holds no value
	lines  []int      // the offset of each line
}

func parse(data []byte) (*document, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("the file is not UTF-8")
	}
	d := &document{lines: []int{0}}
	d.text, d.marked = strings.CutPrefix(string(data), byteOrderMark)
	for at, r := range d.text {
		if r == '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' || r == '\r' && !strings.HasPrefix(d.text[at:], "\r\n") {
			d.lines = append(d.lines, at+utf8.RuneLen(r))
		}
	}
	for decoder := yaml.NewDecoder(strings.NewReader(d.text)); ; {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return d, nil
		} else if err != nil {
			return nil, err
		}
		// Decoding refuses duplicate keys and aliases that multiply without end.
		var value any
		if err := node.Decode(&value); err != nil {
			return nil, err
		}
		if value != nil && d.root != nil {
			return nil, errors.New("the file holds several documents")
		} else if value != nil {
			d.root = node.Content[0]
		}
	}
}

func (d *document) bytes() []byte {
	if d.marked {
		return []byte(byteOrderMark + d.text)
	}
	return []byte(d.text)
}

func (d *document) isJSON() bool { return json.Valid([]byte(d.text)) }

// splice replaces the text from start to end, in the file's own line endings.
func (d *document) splice(start, end int, text string) (*document, error) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if strings.Contains(d.text, "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	edited, err := parse([]byte(d.text[:start] + text + d.text[end:]))
	if err != nil {
		return nil, ErrEntangled
	}
	edited.marked = d.marked
	return edited, nil
}

// find follows keys, and decimal indexes into lists. It returns nil for a path that leads nowhere.
func (d *document) find(path []string) *yaml.Node {
	node := d.root
	for _, step := range path {
		node = resolve(node)
		at := child(node, step)
		if at < 0 {
			return nil
		}
		node = node.Content[at]
	}
	return node
}

// child returns the index in Content of the value that step names, or -1.
func child(parent *yaml.Node, step string) int {
	switch {
	case parent == nil:
	case parent.Kind == yaml.MappingNode:
		for at := 0; at < len(parent.Content); at += 2 {
			if parent.Content[at].Value == step {
				return at + 1
			}
		}
	case parent.Kind == yaml.SequenceNode:
		if at, err := strconv.Atoi(step); err == nil && at < len(parent.Content) {
			return at
		}
	}
	return -1
}

// start is the offset of the node, or of its anchor or tag.
func (d *document) start(node *yaml.Node) int {
	at := d.lines[min(node.Line, len(d.lines))-1]
	for range node.Column - 1 {
		_, size := utf8.DecodeRuneInString(d.text[at:])
		at += size
	}
	return at
}

// body is the offset of the node's own text, after any anchor and tag.
func (d *document) body(node *yaml.Node) int {
	at := d.start(node)
	for at < len(d.text) && (d.text[at] == '&' || d.text[at] == '!') {
		at = d.skipUntil(at, unicode.IsSpace)
		if !isEmpty(node) {
			at = d.skipBlanks(at)
		}
	}
	return at
}

// end is the offset after the node's last character.
func (d *document) end(node *yaml.Node) int {
	at := d.body(node)
	switch {
	case node.Kind == yaml.AliasNode:
		return at + len("*") + len(node.Value)
	case node.Kind == yaml.ScalarNode:
		return d.scalarEnd(node, at)
	case !isFlow(node):
		return d.end(node.Content[len(node.Content)-1])
	case len(node.Content) == 0:
		at++
	default:
		at = d.end(node.Content[len(node.Content)-1])
	}
	if at = d.skipBlanks(at); strings.HasPrefix(d.text[at:], ",") {
		at = d.skipBlanks(at + 1)
	}
	return min(at+1, len(d.text))
}

func (d *document) scalarEnd(node *yaml.Node, at int) int {
	if isQuoted(node) {
		mark := d.text[at]
		for at++; at < len(d.text); at++ {
			if mark == '"' && d.text[at] == '\\' || mark == '\'' && strings.HasPrefix(d.text[at:], "''") {
				at++
			} else if d.text[at] == mark {
				return at + 1
			}
		}
		return len(d.text)
	}
	if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		at = d.lineEnd(at)
	}
	// Without quotes there are no escapes: the value's words stand in the text as they are.
	for word := range strings.FieldsSeq(node.Value) {
		at += max(strings.Index(d.text[at:], word), 0) + len(word)
	}
	return min(at, len(d.text))
}

// skipBlanks passes white space and comments.
func (d *document) skipBlanks(at int) int {
	for {
		at = d.skipUntil(at, func(r rune) bool { return !unicode.IsSpace(r) })
		if !strings.HasPrefix(d.text[at:], "#") {
			return at
		}
		at = d.lineEnd(at)
	}
}

func (d *document) skipUntil(at int, stop func(rune) bool) int {
	if found := strings.IndexFunc(d.text[at:], stop); found >= 0 {
		return at + found
	}
	return len(d.text)
}

// lineEnd is the offset of the line break that follows at.
func (d *document) lineEnd(at int) int {
	return d.skipUntil(at, func(r rune) bool { return r == '\n' || r == '\r' })
}

// indent is what precedes the node on its line, and whether that is only white space.
func (d *document) indent(node *yaml.Node) (indent string, blank bool) {
	indent = d.text[d.lines[node.Line-1]:d.start(node)]
	return indent, strings.TrimSpace(indent) == ""
}
