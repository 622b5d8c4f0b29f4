package mask

import (
	"encoding/hex"
	"html"
	"sort"
	"strconv"
	"strings"
)

// view is a text with an encoding undone, and the way back to places in the original.
type view struct {
	text  string
	edits []edit
}

// edit says which bytes of the original became which bytes of the view.
type edit struct{ original, viewed span }

func (v view) isChanged() bool { return len(v.edits) > 0 }

// origins turns spans of the view, in place, into spans of the original that cover whole escapes.
func (v view) origins(spans []span) []span {
	for i, s := range spans {
		spans[i] = span{v.origin(s.start).start, v.origin(s.end - 1).end}
	}
	return spans
}

func (v view) origin(position int) span {
	i := sort.Search(len(v.edits), func(i int) bool { return v.edits[i].viewed.start > position }) - 1
	if i >= 0 {
		last := v.edits[i]
		if position < last.viewed.end {
			return last.original
		}
		position += last.original.end - last.viewed.end
	}
	return span{position, position + 1}
}

// escape is a way to write characters as sequences that begin with one of leads.
type escape struct {
	leads string
	// read returns the meaning and length of the sequence that text starts with; 0 if there is none.
	read func(text string) (meaning string, length int)
}

var escapes = []escape{
	{`\`, readBackslash},
	{"%", readPercent},
	{"%+", readQuery},
	{"'", readDoubledQuote},
	{"&", readEntity},
}

func (e escape) undo(text string) view {
	var plain strings.Builder
	var edits []edit
	done := 0
	for next := 0; ; {
		skip := strings.IndexAny(text[next:], e.leads)
		if skip < 0 {
			break
		}
		next += skip
		meaning, length := e.read(text[next:])
		if length == 0 {
			next++
			continue
		}
		plain.WriteString(text[done:next])
		edits = append(edits, edit{span{next, next + length}, span{plain.Len(), plain.Len() + len(meaning)}})
		plain.WriteString(meaning)
		next += length
		done = next
	}
	if edits == nil {
		return view{text: text}
	}
	plain.WriteString(text[done:])
	return view{plain.String(), edits}
}

const spaces = " \t\n\v\f\r"

// collapseSpace makes each run of white space one space, which undoes indenting and folding.
func collapseSpace(text string) view {
	return escape{spaces, func(text string) (string, int) {
		length := len(text) - len(strings.TrimLeft(text, spaces))
		if length == 1 && text[0] == ' ' {
			return "", 0
		}
		return " ", length
	}}.undo(text)
}

// otherEscapes are those of JSON and YAML that Go lacks.
var otherEscapes = map[byte]string{
	'/': "/", '\'': "'", ' ': " ", '0': "\x00", 'e': "\x1b", 'N': "\u0085", '_': "\u00a0", 'L': "\u2028", 'P': "\u2029",
}

// readBackslash reads the escapes of Go, JSON and double-quoted YAML.
func readBackslash(text string) (string, int) {
	switch {
	case len(text) < 2:
		return "", 0
	case text[1] == '\n': // a folded line of YAML
		return "", len(text) - len(strings.TrimLeft(text[1:], spaces))
	case otherEscapes[text[1]] != "":
		return otherEscapes[text[1]], 2
	}
	r, multibyte, rest, err := strconv.UnquoteChar(text, '"')
	switch {
	case err != nil:
		return "", 0
	case multibyte:
		return string(r), len(text) - len(rest)
	}
	return string([]byte{byte(r)}), len(text) - len(rest)
}

func readPercent(text string) (string, int) {
	if decoded, _ := hex.DecodeString(text[1:min(3, len(text))]); len(decoded) == 1 {
		return string(decoded), 3
	}
	return "", 0
}

func readQuery(text string) (string, int) {
	if text[0] == '+' {
		return " ", 1
	}
	return readPercent(text)
}

// readDoubledQuote reads the escape of single-quoted YAML and of SQL.
func readDoubledQuote(text string) (string, int) {
	if strings.HasPrefix(text, "''") {
		return "'", 2
	}
	return "", 0
}

func readEntity(text string) (string, int) {
	const longest = len("&#x0022;")
	entity := text[:strings.IndexByte(text[:min(longest, len(text))], ';')+1]
	if meaning := html.UnescapeString(entity); meaning != entity {
		return meaning, len(entity)
	}
	return "", 0
}
