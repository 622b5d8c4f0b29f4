package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/layout"
	"kedge/internal/promote"
	"kedge/internal/spelling"
)

const (
	cellWidth = 40
	noteWidth = 300
)

// showMatrix is kedge status --matrix.
func showMatrix(ctx context.Context, a *app, flags *repoFlags, target environment.Target, out *output) error {
	source, repo, err := flags.open(ctx, a, withEdits)
	if err != nil {
		return err
	}
	matrix, err := promote.ReadMatrix(environment.NewLoader(), repo)
	if err == nil && target.Environment != "" {
		err = narrowMatrix(matrix, target)
	}
	if err = errors.Join(err, source.Close()); err != nil {
		return err
	}
	return out.printText(matrix, matrixTable(matrix)+matrixNotes(matrix))
}

// narrowMatrix keeps the target and the environment that it is promoted from.
func narrowMatrix(matrix *promote.Matrix, target environment.Target) error {
	var names []string
	for _, column := range matrix.Environments {
		names = append(names, column.Name)
	}
	at := slices.Index(names, target.Environment)
	if at < 0 {
		return failure.New(failure.Config, "there is no environment %q", target.Environment).WithHint("%s", spelling.Hint(target.Environment, names))
	}
	source := matrix.Environments[at].PromoteFrom
	matrix.Environments = slices.DeleteFunc(matrix.Environments, func(c promote.Column) bool { return c.Name != target.Environment && c.Name != source })
	matrix.Releases = slices.DeleteFunc(matrix.Releases, func(r promote.Row) bool {
		return target.Release != "" && r.Name != target.Release || r.Cells[target.Environment] == nil && r.Cells[source] == nil
	})
	if target.Release != "" && len(matrix.Releases) == 0 {
		return failure.New(failure.Config, "there is no release %s", target)
	}
	return nil
}

func matrixTable(matrix *promote.Matrix) string {
	header := []string{"RELEASE"}
	for _, column := range matrix.Environments {
		header = append(header, column.Name)
	}
	rows := [][]string{header}
	for _, release := range matrix.Releases {
		cells := []string{release.Name}
		for _, column := range matrix.Environments {
			cells = append(cells, matrixCell(release.Cells[column.Name]))
		}
		rows = append(rows, cells)
	}
	return table(rows)
}

func matrixCell(cell *promote.Cell) string {
	if cell == nil {
		return ""
	}
	if cell.Error != "" {
		return "error"
	}
	var values []string
	for _, value := range cell.Version {
		values = append(values, cmp.Or(value.To, value.What))
	}
	chart := cell.ChartVersion
	if chart == "" && len(values) == 0 {
		chart = path.Base(cell.Chart)
	}
	text := layout.Line(strings.TrimSpace(chart+" "+strings.Join(values, ",")), cellWidth)
	if cell.Pin != "" {
		text += fmt.Sprintf(" @%.7s", cell.Pin)
	}
	if len(cell.Waiting) > 0 {
		text += " *"
	}
	return text
}

// matrixNotes says what waits, what pins hold back, and what is broken.
func matrixNotes(matrix *promote.Matrix) string {
	var waiting, held, broken strings.Builder
	for _, column := range matrix.Environments {
		if column.Error != "" {
			fmt.Fprintf(&broken, "  %s\n", layout.Line(column.Name+": "+column.Error, noteWidth))
		}
		for _, release := range matrix.Releases {
			cell, name := release.Cells[column.Name], column.Name+"/"+release.Name
			if cell == nil {
				continue
			}
			if cell.Error != "" {
				fmt.Fprintf(&broken, "  %s\n", layout.Line(name+": "+cell.Error, noteWidth))
			}
			if len(cell.HeldBack) > 0 {
				fmt.Fprintf(&held, "  %s\n", layout.Line(name+": "+strings.Join(cell.HeldBack, ", "), noteWidth))
			}
			for _, move := range cell.Waiting {
				fmt.Fprintf(&waiting, "  %s\n", layout.Line(fmt.Sprintf("%s from %s: %s", name, column.PromoteFrom, move), noteWidth))
			}
		}
	}
	notes := "\nNothing waits for promotion.\n"
	if waiting.Len() > 0 {
		notes = "\n* Waiting for promotion:\n" + waiting.String()
	} else if !slices.ContainsFunc(matrix.Environments, func(c promote.Column) bool { return c.PromoteFrom != "" }) {
		notes = "\nSet promoteFrom in environment.yaml to see what waits for promotion.\n"
	}
	if held.Len() > 0 {
		notes += "\nHeld back by pins:\n" + held.String()
	}
	if broken.Len() > 0 {
		notes += "\nErrors:\n" + broken.String()
	}
	return notes
}
