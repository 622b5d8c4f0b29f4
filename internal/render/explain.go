package render

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"kedge/internal/failure"
)

// Helm hands on template errors as text only. These are its forms and those of text/template.
const (
	// One call in a chain of includes: the template, its line and the expression.
	callPattern = `(?m)(?:^|template: )([^\n:"]+):(\d+):\d+[:\s]+executing "[^"\n]*" at <(.*?)>:\s*`
	// A syntax error, or the message of required or fail: the template, its line and the cause.
	plainPattern = `(?s)^(?:(?:parse|execution) error at \(|template: )([^\n:]+):(\d+)(?::\d+)?\)?: (.*)`
	// The name that Helm gives to text run by tpl.
	inlineTemplate = "gotpl"
)

// origins gives a template's path in the repository, or nothing if it is in a packed chart.
type origins func(template string) string

// at places a failure in the repository's file if there is one, else in its text.
func (o origins) at(template string, line int, message string) *failure.Error {
	if file := o(template); file != "" {
		return &failure.Error{Stage: failure.Template, File: file, Line: line, Err: errors.New(message)}
	}
	if line > 0 {
		template += ":" + strconv.Itoa(line)
	}
	return failure.New(failure.Template, "%s: %s", template, message)
}

// explain cuts a template error down to the innermost file, its line and the cause.
func explain(err error, o origins) *failure.Error {
	text := err.Error()
	type call struct {
		template string
		line     int
	}
	var calls []call
	cause := ""
	for _, match := range regexp.MustCompile(callPattern).FindAllStringSubmatchIndex(text, -1) {
		if template := text[match[2]:match[3]]; template != inlineTemplate {
			line, _ := strconv.Atoi(text[match[4]:match[5]])
			calls = append(calls, call{template, line})
		}
		cause = fmt.Sprintf("at <%s>: %s", text[match[6]:match[7]], text[match[1]:])
	}
	if len(calls) == 0 {
		match := regexp.MustCompile(plainPattern).FindStringSubmatch(text)
		if match == nil {
			return failure.New(failure.Template, "%s", text)
		}
		line, _ := strconv.Atoi(match[2])
		return o.at(match[1], line, strings.TrimSpace(match[3]))
	}
	outer, inner := calls[0], calls[len(calls)-1]
	cause = withoutFragments(strings.TrimSpace(cause))
	if outer != inner {
		cause += fmt.Sprintf(" (included from %s:%d)", cmp.Or(o(outer.template), outer.template), outer.line)
	}
	return o.at(inner.template, inner.line, cause)
}

// withoutFragments drops the piece of a value that tpl's parser quotes. Masking
// knows whole secrets, so it would miss a piece.
func withoutFragments(cause string) string {
	before, reason, found := strings.Cut(cause, "template: "+inlineTemplate+":")
	if !found {
		return cause
	}
	return before + "line " + regexp.MustCompile(`".*"|'.*'|<.*>|U\+\w+`).ReplaceAllString(reason, "…")
}
