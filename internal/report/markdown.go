package report

import (
	"kedge/internal/drift"
	"kedge/internal/layout"
	"kedge/internal/markdown"
)

func markdownReport(r *Report) string {
	text := "# " + markdown.Text(r.Title()) + "\n\n" + r.Summary() + ".\n"
	for _, part := range r.sections() {
		if part.total > 0 {
			text += "\n## " + part.heading() + "\n\n" + markdownFindings(part.findings)
		}
	}
	if len(r.Suspended) == 0 {
		return text
	}
	var rows [][]string
	for _, s := range r.Suspended {
		until := "resumed"
		if !s.Until.IsZero() {
			until = stamp(s.Until)
		}
		rows = append(rows, []string{markdown.Text(s.Target(r.Environment)), markdown.Text(s.By), stamp(s.Since), until, markdown.Text(s.Reason)})
	}
	return text + "\n## Suspended\n\n" + markdown.Table([]string{"Target", "By", "Since", "Until", "Reason"}, rows)
}

func markdownFindings(findings []drift.Finding) string {
	var rows [][]string
	for _, f := range findings {
		rows = append(rows, []string{
			markdown.Text(target(f)), markdown.Text(f.Object.String()), markdown.Cell(f.Field), change(f),
			markdown.Cell(layout.Line(f.Stored, textWidth)), markdown.Cell(layout.Line(f.Live, textWidth)),
			markdown.Text(writer(f)), when(f), markdown.Text(outcome(f)),
		})
	}
	return markdown.Table([]string{"Release", "Object", "Field", "Change", "Stored", "Live", "Writer", "When", "Action"}, rows)
}
