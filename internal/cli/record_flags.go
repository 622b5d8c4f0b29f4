package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/state"
)

// repoPatience bounds the wait for Git in commands that can do without it.
const repoPatience = 10 * time.Second

// recordFlags find an environment's records in the cluster, with the repository or without.
type recordFlags struct {
	repo *repoFlags
	kube *kubeFlags

	id, cluster string
}

func addRecordFlags(cmd *cobra.Command) *recordFlags {
	f := &recordFlags{repo: addRepoFlags(cmd), kube: addKubeFlags(cmd)}
	cmd.Flags().StringVar(&f.id, "id", "", "the environment's id (default: from the repository, or else from the cluster)")
	addClusterFlag(cmd, &f.cluster)
	return f
}

// tryRepository returns nil if there is no repository with environments. It says so only if --repo named one.
// The caller calls the function when it is done.
func (f *recordFlags) tryRepository(ctx context.Context, a *app, uncommitted bool) (*environment.Repository, func()) {
	ctx, cancel := context.WithTimeout(ctx, repoPatience)
	defer cancel()
	source, repo, err := f.repo.open(ctx, a, uncommitted)
	done := func() {}
	if err == nil {
		done = func() { _ = source.Close() } // only read from
		_, err = environment.Names(repo)
	}
	if err == nil {
		return &repo, done
	}
	if f.repo.url != "" {
		a.warn("going by the cluster alone, since the repository can't be read: %v", err)
	}
	return nil, done
}

// store opens the records of an environment. repo may be nil.
func (f *recordFlags) store(ctx context.Context, repo *environment.Repository, name string) (*state.Store, error) {
	config, err := f.kube.config()
	if err != nil {
		return nil, err
	}
	id := f.id
	var inGit error
	if id == "" && repo != nil {
		var env *environment.Environment
		if env, inGit = environment.Read(*repo, name); inGit == nil {
			id = env.ID
		}
	}
	if id == "" {
		if id, err = recordedID(ctx, config, f.kube.stateNamespace, name); err != nil {
			return nil, errors.Join(inGit, err)
		}
	}
	store, err := state.NewStore(config, f.kube.stateNamespace, id)
	if err != nil || f.cluster == "" {
		return store, err
	}
	record, err := store.Status(ctx)
	if err != nil {
		return nil, err
	}
	return store, record.CheckCluster(f.cluster)
}

// stores opens the records of one environment, or of all that both the cluster and repo know.
func (f *recordFlags) stores(ctx context.Context, repo *environment.Repository, name string) ([]*state.Store, error) {
	if name != "" || f.id != "" {
		store, err := f.store(ctx, repo, name)
		return []*state.Store{store}, err
	}
	config, err := f.kube.config()
	if err != nil {
		return nil, err
	}
	records, err := state.Summaries(ctx, config, f.kube.stateNamespace)
	if err != nil {
		return nil, err
	}
	var stores []*state.Store
	for _, record := range records {
		if record.CheckCluster(f.cluster) != nil {
			continue
		}
		if repo != nil {
			if env, err := environment.Read(*repo, record.Environment); errors.Is(err, environment.ErrMissing) || err == nil && env.ID != record.ID {
				continue
			}
		}
		store, err := state.NewStore(config, f.kube.stateNamespace, record.ID)
		if err != nil {
			return nil, err
		}
		stores = append(stores, store)
	}
	return stores, nil
}

// recordedID returns the one id that the cluster knows for an environment.
func recordedID(ctx context.Context, config *rest.Config, namespace, name string) (string, error) {
	records, err := state.Summaries(ctx, config, namespace)
	if err != nil {
		return "", err
	}
	records = slices.DeleteFunc(records, func(r *state.StatusRecord) bool { return r.Environment != name })
	switch len(records) {
	case 0:
		return "", failure.New("", "namespace %s has no record of an environment %s", namespace, name).
			WithHint("check the name, --context and --state-namespace, or pass --repo")
	case 1:
		return records[0].ID, nil
	}
	var ids []string
	for _, r := range records {
		ids = append(ids, fmt.Sprintf("%s (from %s)", r.ID, r.Source))
	}
	return "", failure.New("", "several environments in this cluster are named %s: %s", name, strings.Join(ids, ", ")).
		WithHint("choose one with --repo or --id")
}

func neverSynced(name string) string {
	return "this cluster has no record of a sync of " + name + "; check --context and --state-namespace"
}
