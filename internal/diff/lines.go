package diff

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	linediff "github.com/go-git/go-git/v5/utils/diff"
	"github.com/sergi/go-diff/diffmatchpatch"
	"sigs.k8s.io/yaml"
)

// contextLines is how many unchanged lines stand beside a change in a text.
const contextLines = 2

// Line is a line of a printed diff. Its text has no control characters.
type Line struct {
	Sign byte // '+', '-' or ' '
	Text string
}

// Title names the object and says what happens to it.
func (o Object) Title() string {
	title := o.String()
	if o.Hook {
		title += " (hook)"
	}
	title += " " + string(o.Action)
	if o.Detail != "" {
		title += ": " + o.Detail
	}
	return printable(title)
}

// Lines lays out the object's fields.
func (o Object) Lines() []Line {
	var lines []Line
	for _, field := range o.Fields {
		lines = append(lines, field.lines()...)
	}
	for i := range lines {
		lines[i].Text = printable(lines[i].Text)
	}
	return lines
}

func (f Field) lines() []Line {
	before, after := format(f.Before), format(f.After)
	isBlock := strings.Contains(before+after, "\n")
	if f.Action == Changed && before == after && isBlock {
		return []Line{{'-', f.Path + ": (a text with a secret)"}, {'+', f.Path + ": (the secret in it changed)"}}
	} else if f.Action == Changed && before == after {
		after += " (changed)"
	}
	if isBlock {
		sign := map[Action]byte{Added: '+', Removed: '-', Changed: ' '}[f.Action]
		return append([]Line{{sign, f.Path + ":"}}, compareLines(before, after)...)
	}
	var lines []Line
	if f.Action != Added {
		lines = append(lines, Line{'-', f.Path + ": " + before})
	}
	if f.Action != Removed {
		lines = append(lines, Line{'+', f.Path + ": " + after})
	}
	return lines
}

// format writes a value on one line, or as a block of lines.
func format(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		// Quotes tell a string from the number or boolean that it spells.
		if !strings.Contains(v, "\n") && (v == "" || v != strings.TrimSpace(v) || json.Valid([]byte(v)) && v[0] != '{' && v[0] != '[') {
			return strconv.Quote(v)
		}
		return v
	case map[string]any, []any:
		encoded, _ := yaml.Marshal(v) // it was decoded from JSON
		if text := string(encoded); text != "{}\n" && text != "[]\n" {
			return text
		}
		return string(encoded[:2])
	default:
		return fmt.Sprint(v)
	}
}

func compareLines(before, after string) []Line {
	var lines []Line
	parts := linediff.DoWithTimeout(before, after, time.Second)
	for i, part := range parts {
		texts := strings.Split(strings.TrimSuffix(part.Text, "\n"), "\n")
		sign := map[diffmatchpatch.Operation]byte{diffmatchpatch.DiffInsert: '+', diffmatchpatch.DiffDelete: '-', diffmatchpatch.DiffEqual: ' '}[part.Type]
		if sign == ' ' {
			texts = shorten(texts, i > 0, i < len(parts)-1)
		}
		for _, text := range texts {
			lines = append(lines, Line{sign, "  " + text})
		}
	}
	return lines
}

// shorten keeps, of unchanged lines, those next to a change above or below.
func shorten(texts []string, above, below bool) []string {
	top, bottom := 0, len(texts)
	if above {
		top = contextLines
	}
	if below {
		bottom -= contextLines
	}
	if bottom-top <= 1 {
		return texts
	}
	return append(append(texts[:top:top], "…"), texts[bottom:]...)
}

// printable spells out what a terminal would act on, or a reader wouldn't see.
func printable(text string) string {
	var spelled strings.Builder
	for _, r := range text {
		if r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			spelled.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			spelled.WriteRune(r)
		}
	}
	return spelled.String()
}
