package ui

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"kedge/internal/drift"
	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/promote"
	"kedge/internal/state"
	"kedge/internal/suspension"
	"kedge/internal/sync"
)

// overview is all that the page shows without a release being open.
type overview struct {
	Repository string            `json:"repository,omitempty"`
	Head       *gitsource.Commit `json:"head,omitempty"`
	// Problems say why the rest may be stale or partial.
	Problems []string `json:"problems"`
	Columns  []column `json:"columns"`
	Rows     []row    `json:"rows"`
	// Drift is newest first.
	Drift []event `json:"drift"`
}

// column is an environment.
type column struct {
	// Key is the name, or without a repository the id, since names may then repeat.
	Key         string                   `json:"key"`
	Environment string                   `json:"environment"`
	Cluster     string                   `json:"cluster,omitempty"`
	Recorded    bool                     `json:"recorded"`
	Agent       bool                     `json:"agent"`
	Commit      string                   `json:"commit,omitempty"`
	Problems    map[state.Problem]string `json:"problems,omitempty"`
	Suspension  *suspension.Suspension   `json:"suspension,omitempty"`

	records *records
}

// row is a release folder, with a cell or null for each column.
type row struct {
	Name  string  `json:"name"`
	Cells []*cell `json:"cells"`
}

type cell struct {
	// Version is what version.yaml holds, and Chart the chart's name and version.
	Version string `json:"version,omitempty"`
	Chart   string `json:"chart,omitempty"`
	Pin     string `json:"pin,omitempty"`
	// Broken is what is wrong with the folder.
	Broken     string                 `json:"broken,omitempty"`
	Promotion  *promotion             `json:"promotion,omitempty"`
	Status     *sync.Status           `json:"status,omitempty"`
	Suspension *suspension.Suspension `json:"suspension,omitempty"`
}

type promotion struct {
	From    string   `json:"from"`
	Changes []string `json:"changes"`
}

type event struct {
	drift.Finding
	Column string `json:"column"`
}

func (s *server) overview(context.Context, url.Values) (any, error) {
	s.records.refresh() // so that both are read at once
	git, gitErr := s.git.get()
	recorded, clusterErr := s.records.get()
	o := join(git, recorded)
	for _, c := range o.Columns {
		s.Masker.Names(c.Key, c.Environment)
	}
	for _, r := range o.Rows {
		s.Masker.Names(r.Name)
	}
	if git.snapshot != nil {
		if o.Repository = s.Source.String(); s.Source.WorkTree() != "" {
			o.Repository = filepath.Base(s.Source.WorkTree())
		}
		if head := git.snapshot.Commit(); head.Hash != "" {
			o.Head = &head
		}
	}
	if gitErr != nil {
		o.Problems = append(o.Problems, failure.Describe("reading the repository", gitErr))
	}
	if clusterErr != nil {
		o.Problems = append(o.Problems, failure.Describe("reading the cluster", clusterErr))
	}
	return o, nil
}

// join lays the cluster's records over the repository's matrix.
func join(git gitView, recorded []records) *overview {
	o := &overview{Problems: []string{}, Columns: columnsOf(git, recorded), Rows: []row{}, Drift: []event{}}
	rows := map[string][]*cell{}
	cellAt := func(name string, i int) *cell {
		if rows[name] == nil {
			rows[name] = make([]*cell, len(o.Columns))
		}
		rows[name][i] = cmp.Or(rows[name][i], &cell{})
		return rows[name][i]
	}
	for i, env := range git.matrix.Environments {
		for _, release := range git.matrix.Releases {
			if inGit := release.Cells[env.Name]; inGit != nil {
				cellAt(release.Name, i).addGit(inGit, env.PromoteFrom)
			}
		}
	}
	for i, c := range o.Columns {
		if c.records == nil {
			continue
		}
		for _, status := range c.records.Releases {
			cellAt(status.Release, i).addStatus(status, c.records.suspensions)
		}
		for _, finding := range slices.Concat(c.records.drift.Open, c.records.drift.Repairs) {
			o.Drift = append(o.Drift, event{finding, c.Key})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		o.Rows = append(o.Rows, row{name, rows[name]})
	}
	slices.SortStableFunc(o.Drift, func(a, b event) int { return b.Seen.Compare(a.Seen) })
	return o
}

// columnsOf returns the repository's environments, or without one, all that the cluster knows.
func columnsOf(git gitView, recorded []records) []column {
	columns := []column{}
	for _, env := range git.matrix.Environments {
		c := column{Key: env.Name, Environment: env.Name, Problems: map[state.Problem]string{}}
		id, known := git.ids[env.Name]
		if i := slices.IndexFunc(recorded, func(r records) bool { return r.ID == id || !known && r.Environment == env.Name }); i >= 0 {
			c.addRecords(&recorded[i])
		}
		if env.Error != "" {
			c.Problems[state.ProblemConfig] = env.Error
		}
		columns = append(columns, c)
	}
	for i := 0; git.snapshot == nil && i < len(recorded); i++ {
		c := column{Key: recorded[i].ID, Environment: recorded[i].Environment, Problems: map[state.Problem]string{}}
		c.addRecords(&recorded[i])
		columns = append(columns, c)
	}
	return columns
}

func (c *column) addRecords(r *records) {
	c.records, c.Recorded, c.Cluster, c.Agent, c.Commit = r, true, r.Cluster, r.hasAgent, r.Commit
	maps.Copy(c.Problems, r.Problems)
	if whole, found := r.suspensions.Find(""); found {
		c.Suspension = &whole
	}
}

func (c *cell) addGit(inGit *promote.Cell, promoteFrom string) {
	var values []string
	for _, value := range inGit.Version {
		values = append(values, value.To)
	}
	c.Version, c.Pin, c.Broken = strings.Join(values, ", "), inGit.Pin, inGit.Error
	c.Chart = strings.TrimSpace(inGit.Chart + " " + inGit.ChartVersion)
	if len(inGit.Waiting) > 0 {
		c.Promotion = &promotion{From: promoteFrom}
	}
	for _, move := range inGit.Waiting {
		c.Promotion.Changes = append(c.Promotion.Changes, move.String())
	}
}

func (c *cell) addStatus(status sync.Status, suspensions suspension.List) {
	c.Status = &status
	if status.Chart != "" {
		c.Chart = strings.TrimSpace(status.Chart + " " + status.ChartVersion)
	}
	if covering, found := suspensions.Covering(status.Release); found {
		c.Suspension = &covering
	}
}
