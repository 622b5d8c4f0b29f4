package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"kedge/internal/environment"
	"kedge/internal/inputs"
	"kedge/internal/render"
)

// resolverFlags are all that turning a release's files into objects needs.
type resolverFlags struct {
	cluster string
	keys    *keyFlags
	charts  *chartFlags
	// offline commands decrypt only with showSecrets, and then mask nothing.
	offline, showSecrets bool
}

func addClusterFlag(cmd *cobra.Command, cluster *string) {
	cmd.Flags().StringVar(cluster, "cluster", "", "`name` of one of the clusters that environment.yaml lists")
}

// addCapabilityFlags says what charts see of a cluster where none is asked.
func addCapabilityFlags(cmd *cobra.Command, offline *render.Target) {
	cmd.Flags().StringVar(&offline.KubeVersion, "kube-version", "", "Kubernetes `version` that charts see offline (default: Helm's)")
	cmd.Flags().StringSliceVar(&offline.APIVersions, "api-versions", nil, "further API `versions` that charts see offline, such as monitoring.coreos.com/v1")
}

// addResolverFlags is for commands that need the real values.
func addResolverFlags(cmd *cobra.Command) *resolverFlags {
	f := &resolverFlags{keys: addKeyFlags(cmd), charts: addChartFlags(cmd)}
	addClusterFlag(cmd, &f.cluster)
	return f
}

// addOfflineResolverFlags is for commands that get by with placeholders.
func addOfflineResolverFlags(cmd *cobra.Command) *resolverFlags {
	f := addResolverFlags(cmd)
	f.offline, f.charts.renders.Roomy = true, true
	cmd.Flags().BoolVar(&f.showSecrets, "show-secrets", false, "decrypt sops files and print their values, in place of placeholders")
	return f
}

// open builds the resolver. The caller closes its Renderer.
func (f *resolverFlags) open(a *app, repo *repoFlags) (*inputs.Resolver, error) {
	resolver := &inputs.Resolver{}
	var err error
	if resolver.Charts, err = f.charts.store(repo.cacheDir()); err != nil {
		return nil, err
	}
	if !f.offline || f.showSecrets {
		if resolver.Keys, err = f.keys.keyring(); err != nil {
			return nil, err
		}
	}
	if !f.showSecrets {
		resolver.Masker = a.masker
	}
	resolver.Renderer = f.charts.pool()
	return resolver, nil
}

// withRepository runs work on the repository, uncommitted edits included.
func (f *resolverFlags) withRepository(ctx context.Context, a *app, repo *repoFlags, work func(environment.Repository, *inputs.Resolver) error) error {
	resolver, err := f.open(a, repo)
	if err != nil {
		return err
	}
	defer resolver.Renderer.Close()
	source, repository, err := repo.open(ctx, a, withEdits)
	if err != nil {
		return err
	}
	return errors.Join(work(repository, resolver), source.Close())
}
