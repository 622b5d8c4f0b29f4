// Package layout fits users' text into a bounded space: a record, a line or a terminal's table.
// Mask a text before it comes here, for a secret that has been cut is no longer recognised.
package layout

import (
	"cmp"
	"strings"
	"text/tabwriter"
	"unicode"
)

// Clip shortens text to at most limit bytes and a mark.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// Line makes text safe for one line of a terminal, at most width characters long.
func Line(text string, width int) string {
	runes := []rune(strings.Join(strings.FieldsFunc(text, unicode.IsControl), " "))
	if len(runes) > width {
		runes = append(runes[:width-1], '…')
	}
	return string(runes)
}

// Table aligns rows in columns. Each cell is a Line of at most width characters, or a dash if it is empty.
func Table(rows [][]string, width int) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(Line(cell, width), "-")
		}
		_, _ = table.Write([]byte(strings.Join(cells, "\t") + "\n")) // writes to memory
	}
	_ = table.Flush()
	return text.String()
}
