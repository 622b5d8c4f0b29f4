package ui

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"kedge/internal/environment"
	"kedge/internal/gitsource"
	"kedge/internal/promote"
	"kedge/internal/state"
	"kedge/internal/suspension"
)

const (
	// localAge and remoteAge are how long a reading is good for; the longer one spares a Git server.
	localAge       = time.Second
	remoteAge      = 10 * time.Second
	clusterTimeout = 15 * time.Second
)

// gitView is what the repository says. It is empty if there is none.
type gitView struct {
	snapshot *gitsource.Snapshot
	matrix   promote.Matrix
	// ids are those of the environments, by name.
	ids map[string]string
}

func (s *server) followGit(ctx context.Context) *recent[gitView] {
	loader := environment.NewLoader()
	git := &recent[gitView]{maxAge: localAge}
	if s.Source != nil && s.Source.WorkTree() == "" {
		git.maxAge = remoteAge
	}
	git.read = func(last gitView) (gitView, error) {
		if s.Source == nil {
			return last, nil
		}
		snapshot, err := s.Source.Fetch(ctx)
		if err != nil || snapshot == last.snapshot {
			return last, err
		}
		repo := environment.Repository{Snapshot: snapshot, Root: s.Root}
		matrix, err := promote.ReadMatrix(loader, repo)
		if err != nil {
			return last, err
		}
		view := gitView{snapshot: snapshot, matrix: *matrix, ids: map[string]string{}}
		for _, column := range matrix.Environments {
			if env, err := environment.Read(repo, column.Name); err == nil {
				view.ids[column.Name] = env.ID
			}
		}
		return view, nil
	}
	return git
}

// records is what the cluster holds for one id.
type records struct {
	*state.StatusRecord
	drift       *state.DriftRecord
	suspensions suspension.List
	hasAgent    bool
}

func (s *server) followRecords(ctx context.Context) *recent[[]records] {
	return &recent[[]records]{maxAge: localAge, read: func([]records) ([]records, error) {
		if s.Config == nil {
			return nil, nil
		}
		ctx, cancel := context.WithTimeout(ctx, clusterTimeout)
		defer cancel()
		statuses, err := state.Statuses(ctx, s.Config, s.StateNamespace)
		if err != nil {
			return nil, err
		}
		all := make([]records, len(statuses))
		var reads errgroup.Group
		reads.SetLimit(parallelReads)
		for i, status := range statuses {
			all[i].StatusRecord = status
			reads.Go(func() error { return s.complete(ctx, &all[i]) })
		}
		return all, reads.Wait()
	}}
}

func (s *server) complete(ctx context.Context, r *records) error {
	store, err := state.NewStore(s.Config, s.StateNamespace, r.ID)
	if err != nil {
		return err
	}
	if r.drift, err = store.Drift(ctx); err != nil {
		return err
	}
	if r.suspensions, err = store.Suspensions(ctx); err != nil {
		return err
	}
	holder := store.LiveHolder(ctx)
	r.hasAgent = holder != nil && holder.Role == state.RoleAgent
	return nil
}
