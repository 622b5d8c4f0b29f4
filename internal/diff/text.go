package diff

import (
	"fmt"
	"strings"
)

// The colours of a terminal, by their codes.
const (
	bold   = "1"
	red    = "31"
	green  = "32"
	yellow = "33"
)

// Text lays out the report for a terminal: the risks, each release, and a summary.
// It leaves the causes of failures to the caller, for they belong on standard error.
func (r *Report) Text(colour bool) string {
	var out strings.Builder
	line := func(code, text string) {
		if text = printable(text); colour && code != "" {
			text = "\x1b[" + code + "m" + text + "\x1b[0m"
		}
		out.WriteString(text + "\n")
	}
	if len(r.Risks) > 0 {
		line(bold, "Risks")
		for _, risk := range r.Risks {
			line(yellow, fmt.Sprintf("  %-9s  %s: %s", risk.Kind, risk.Target, risk.Message))
		}
		line("", "")
	}
	for _, release := range r.Releases {
		if release.Action == Failed {
			continue
		}
		line(bold, release.Target()+" "+string(release.Action))
		for _, remark := range release.remarks() {
			line("", "  "+remark)
		}
		for _, object := range release.Objects {
			line(bold, "  "+object.Title())
			for _, l := range object.Lines() {
				line(map[byte]string{'+': green, '-': red}[l.Sign], "    "+string(l.Sign)+" "+l.Text)
			}
		}
		line("", "")
	}
	line("", r.summary())
	return out.String()
}

// remarks are the notes, and what the pin holds back.
func (r *Release) remarks() []string {
	if len(r.HeldBack) == 0 {
		return r.Notes
	}
	return append(r.Notes[:len(r.Notes):len(r.Notes)], "its pin holds back changes to "+strings.Join(r.HeldBack, ", "))
}

func (r *Report) summary() string {
	var counts []string
	for _, action := range []Action{Added, Changed, Removed, Failed} {
		if n := r.count(action); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, action))
		}
	}
	if len(counts) == 0 {
		return "No differences."
	}
	return "Releases: " + strings.Join(counts, ", ") + "."
}
