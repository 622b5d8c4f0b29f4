package check

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"kedge/internal/failure"
)

// Text prints the problems for a terminal, and a summary.
func (r *Report) Text() string {
	var text strings.Builder
	for _, p := range r.Problems {
		text.WriteString(string(p.Severity) + ": ")
		text.WriteString(failure.Describe(p.target(), &failure.Error{File: p.File, Line: p.Line, Err: errors.New(p.Message), Hint: p.Hint}) + "\n")
	}
	return text.String() + r.summary()
}

// Annotations prints the problems as GitHub Actions' workflow commands, and a
// summary. mask is applied before escaping, which would disguise a secret.
func (r *Report) Annotations(mask func(string) string) string {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	var text strings.Builder
	for _, p := range r.Problems {
		var properties []string
		if p.File != "" {
			properties = append(properties, "file="+property.Replace(p.File))
		}
		if p.File != "" && p.Line > 0 {
			properties = append(properties, fmt.Sprintf("line=%d", p.Line))
		}
		properties = append(properties, "title="+property.Replace(strings.TrimSpace("kedge "+p.target())))
		command, message := string(p.Severity), p.Message
		if p.Severity == Note {
			command = "notice"
		}
		if p.Hint != "" {
			message += "\nhint: " + p.Hint
		}
		fmt.Fprintf(&text, "::%s %s::%s\n", command, strings.Join(properties, ","), data.Replace(mask(message)))
	}
	return text.String() + r.summary()
}

func (p Problem) target() string {
	target := path.Join(p.Environment, p.Release)
	if len(p.Clusters) > 0 {
		target += " (" + strings.Join(p.Clusters, ", ") + ")"
	}
	return target
}

func (r *Report) summary() string {
	verdict := "ok"
	var counts []string
	if r.Errors > 0 {
		counts = append(counts, counted(r.Errors, "error"))
	}
	if r.Warnings > 0 {
		counts = append(counts, counted(r.Warnings, "warning"))
	}
	if len(counts) > 0 {
		verdict = strings.Join(counts, ", ")
	}
	return fmt.Sprintf("checked %s in %s: %s\n", counted(r.Releases, "release"), counted(r.Environments, "environment"), verdict)
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
