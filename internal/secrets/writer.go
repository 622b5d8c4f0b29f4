package secrets

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/getsops/sops/v3"
	"go.yaml.in/yaml/v3"
)

// writer writes each entry on its original line, so that later errors point into the encrypted file.
type writer struct {
	bytes.Buffer
	line int
	// afterDash says that the line so far opens a list item, where the next entry belongs.
	afterDash bool
}

func (w *writer) skipTo(line int) {
	for ; w.line < line; w.line++ {
		w.WriteByte('\n')
	}
}

func (w *writer) startLine(line, indent int) {
	if w.afterDash {
		w.afterDash = false
		return
	}
	if w.Len() > 0 {
		line = max(line, w.line+1)
	}
	w.skipTo(line)
	w.WriteString(strings.Repeat(" ", indent))
}

func (w *writer) yaml(e entry, indent int) {
	if len(e.children) == 0 {
		if indent == 0 {
			w.startLine(e.line, 0)
		} else if !w.afterDash {
			w.WriteByte(' ')
		}
		w.afterDash = false
		w.WriteString(yamlLiteral(e))
	}
	for _, child := range e.children {
		w.startLine(child.line, indent)
		switch {
		case child.key == nil:
			w.WriteString("- ")
			w.afterDash = true
		case child.key.Style&^yaml.TaggedStyle == 0:
			w.WriteString(child.key.Value + ":")
		default:
			w.WriteString(strconv.Quote(child.key.Value) + ":")
		}
		w.yaml(child, indent+2)
	}
}

// yamlLiteral spells a scalar or an empty collection on one line.
func yamlLiteral(e entry) string {
	switch v := e.value.(type) {
	case nil, sops.Comment:
		return map[yaml.Kind]string{yaml.MappingNode: "{}", yaml.SequenceNode: "[]", yaml.ScalarNode: "null"}[e.kind]
	case string:
		if !utf8.ValidString(v) {
			return "!!binary " + base64.StdEncoding.EncodeToString([]byte(v))
		}
		return strconv.Quote(v)
	case time.Time:
		return strconv.Quote(textOf(v))
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			return strings.NewReplacer("Inf", ".inf", "NaN", ".nan").Replace(textOf(v))
		}
	}
	return textOf(e.value)
}

func (w *writer) json(e entry) {
	brackets, isCollection := map[yaml.Kind]string{yaml.MappingNode: "{}", yaml.SequenceNode: "[]"}[e.kind]
	if !isCollection {
		w.jsonLiteral(e.value)
		return
	}
	w.WriteByte(brackets[0])
	for i, child := range e.children {
		if i > 0 {
			w.WriteByte(',')
		}
		w.skipTo(child.line)
		if child.key != nil {
			w.jsonLiteral(child.key.Value)
			w.WriteString(": ")
		}
		w.json(child)
	}
	w.WriteByte(brackets[1])
}

func (w *writer) jsonLiteral(value any) {
	encoded, _ := json.Marshal(value) // a scalar that came from JSON
	w.Write(encoded)
}
