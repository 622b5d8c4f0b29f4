package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"kedge/internal/agent"
	"kedge/internal/state"
)

// engineFlags are what run and sync have in common.
type engineFlags struct {
	repo     *repoFlags
	kube     *kubeFlags
	resolver *resolverFlags

	accounts, namespaces []string
	leaseDuration        time.Duration
}

func addEngineFlags(cmd *cobra.Command) *engineFlags {
	f := &engineFlags{repo: addRepoFlags(cmd), kube: addKubeFlags(cmd), resolver: addResolverFlags(cmd)}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.accounts, "service-account", nil, "act as this ServiceAccount, given as `[ENV=]NAMESPACE/NAME`; can be repeated")
	flags.StringSliceVar(&f.namespaces, "namespaces", nil, "list and watch these `namespaces` one by one, and need no cluster-wide rights")
	flags.DurationVar(&f.leaseDuration, "lease-duration", state.DefaultLeaseDuration, "how long others wait after this process has died")
	return f
}

// settings is the part of the configuration that needs neither a kubeconfig nor a repository.
func (f *engineFlags) settings(a *app, environments []string) (agent.Config, error) {
	if f.leaseDuration < time.Second {
		return agent.Config{}, errors.New("--lease-duration must be at least 1s")
	}
	// To the API server, an empty name would stand for all namespaces.
	for _, name := range append([]string{f.kube.stateNamespace}, f.namespaces...) {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return agent.Config{}, fmt.Errorf("%q is no name for a namespace, which takes up to 63 lower-case letters, digits and dashes", name)
		}
	}
	identities, err := parseAccounts(f.accounts, environments)
	return agent.Config{
		Log: a.log, Cluster: f.resolver.cluster, StateNamespace: f.kube.stateNamespace, LeaseDuration: f.leaseDuration,
		Identities: identities, Namespaces: f.namespaces,
	}, err
}

// open adds the repository and the resolver to config. The caller calls the function when it is done.
func (f *engineFlags) open(a *app, config *agent.Config) (func(), error) {
	source, err := f.repo.openSource(a, commitsOnly)
	if err != nil {
		return nil, err
	}
	resolver, err := f.resolver.open(a, f.repo)
	if err != nil {
		return nil, errors.Join(err, source.Close())
	}
	config.Source, config.Root, config.Origin = source, f.repo.root(source), f.repo.origin(source)
	config.Inputs = resolver
	return func() {
		resolver.Renderer.Close()
		_ = source.Close() // only read from
	}, nil
}

// parseAccounts returns the user to impersonate for each environment. An account without ENV= is
// for those that have none of their own. A name that matches nothing is refused, since the
// environment that was meant would run with the agent's own rights.
func parseAccounts(bindings, environments []string) (map[string]string, error) {
	users := map[string]string{}
	for _, binding := range bindings {
		env, account, named := strings.Cut(binding, "=")
		if !named {
			env, account = "", binding
		}
		namespace, name, _ := strings.Cut(account, "/")
		switch {
		case len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0:
			return nil, fmt.Errorf("--service-account %s: give NAMESPACE/NAME or ENV=NAMESPACE/NAME", binding)
		case named && !slices.Contains(environments, env):
			return nil, fmt.Errorf("--service-account %s: %q is not one of %s", binding, env, strings.Join(environments, ", "))
		case users[env] != "":
			return nil, fmt.Errorf("--service-account %s: there is an account for that already", binding)
		}
		users[env] = "system:serviceaccount:" + namespace + ":" + name
	}
	for _, env := range environments {
		if users[env] == "" {
			users[env] = users[""]
		}
	}
	return users, nil
}
