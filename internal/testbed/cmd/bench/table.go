package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"
)

// writeTable gives each time also as a multiple of the floor's, if that ran.
func writeTable(w io.Writer, releases int, results []result) error {
	var floor result
	if i := slices.IndexFunc(results, func(r result) bool { return r.name == "floor" }); i >= 0 {
		floor = results[i]
	}
	var table strings.Builder
	row := func(title string, cell func(result) string) {
		fmt.Fprintf(&table, "| %s |", title)
		for _, r := range results {
			fmt.Fprintf(&table, " %s |", cell(r))
		}
		table.WriteString("\n")
	}
	timeRow := func(title string, unit time.Duration, of func(result) time.Duration) {
		row(title, func(r result) string {
			switch took := of(r); {
			case took == 0:
				return ""
			case unit == 0 || r == floor:
				return fmt.Sprintf("%.3f s", took.Seconds())
			default:
				return fmt.Sprintf("%.3f s (%.2f ×)", took.Seconds(), float64(took)/float64(unit))
			}
		})
	}
	row(fmt.Sprintf("%d releases, %d cores", releases, runtime.NumCPU()), func(r result) string { return r.name })
	row("---", func(result) string { return "---" })
	timeRow("install all", floor.install, func(r result) time.Duration { return r.install })
	timeRow("upgrade all", floor.upgrade, func(r result) time.Duration { return r.upgrade })
	timeRow("one change, push to applied", floor.oneChange, func(r result) time.Duration { return r.oneChange })
	timeRow("drift undone (against the floor's one change)", floor.oneChange, func(r result) time.Duration { return r.drift })
	timeRow("restart to drift undone (against the floor's install)", floor.install, func(r result) time.Duration { return r.restart })
	row("needless writes after the restart", func(r result) string { return cellIf(r.restart > 0, "%d", r.restartWrites) })
	row("requests a release, install / upgrade", func(r result) string {
		return fmt.Sprintf("%.1f / %.1f", float64(r.installRequests)/float64(releases), float64(r.upgradeRequests)/float64(releases))
	})
	row("peak memory, all processes", func(r result) string { return cellIf(r.peakMemory > 0, "%d MiB", r.peakMemory/1024) })
	_, err := io.WriteString(w, table.String())
	return err
}

func cellIf(measured bool, format string, value int) string {
	if !measured {
		return ""
	}
	return fmt.Sprintf(format, value)
}
