package notify

import (
	"fmt"
	"slices"
	"strings"

	"kedge/internal/layout"
	"kedge/internal/report"
)

const (
	slackLines = 20
	slackWidth = 400
)

// slackMessage is plain text, so that nothing in a value or an error becomes markup.
type slackMessage struct {
	Text     string `json:"text"`
	Markdown bool   `json:"mrkdwn"`
}

func slackChanges(changes []Change) slackMessage {
	var warnings, others []string
	for _, c := range changes {
		if c.Warning {
			warnings = append(warnings, c.String())
		} else {
			others = append(others, c.String())
		}
	}
	return slackText(slices.Concat(warnings, others))
}

func slackReport(r *report.Report) slackMessage {
	return slackText(append([]string{r.Title() + ": " + r.Summary()}, r.Lines()...))
}

func slackText(lines []string) slackMessage {
	if more := len(lines) - slackLines; more > 1 {
		lines = append(lines[:slackLines], fmt.Sprintf("and %d more", more))
	}
	for i, line := range lines {
		lines[i] = layout.Line(line, slackWidth)
	}
	// Slack reads <…> as a link or a mention even in plain text.
	return slackMessage{Text: strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(strings.Join(lines, "\n"))}
}
