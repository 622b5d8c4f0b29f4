package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"kedge/internal/buildinfo"
	"kedge/internal/cluster"
	"kedge/internal/failure"
)

// kubeFlags choose the cluster, and the namespace that holds kedge's own records.
type kubeFlags struct{ kubeconfig, context, stateNamespace string }

func addKubeFlags(cmd *cobra.Command) *kubeFlags {
	f := &kubeFlags{}
	flags := cmd.Flags()
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig `file` (default: $KUBECONFIG, ~/.kube/config, or the pod's ServiceAccount)")
	flags.StringVar(&f.context, "context", "", "kubeconfig context (default: the current one)")
	flags.StringVar(&f.stateNamespace, "state-namespace", "kedge-system", "namespace of the lease and of the status, drift and suspend records")
	return f
}

// acceptKubeFlags lets a command that needs no cluster pass over these flags, so that one alias
// or script serves all commands. Beside --from-context, --context would look like a check that isn't made.
func acceptKubeFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	for _, name := range []string{"kubeconfig", "context", "state-namespace"} {
		if flags.Lookup(name) == nil && (name != "context" || flags.Lookup("from-context") == nil) {
			flags.String(name, "", "")
			flags.Lookup(name).Hidden = true
		}
	}
}

// config returns a new configuration with no client-side rate limit: the API server's own fairness decides.
func (f *kubeFlags) config() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: f.context}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, (&failure.Error{Err: errors.New("no cluster is configured")}).WithHint("set KUBECONFIG or pass --kubeconfig")
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	config.QPS = -1
	config.UserAgent = "kedge/" + buildinfo.Version()
	return config, nil
}

func (f *kubeFlags) client() (*cluster.Client, error) {
	config, err := f.config()
	if err != nil {
		return nil, err
	}
	return cluster.New(config, cluster.Options{})
}
