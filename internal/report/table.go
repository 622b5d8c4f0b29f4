package report

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"kedge/internal/drift"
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
		text += Line(s.Target(r.Environment)+": "+s.String(), textWidth) + "\n"
	}
	return text
}

func tableFindings(findings []drift.Finding) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "RELEASE\tOBJECT\tFIELD\tCHANGE\tSTORED\tLIVE\tWRITER\tWHEN\tACTION") // writes to memory
	for _, f := range findings {
		cells := []string{target(f), f.Object.String(), f.Field, change(f), Line(f.Stored, valueWidth), Line(f.Live, valueWidth), writer(f), when(f), outcome(f)}
		for i, cell := range cells {
			cells[i] = cmp.Or(Line(cell, textWidth), "-")
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush()
	return text.String()
}
