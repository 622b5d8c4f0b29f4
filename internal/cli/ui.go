package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"kedge/internal/environment"
	"kedge/internal/ui"
)

func newUICommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve a read-only page of releases, promotions, history and drift",
		Long: `Serve a read-only page on loopback, and print its address. It reads the cluster
and the repository with your own credentials, and works with only one of them.`,
		Example: `  kedge ui
  kedge ui --context prod --listen 127.0.0.1:8080
  kedge ui --repo https://git.example.com/shop/deploy.git`,
		Args: cobra.NoArgs,
	}
	repo, kube := addRepoFlags(cmd), addKubeFlags(cmd)
	address := cmd.Flags().String("listen", "127.0.0.1:0", "loopback `address` to serve on; port 0 is any free one")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		listener, err := ui.Listen(ctx, *address)
		if err != nil {
			return err
		}
		defer listener.Close()
		options := ui.Options{StateNamespace: kube.stateNamespace, Masker: a.masker}
		source, repository, repoErr := repo.open(ctx, a, withEdits)
		if repoErr == nil {
			defer source.Close()
			_, repoErr = environment.Names(repository)
		}
		var clusterErr error
		options.Config, clusterErr = kube.config()
		switch {
		case repoErr != nil && (repo.url != "" || clusterErr != nil), clusterErr != nil && kube.kubeconfig+kube.context != "":
			return errors.Join(repoErr, clusterErr)
		case repoErr != nil:
			a.log.Info("showing the cluster alone", "reason", repoErr)
		case clusterErr != nil:
			a.log.Info("showing the repository alone", "reason", clusterErr)
		}
		if repoErr == nil {
			options.Source, options.Root = source, repository.Root
		}
		a.stdout.printf("http://%s/\n", listener.Addr())
		return ui.Serve(ctx, listener, options)
	}
	return cmd
}
