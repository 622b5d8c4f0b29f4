package promote

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"kedge/internal/environment"
	"kedge/internal/gitsource"
)

// Matrix is the releases by the environments, as Git has them.
type Matrix struct {
	// Environments are in the order of promotion.
	Environments []Column `json:"environments"`
	Releases     []Row    `json:"releases"`
}

// Column is an environment.
type Column struct {
	Name        string `json:"name"`
	PromoteFrom string `json:"promoteFrom,omitempty"`
	Error       string `json:"error,omitempty"`
}

// Row is a release folder, with a cell for each environment that has it.
type Row struct {
	Name  string           `json:"name"`
	Cells map[string]*Cell `json:"environments"`
}

// Cell is a release in one environment.
type Cell struct {
	// Chart is a fetched chart's name, or the folder of a chart or of manifests.
	Chart        string `json:"chart,omitempty"`
	ChartVersion string `json:"chartVersion,omitempty"`
	// Version holds the values of version.yaml, each as What and To.
	Version []Move `json:"version,omitempty"`
	Pin     string `json:"pin,omitempty"`
	// Waiting is what a promotion from the environment's promoteFrom would move.
	Waiting []Move `json:"waiting,omitempty"`
	// HeldBack lists the files whose changes the pin holds back, if no promotion waits to move it.
	HeldBack []string `json:"heldBack,omitempty"`
	Error    string   `json:"error,omitempty"`
}

// ReadMatrix needs no cluster, key or registry. What is broken shows as an Error in its column or cell.
func ReadMatrix(loader *environment.Loader, repo environment.Repository) (*Matrix, error) {
	names, err := environment.Names(repo)
	if err != nil {
		return nil, err
	}
	columns, folders := make([]Column, len(names)), make([]map[string]variants, len(names))
	sideBySide(names, func(i int) {
		if env, err := load(loader, repo, names[i]); err != nil {
			columns[i] = Column{Name: names[i], Error: err.Error()}
		} else {
			columns[i], folders[i] = Column{Name: names[i], PromoteFrom: env.PromoteFrom}, env.folders
		}
	})
	cells := make([]map[string]*Cell, len(names))
	sideBySide(names, func(i int) {
		var sources map[string]variants
		if at := slices.Index(names, columns[i].PromoteFrom); at >= 0 {
			sources = folders[at]
		}
		cells[i] = make(map[string]*Cell, len(folders[i]))
		for folder, release := range folders[i] {
			cells[i][folder] = readCell(release, sources[folder], repo.Snapshot)
		}
	})
	sortByPromotion(columns)
	return &Matrix{Environments: columns, Releases: rowsOf(names, cells)}, nil
}

func sideBySide(names []string, work func(i int)) {
	var group sync.WaitGroup
	for i := range names {
		group.Go(func() { work(i) })
	}
	group.Wait()
}

// rowsOf turns each environment's cells by folder into rows, sorted by folder.
func rowsOf(names []string, cells []map[string]*Cell) []Row {
	byName := map[string]map[string]*Cell{}
	for i, name := range names {
		for folder, cell := range cells[i] {
			if byName[folder] == nil {
				byName[folder] = map[string]*Cell{}
			}
			byName[folder][name] = cell
		}
	}
	rows := make([]Row, 0, len(byName))
	for _, folder := range slices.Sorted(maps.Keys(byName)) {
		rows = append(rows, Row{Name: folder, Cells: byName[folder]})
	}
	return rows
}

// readCell takes a nil source where there is nothing to promote from.
func readCell(releases, source variants, head *gitsource.Snapshot) *Cell {
	release := releases[0]
	cell := &Cell{Chart: cmp.Or(release.Chart.Name, release.Chart.Path, release.Manifests), ChartVersion: release.Chart.Version, Pin: release.Pin}
	err := releases.err()
	if err == nil {
		cell.Version, err = versionMoves(&environment.Release{}, release)
	}
	for i, value := range cell.Version {
		if _, key, found := strings.Cut(value.What, " "); found {
			cell.Version[i].What = key
		}
	}
	if err == nil && source != nil && source[0].Err == nil {
		cell.Waiting, err = waiting(source[0], releases, head.Commit().Hash)
	}
	if err == nil && release.Pin != "" && len(cell.Waiting) == 0 {
		cell.HeldBack = releases.sharedChanges(head)
	}
	if err != nil {
		cell.Error = err.Error()
	}
	return cell
}

// sortByPromotion puts each environment after the one that it is promoted from.
func sortByPromotion(columns []Column) {
	sources := map[string]string{}
	for _, column := range columns {
		sources[column.Name] = column.PromoteFrom
	}
	depth := func(column Column) (steps int) {
		for name := column.PromoteFrom; name != "" && steps < len(columns); name = sources[name] {
			steps++
		}
		return steps
	}
	slices.SortStableFunc(columns, func(a, b Column) int { return depth(a) - depth(b) })
}
