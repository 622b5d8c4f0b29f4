package sync

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	gosync "sync"

	"kedge/internal/cluster"
	"kedge/internal/drift"
	"kedge/internal/environment"
	"kedge/internal/inputs"
	"kedge/internal/mask"
)

// survey loads an engine that never acts, and calls look on each release of the target, in parallel.
func survey(ctx context.Context, config Config, env *environment.Environment, look func(context.Context, *unit)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	config.ID, config.Environment = env.ID, env.Name
	e := New(config)
	if err := e.load(ctx); err != nil {
		return err
	}
	e.mutex.Lock()
	if snapshot := env.Repository.Snapshot; snapshot != nil {
		e.round = e.newRound(snapshot.Commit().Hash)
		orders, _ := e.orders(env, Options{})
		for u, next := range orders {
			u.receive(next, false, false, true)
		}
	}
	units := slices.DeleteFunc(slices.Collect(maps.Values(e.units)), (*unit).passive)
	e.mutex.Unlock()
	if e.Only != "" && len(units) == 0 {
		_, err := env.Release(e.Only)
		return err
	}
	each(units, workers, func(u *unit) {
		defer u.worker.release()
		u.takeOrder()
		look(ctx, u)
	})
	return ctx.Err()
}

// Inspect returns what differs from the stored revisions of an environment, or
// of one folder of it. It sends reads and dry runs alone, and needs no sops key.
// An environment with no repository goes by the stored settings. With the
// statuses of the last sync it also sees a release that was uninstalled whole.
func Inspect(ctx context.Context, client *cluster.Client, env *environment.Environment, only string, masker *mask.Masker, previous ...Status) ([]drift.Finding, error) {
	var mutex gosync.Mutex
	var findings []drift.Finding
	var problems []error
	err := survey(ctx, Config{Cluster: client, Inputs: &inputs.Resolver{Masker: masker}, Only: only, Previous: previous}, env, func(ctx context.Context, u *unit) {
		err := u.inspect(ctx)
		mutex.Lock()
		defer mutex.Unlock()
		if findings = append(findings, u.findings()...); err != nil {
			problems = append(problems, fmt.Errorf("%s/%s: %w", env.Name, u.folder(), err))
		}
	})
	sortFindings(findings)
	return findings, errors.Join(append(problems, err)...)
}

func (u *unit) inspect(ctx context.Context) error {
	if u.key.Namespace == "" {
		return nil
	}
	if err := u.refresh(ctx); err != nil {
		return err
	}
	s := u.situation()
	if s.foreign() {
		return nil
	}
	u.guard.Configure(s.settings.Drift)
	u.noteByHand(s)
	u.noteVanished(s)
	_, err := u.check(ctx, s, false)
	return err
}
