package report

import (
	"cmp"
	"fmt"
	"time"

	"kedge/internal/drift"
	"kedge/internal/layout"
)

// Describe gives a finding in a sentence, such as
// "Deployment shop/web spec.replicas changed by kubectl (stored 2, live 5): reverted".
func Describe(f drift.Finding) string {
	text := f.Object.String()
	if f.Field != "" {
		text += " " + f.Field
	}
	text += fmt.Sprintf(" %s by %s", change(f), writer(f))
	if f.Stored != "" || f.Live != "" {
		text += fmt.Sprintf(" (stored %s, live %s)", layout.Line(cmp.Or(f.Stored, "none"), 100), layout.Line(cmp.Or(f.Live, "none"), 100))
	}
	return text + ": " + outcome(f)
}

func target(f drift.Finding) string { return f.Environment + "/" + f.Release }

func writer(f drift.Finding) string { return cmp.Or(f.Writer, drift.UnknownWriter) }

func change(f drift.Finding) string {
	if f.Change == drift.Release {
		return string(drift.Changed)
	}
	return string(f.Change)
}

func outcome(f drift.Finding) string {
	if f.Detail == "" {
		return string(f.Action)
	}
	return string(f.Action) + "; " + f.Detail
}

// when is the time of the write, if the API server recorded one.
func when(f drift.Finding) string {
	switch {
	case !f.Written.IsZero():
		return stamp(f.Written)
	case !f.Seen.IsZero():
		return "seen " + stamp(f.Seen)
	default:
		return "unknown"
	}
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
