package promote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"kedge/internal/cluster"
	"kedge/internal/drift"
	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/health"
	"kedge/internal/manifest"
	"kedge/internal/report"
	"kedge/internal/revision"
	"kedge/internal/sync"
)

const parallelChecks = 8

// Cluster is where an environment runs.
type Cluster struct {
	Client *cluster.Client
	// Name is the one in environment.yaml, if that lists clusters.
	Name string
}

// checkDeployed fails unless each release runs the inputs that it has in the
// repository, is ready and has no drift. It looks at the objects themselves, so
// it doesn't take the word of an agent that may have stopped.
func (j *promotion) checkDeployed(ctx context.Context, folders []string) error {
	env, err := j.loader.Load(j.repo, j.From, j.Source.Name)
	if err != nil {
		return err
	}
	only := ""
	if len(folders) == 1 {
		only = folders[0]
	}
	findings, err := sync.Inspect(ctx, j.Source.Client, env, only, j.Inputs.Masker)
	if err != nil {
		return err
	}
	errs := make([]error, len(folders))
	var group errgroup.Group
	group.SetLimit(parallelChecks)
	for i, folder := range folders {
		group.Go(func() error {
			if err := cmp.Or(j.checkRelease(ctx, env, folder), checkDrift(findings, folder)); err != nil {
				errs[i] = failure.New(failure.API, "%s/%s is not promoted: %w", j.From, folder, err).
					WithHint("kedge status and kedge drift say more; without --from-context the cluster isn't asked")
			}
			return nil
		})
	}
	_ = group.Wait() // errors are by release
	return errors.Join(errs...)
}

func (j *promotion) checkRelease(ctx context.Context, env *environment.Environment, folder string) error {
	release, err := env.Release(folder)
	if err != nil {
		return err
	}
	store := revision.NewStore(j.Source.Client)
	history, err := releaseHistory(ctx, store, env, release)
	if err != nil {
		return err
	}
	latest := history.Latest()
	switch {
	case !latest.ByKedge():
		return fmt.Errorf("its revision %d was not made by kedge", latest.Number)
	case latest.Status != revision.Deployed:
		return fmt.Errorf("its revision %d is %s, not deployed", latest.Number, latest.Status)
	}
	wanted, err := j.stateOf(ctx, j.repo, release.Target(), Scope{})
	if err != nil {
		return err
	}
	running, err := j.stateAt(ctx, wanted, latest.Commit, Scope{})
	if err != nil {
		return fmt.Errorf("the commit that is deployed: %w", err)
	}
	if !running.equals(wanted) {
		return fmt.Errorf("these inputs are not deployed; the cluster runs those of commit %s", short(latest.Commit))
	}
	content, err := store.Load(ctx, latest)
	if err != nil {
		return err
	}
	j.Inputs.Masker.Set("revision "+latest.String(), content.Secrets())
	return checkReady(ctx, j.Source.Client, content.Manifest, release.Namespace)
}

// releaseHistory fails for a release that the environment doesn't own in this cluster.
func releaseHistory(ctx context.Context, store *revision.Store, env *environment.Environment, release *environment.Release) (revision.History, error) {
	if release.Name == "" {
		return nil, release.Err
	}
	history, err := store.History(ctx, revision.Key{Namespace: release.Namespace, Name: release.Name})
	if err == nil && history.Latest().Owner != env.ID {
		err = fmt.Errorf("%s is not deployed in this cluster", release.Target())
	}
	return history, err
}

func checkReady(ctx context.Context, client *cluster.Client, stored, namespace string) error {
	objects, err := manifest.Parse(stored)
	if err != nil {
		return err
	}
	for _, object := range objects {
		id := object.ID
		id.Namespace = cmp.Or(id.Namespace, namespace)
		live, err := client.Get(ctx, id, object.Version)
		switch {
		case err != nil:
			return err
		case live == nil && !health.RunsToEnd(object.Unstructured()):
			return fmt.Errorf("it has drift: %s is gone", id)
		case live != nil && !health.Of(live).Good():
			return fmt.Errorf("it is not healthy: %s: %s", id, health.Of(live).Reason)
		}
	}
	return nil
}

// checkDrift lets pass what kedge itself leaves in place, such as an added finalizer.
func checkDrift(findings []drift.Finding, folder string) error {
	at := slices.IndexFunc(findings, func(f drift.Finding) bool { return f.Release == folder && f.Action != drift.Left })
	if at < 0 {
		return nil
	}
	return fmt.Errorf("it has drift: %s", report.Describe(findings[at]))
}

// RevisionCommit returns the commit that a revision of the release was made from.
func RevisionCommit(ctx context.Context, client *cluster.Client, repo environment.Repository, target environment.Target, number int) (string, error) {
	env, err := load(environment.NewLoader(), repo, target.Environment)
	if err != nil {
		return "", err
	}
	release, err := env.Release(target.Release)
	if err != nil {
		return "", err
	}
	history, err := releaseHistory(ctx, revision.NewStore(client), env.Environment, release)
	if err != nil {
		return "", err
	}
	if found := history.Numbered(number); found.ByKedge() {
		return found.Commit, nil
	}
	return "", failure.New(failure.API, "%s has no revision %d that kedge made", target, number).
		WithHint("kedge history %s lists the revisions; --to also takes a commit", target)
}
