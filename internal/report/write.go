package report

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"

	"kedge/internal/atomicfile"
	"kedge/internal/drift"
)

// The formats in which reports and findings are printed.
const (
	Table    = "table"
	JSON     = "json"
	Markdown = "markdown"
)

// Write prints a report.
func Write(w io.Writer, format string, r *Report) error {
	switch format {
	case JSON:
		return writeJSON(w, r)
	case Markdown:
		return writeText(w, markdownReport(r))
	default:
		return writeText(w, tableReport(r))
	}
}

// WriteFindings prints findings; as JSON they are an array.
func WriteFindings(w io.Writer, format string, findings []drift.Finding) error {
	switch {
	case format == JSON:
		return writeJSON(w, append([]drift.Finding{}, findings...))
	case len(findings) == 0:
		return writeText(w, "No drift.\n")
	case format == Markdown:
		return writeText(w, markdownFindings(findings))
	default:
		return writeText(w, tableFindings(findings))
	}
}

// Save puts a report into dir as ID-TIME.json and ID-TIME.md. Each file appears whole.
func Save(dir string, r *Report) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for format, extension := range map[string]string{JSON: ".json", Markdown: ".md"} {
		var text strings.Builder
		if err := Write(&text, format, r); err != nil {
			return err
		}
		name := r.ID + "-" + r.Time.UTC().Format("20060102T150405Z") + extension
		if err := atomicfile.Write(filepath.Join(dir, name), []byte(text.String()), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func writeText(w io.Writer, text string) error {
	_, err := io.WriteString(w, text)
	return err
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
