package report

import (
	"kedge/internal/drift"
	"kedge/internal/layout"
)

const (
	valueWidth = 60
	textWidth  = 400
)

func tableReport(r *Report) string {
	text := r.Title() + "\n" + r.Summary() + "\n"
	for _, part := range r.sections() {
		if part.total > 0 {
			text += "\n" + part.heading() + "\n" + tableFindings(part.findings)
		}
	}
	if len(r.Suspended) > 0 {
		text += "\nSuspended\n"
	}
	for _, s := range r.Suspended {
		text += layout.Line(s.Target(r.Environment)+": "+s.String(), textWidth) + "\n"
	}
	return text
}

func tableFindings(findings []drift.Finding) string {
	rows := [][]string{{"RELEASE", "OBJECT", "FIELD", "CHANGE", "STORED", "LIVE", "WRITER", "WHEN", "ACTION"}}
	for _, f := range findings {
		rows = append(rows, []string{
			target(f), f.Object.String(), f.Field, change(f),
			layout.Line(f.Stored, valueWidth), layout.Line(f.Live, valueWidth), writer(f), when(f), outcome(f),
		})
	}
	return layout.Table(rows, textWidth)
}
