package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"kedge/internal/state"
	"kedge/internal/sync"
)

func statusText(result statusResult) string {
	var parts []string
	for _, env := range result.Environments {
		parts = append(parts, environmentHeading(env)+releaseTable(env)+environmentNotes(env))
	}
	return cmp.Or(strings.Join(parts, "\n"), "Nothing has been synced to this cluster.\n")
}

func environmentHeading(env environmentStatus) string {
	facts := []string{"never synced"}
	if env.Commit != "" {
		facts[0] = fmt.Sprintf("at commit %.7s", env.Commit)
	} else if env.Source != "" {
		facts = nil
	}
	if env.ID != env.Environment {
		facts = append(facts, "id "+env.ID)
	}
	if env.Cluster != "" {
		facts = append(facts, "cluster "+env.Cluster)
	}
	switch {
	case env.Holder == nil:
		facts = append(facts, "no agent is running")
	case env.Holder.Role == state.RoleAgent:
		facts = append(facts, "agent "+env.Holder.Identity)
	default:
		facts = append(facts, "a command is running on "+env.Holder.Identity)
	}
	return env.Environment + ": " + strings.Join(facts, ", ") + "\n"
}

func releaseTable(env environmentStatus) string {
	if len(env.Releases) == 0 {
		return ""
	}
	rows := [][]string{{"RELEASE", "STATE", "REVISION", "COMMIT", "CHART", "DIGEST", "SINCE"}}
	for _, r := range env.Releases {
		cells := statusCells(r.Status)
		if r.Suspended && r.State != sync.Suspended {
			cells[1] += ", suspended"
		}
		since := ""
		if !r.Since.IsZero() {
			since = duration.HumanDuration(max(time.Since(r.Since), 0))
		}
		rows = append(rows, append(cells, fmt.Sprintf("%.19s", r.ChartDigest), since))
	}
	return table(rows)
}

func environmentNotes(env environmentStatus) string {
	var notes strings.Builder
	for _, problem := range slices.Sorted(maps.Keys(env.Problems)) {
		fmt.Fprintf(&notes, "%s: %s\n", env.Environment, env.Problems[problem])
	}
	for _, s := range env.Suspensions {
		fmt.Fprintf(&notes, "%s: %s\n", s.Target(env.Environment), s)
	}
	for _, r := range env.Releases {
		notes.WriteString(statusNotes(r.Status))
		if len(r.HeldBack) > 0 {
			fmt.Fprintf(&notes, "%s/%s: pin %.7s holds back %s\n", env.Environment, r.Release, r.Pin, strings.Join(r.HeldBack, ", "))
		}
	}
	if notes.Len() == 0 {
		return ""
	}
	return "\n" + notes.String()
}

// statusCells gives release, state, revision, commit and chart.
func statusCells(s sync.Status) []string {
	condition, revision := string(s.State), ""
	if s.State == sync.Deployed && !s.Healthy {
		condition += ", not ready"
	}
	if s.Drift > 0 {
		condition += ", drifted"
	}
	if s.Revision > 0 {
		revision = strconv.Itoa(s.Revision)
	}
	return []string{s.Environment + "/" + s.Release, condition, revision, fmt.Sprintf("%.7s", s.Commit), strings.TrimSpace(s.Chart + " " + s.ChartVersion)}
}

// statusNotes gives the lines that say why a release is in its state, and what it has left behind.
func statusNotes(s sync.Status) string {
	notes, target := "", s.Environment+"/"+s.Release
	if s.Message != "" {
		stage := ""
		if s.Stage != "" {
			stage = "[" + string(s.Stage) + "] "
		}
		notes = fmt.Sprintf("%s: %s%s\n", target, stage, strings.ReplaceAll(strings.TrimSpace(s.Message), "\n", "\n  "))
	}
	if s.Hint != "" {
		notes += "  hint: " + s.Hint + "\n"
	}
	if len(s.Kept) > 0 {
		notes += target + ": kept " + strings.Join(s.Kept, ", ") + "\n"
	}
	return notes
}
