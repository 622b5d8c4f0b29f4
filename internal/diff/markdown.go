package diff

import (
	"fmt"
	"strings"

	"kedge/internal/layout"
	"kedge/internal/markdown"
)

// Sizes in bytes. GitHub refuses a comment of more than 65,536 characters.
const (
	maxComment   = 60_000
	maxRiskList  = 20_000
	maxRelease   = 20_000
	maxLine      = 500
	maxOpenLines = 40 // a longer diff starts folded
)

// Markdown lays out the report as a comment on a pull request, cut to the size of one.
func (r *Report) Markdown() string {
	out := "### kedge diff\n\n" + r.summary()
	if r.Base != "" {
		out += " Compared with " + markdown.Code(r.Base[:12]) + "."
	}
	out += "\n"
	if len(r.Risks) > 0 {
		out += "\n#### Risks\n\n" + fit(r.Risks, maxRiskList, "\n…and %d more risks.\n", func(risk Risk) string {
			return fmt.Sprintf("- **%s** %s: %s\n", risk.Kind, markdown.Code(risk.Target), markdown.Text(risk.Message))
		})
	}
	var failed, others []*Release
	for _, release := range r.Releases {
		if release.Action == Failed {
			failed = append(failed, release)
		} else {
			others = append(others, release)
		}
	}
	return out + fit(append(failed, others...), maxComment-len(out), "\n…and %d more releases. Run `kedge diff` to see them.\n", (*Release).markdown)
}

func (r *Release) markdown() string {
	out := fmt.Sprintf("\n#### %s %s\n\n", markdown.Code(r.Target()), r.Action)
	if r.Action == Failed {
		return out + markdown.Fence("text", layout.Clip(r.Error, maxRelease/4))
	}
	if remarks := r.remarks(); len(remarks) > 0 {
		out += fit(remarks, maxRelease/4, "- …and %d more\n", func(remark string) string { return "- " + markdown.Text(layout.Clip(remark, 4*maxLine)) + "\n" }) + "\n"
	}
	if len(r.Objects) == 0 {
		return out
	}
	var lines []string
	for _, object := range r.Objects {
		lines = append(lines, "@@ "+object.Title()+" @@")
		for _, line := range object.Lines() {
			lines = append(lines, string(line.Sign)+" "+line.Text)
		}
	}
	block := markdown.Fence("diff", fit(lines, maxRelease, "  …and %d more lines\n", func(line string) string { return layout.Clip(line, maxLine) + "\n" }))
	if len(lines) <= maxOpenLines {
		return out + block
	}
	return out + fmt.Sprintf("<details><summary>%d lines</summary>\n\n%s\n</details>\n", len(lines), block)
}

// fit joins as many items as fit into size, and counts the rest with the format more.
func fit[T any](items []T, size int, more string, format func(T) string) string {
	var out strings.Builder
	for i, item := range items {
		text := format(item)
		if out.Len()+len(text) > size {
			return out.String() + fmt.Sprintf(more, len(items)-i)
		}
		out.WriteString(text)
	}
	return out.String()
}
