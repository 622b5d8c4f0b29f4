package yamlfile

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// Text copied from a web page often has these, and they look like spaces.
const (
	noBreakSpace     = "\u00a0"
	noBreakSpaceHint = "replace the no-break space (U+00A0) near here with an ordinary one"
)

var parserError = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)yaml: (?:line (\d+): )?(.*)`) })

// Fault splits an error of any YAML library into its line, or 0, and its cause,
// without the pieces of content that some errors quote.
func Fault(err error) (line int, cause string) {
	cause = err.Error()
	if match := parserError().FindStringSubmatch(cause); match != nil {
		line, _ = strconv.Atoi(match[1])
		cause = match[2]
	}
	for _, quoting := range []string{"unknown anchor", "invalid map key", "unsupported map key", "cannot decode"} {
		if strings.Contains(cause, quoting) {
			return line, quoting + "; a value may need quotes"
		}
	}
	return line, cause
}

// conflictMarker returns the line of the first marker that Git left, or 0.
func conflictMarker(text []byte) int {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if len(line) < 7 {
			continue
		}
		switch string(line[:7]) {
		case "<<<<<<<", "|||||||", "=======", ">>>>>>>":
			if len(line) == 7 || line[7] == ' ' || line[7] == '\r' || line[7] == '\n' {
				return number
			}
		}
	}
	return 0
}

// syntaxError describes why the text doesn't parse. The parser names the line
// where the enclosing block starts, or none, so the faulty line is found as the
// end of the shortest beginning of the text that fails in the same way.
func (f *File) syntaxError() error {
	lines := slices.Collect(bytes.Lines(f.Text))
	if index := slices.IndexFunc(lines, func(line []byte) bool { return !utf8.Valid(line) }); index >= 0 {
		return f.Errorf(index+1, "the text is not UTF-8").WithHint("save the file as UTF-8")
	}
	problemWithin := func(count int) string {
		// The parser takes a block that starts on the first line for one without a position.
		if _, err := documents(append([]byte("\n"), bytes.Join(lines[:count], nil)...)); err != nil {
			return err.Error()
		}
		return ""
	}
	problem := problemWithin(len(lines))
	index := sort.Search(len(lines)-1, func(i int) bool { return problemWithin(i+1) == problem })
	line := lines[index]
	_, problem = Fault(errors.New(problem))

	indent := line[:len(line)-len(bytes.TrimLeft(line, " \t-"))]
	switch {
	case bytes.ContainsRune(indent, '\t') && !bytes.HasPrefix(bytes.TrimSpace(f.Text), []byte("{")): // JSON may have tabs
		return f.Errorf(index+1, "a tab is used for indentation").WithHint("YAML indents with spaces only")
	case strings.HasPrefix(problem, "unknown anchor"):
		return f.Errorf(index+1, "invalid YAML: an alias names an unknown anchor").
			WithHint("define the anchor above it, or quote a value that starts with *")
	}
	hint := syntaxHint(problem, line)
	if bytes.Contains(bytes.Join(lines[max(0, index-1):index+1], nil), []byte(noBreakSpace)) {
		hint = noBreakSpaceHint
	}
	return f.Errorf(index+1, "invalid YAML: %s", problem).WithHint("%s", hint)
}

func syntaxHint(problem string, line []byte) string {
	switch {
	case bytes.Contains(line, []byte("{{")):
		return "quote a value that holds {{ }}; only a layer named *.yaml.gotmpl is a template"
	case strings.Contains(problem, "mapping values are not allowed"):
		return `check the indentation, and quote a value that contains ": "`
	case strings.Contains(problem, "expected ':'"):
		return `write "key: value", with a space after the colon`
	case strings.Contains(problem, "expected ','"), strings.Contains(problem, "node content"):
		return "look for a missing comma or closing bracket"
	case strings.Contains(problem, "end of stream"), strings.Contains(problem, "document indicator"):
		return "close the quote"
	case strings.Contains(problem, "escape"), strings.Contains(problem, "hexdecimal"):
		return "use single quotes around text with backslashes"
	case strings.Contains(problem, "control characters"):
		return "remove the invisible character, and save the file as UTF-8"
	case strings.Contains(problem, "cannot start any token"), strings.Contains(problem, "alphabetic or numeric"):
		return "quote a value that starts with a special character"
	}
	return "check the indentation and the quotes on this line and the one above"
}
