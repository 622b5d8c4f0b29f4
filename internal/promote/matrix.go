package promote

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"kedge/internal/environment"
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
	Error   string `json:"error,omitempty"`
}

// ReadMatrix needs no cluster, key or registry. What is broken shows as an Error in its column or cell.
func ReadMatrix(loader *environment.Loader, repo environment.Repository) (*Matrix, error) {
	names, err := environment.Names(repo)
	if err != nil {
		return nil, err
	}
	matrix := &Matrix{Environments: make([]Column, len(names)), Releases: []Row{}}
	loaded := make([]map[string]*environment.Release, len(names))
	var group errgroup.Group
	for i, name := range names {
		group.Go(func() error {
			if env, err := loadAny(loader, repo, name); err != nil {
				matrix.Environments[i] = Column{Name: name, Error: err.Error()}
			} else {
				matrix.Environments[i], loaded[i] = Column{Name: name, PromoteFrom: env.PromoteFrom}, byFolder(env)
			}
			return nil
		})
	}
	_ = group.Wait() // errors are in the columns
	rows := map[string]Row{}
	for i, column := range matrix.Environments {
		var sources map[string]*environment.Release
		if at := slices.Index(names, column.PromoteFrom); at >= 0 {
			sources = loaded[at]
		}
		for folder, release := range loaded[i] {
			if rows[folder].Cells == nil {
				rows[folder] = Row{Name: folder, Cells: map[string]*Cell{}}
			}
			rows[folder].Cells[column.Name] = readCell(release, sources[folder], repo.Snapshot.Commit().Hash)
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(rows)) {
		matrix.Releases = append(matrix.Releases, rows[folder])
	}
	sortByPromotion(matrix.Environments)
	return matrix, nil
}

// readCell takes a nil source where there is nothing to promote from.
func readCell(release, source *environment.Release, head string) *Cell {
	cell := &Cell{Chart: cmp.Or(release.Chart.Name, release.Chart.Path, release.Manifests), ChartVersion: release.Chart.Version, Pin: release.Pin}
	err := release.Err
	if err == nil {
		cell.Version, err = versionMoves(&environment.Release{}, release)
	}
	for i, value := range cell.Version {
		if _, key, found := strings.Cut(value.What, " "); found {
			cell.Version[i].What = key
		}
	}
	if err == nil && source != nil && source.Err == nil {
		cell.Waiting, err = waiting(source, release, head)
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
