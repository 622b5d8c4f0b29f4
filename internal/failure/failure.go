// Package failure is the one error type that kedge shows to users: what went
// wrong, at which stage, in which file and line, and the likely fix.
package failure

import (
	"errors"
	"fmt"
	"strings"
)

// Stage says where on the way from Git to a ready release a failure happened.
type Stage string

// The stages, in the order in which a release passes them.
const (
	Config    Stage = "config"    // release.yaml, environment.yaml or the folder's layout
	Source    Stage = "source"    // fetching or loading the chart or manifests
	Values    Stage = "values"    // parsing, decrypting or validating values
	Template  Stage = "template"  // rendering and patching
	Ownership Stage = "ownership" // the single-writer rule
	Hook      Stage = "hook"
	API       Stage = "api" // a request to the API server
	Readiness Stage = "readiness"
)

// Error is a failure with what a user needs to mend it. Only Err is required.
type Error struct {
	Stage Stage
	File  string // relative to the repository's root
	Line  int
	Err   error
	Hint  string
	// Temporary marks a failure that may pass without a commit, so that it is retried.
	Temporary bool
}

// New formats an error as fmt.Errorf does.
func New(stage Stage, format string, args ...any) *Error {
	return &Error{Stage: stage, Err: fmt.Errorf(format, args...)}
}

// At sets the file and the line; a line of 0 means the whole file.
func (e *Error) At(file string, line int) *Error {
	e.File, e.Line = file, line
	return e
}

// WithHint sets the likely fix.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// Retry marks the failure as temporary.
func (e *Error) Retry() *Error {
	e.Temporary = true
	return e
}

// Error gives the position and the cause, without the hint.
func (e *Error) Error() string {
	switch {
	case e.File == "":
		return e.Err.Error()
	case e.Line == 0:
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	default:
		return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
	}
}

func (e *Error) Unwrap() error { return e.Err }

// All returns each failure in err, which may come from errors.Join. An error
// that wraps a failure keeps its own text and takes the stage and hint of that.
func All(err error) []*Error {
	switch e := err.(type) { //nolint:errorlint // each level of wrapping is looked at in turn
	case nil:
		return nil
	case *Error:
		return []*Error{e}
	case interface{ Unwrap() []error }:
		if !isJoin(err, e.Unwrap()) {
			break
		}
		var all []*Error
		for _, part := range e.Unwrap() {
			all = append(all, All(part)...)
		}
		return all
	}
	if inner, ok := errors.AsType[*Error](err); ok {
		return []*Error{{Stage: inner.Stage, Err: err, Hint: inner.Hint, Temporary: inner.Temporary}}
	}
	return []*Error{{Err: err}}
}

// isJoin tells errors.Join from fmt.Errorf with several %w, whose own text must stay.
func isJoin(err error, parts []error) bool {
	return len(parts) > 0 && errors.Join(parts...).Error() == err.Error()
}

// IsTemporary reports whether every failure in err may pass without a commit.
func IsTemporary(err error) bool {
	for _, e := range All(err) {
		if !e.Temporary {
			return false
		}
	}
	return err != nil
}

// Describe prints err for a terminal: one failure a line, each with the prefix
// (a target such as prod/web, or nothing) and its hint below it.
func Describe(prefix string, err error) string {
	if prefix != "" {
		prefix += ": "
	}
	var lines []string
	for _, e := range All(err) {
		lines = append(lines, prefix+e.Error())
		if e.Hint != "" {
			lines = append(lines, "  hint: "+e.Hint)
		}
	}
	return strings.Join(lines, "\n")
}
