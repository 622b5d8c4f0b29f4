package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"kedge/internal/buildinfo"
	"kedge/internal/install"
)

func newInstallCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install ENV... --repo URL",
		Short: "Put the agent into a cluster",
		Long: `Put the agent into the state namespace of a cluster, or update it there.

It takes the flags of kedge run and hands them to the agent. The files that they
name go into Secrets, and so do the Git credentials and sops keys that environment
variables give. Any other variable or file that a default names is the pod's, not
yours. A later install adds to the Secrets and removes nothing from them.`,
		Example: `  kedge install prod --repo https://git.example.com/shop/deploy.git \
    --image registry.example.com/kedge:v1 --git-token-file token --sops-key-file prod.agekey
  kedge install prod --repo https://git.example.com/shop/deploy.git --namespaced --state-namespace shop
  kedge install prod --repo https://git.example.com/shop/deploy.git --print --without-secrets`,
		Args: cobra.MinimumNArgs(1),
	}
	var in install.Installation
	var onlyPrint, withoutSecrets bool
	flags := cmd.Flags()
	flags.StringVar(&in.Image, "image", "", "the agent's image (default: kedge:VERSION, as make image names it)")
	flags.BoolVar(&in.Namespaced, "namespaced", false, "confine the agent by Roles to the state namespace and any --namespaces, which must exist")
	flags.BoolVar(&in.Failover, "failover", false, "run a second agent as a standby")
	flags.BoolVar(&onlyPrint, "print", false, "print the objects and contact no cluster")
	flags.BoolVar(&onlyPrint, "dry-run", false, "the same as --print")
	flags.BoolVar(&withoutSecrets, "without-secrets", false, "leave out the Secrets, so that what is printed can go into Git")
	kube, out := addKubeFlags(cmd), a.addOutputFlag(cmd, "text")
	handed := addHandedFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, environments []string) error {
		in.Namespace, in.Environments = kube.stateNamespace, environments
		if err := in.Check(); err != nil {
			return err
		}
		if err := handed.handTo(&in, a); err != nil {
			return err
		}
		if level := cmd.Flag("log-level"); level.Changed {
			in.AddFlag(level.Name, level.Value.String())
		}
		in.FurtherNamespaces = handed.run.engine.namespaces
		in.Namespaced = in.Namespaced || len(in.FurtherNamespaces) > 0
		if withoutSecrets {
			in.Credentials = install.Credentials{}
		}
		if in.Image == "" {
			in.Image = "kedge:" + buildinfo.Version()
			a.warn("the nodes must have the image %s; to pull one from your registry, pass --image", in.Image)
		}
		if onlyPrint {
			return printInstallation(a, out, in)
		}
		return applyInstallation(cmd, kube, out, in)
	}
	return cmd
}

func printInstallation(a *app, out *output, in install.Installation) error {
	objects, err := in.Objects()
	if err != nil {
		return err
	}
	secrets := in.Secrets()
	if len(secrets) > 0 {
		a.warn("the output holds credentials, so don't commit it; --without-secrets leaves them out")
	}
	var items []map[string]any
	for _, object := range append(objects, secrets...) {
		items = append(items, object.Unstructured().Object)
	}
	return out.print(listOf(items), func(w io.Writer) error {
		for _, item := range items {
			document, err := yaml.Marshal(item)
			if err != nil {
				return err
			}
			fmt.Fprintf(w, "---\n%s", document)
		}
		return nil
	})
}

func applyInstallation(cmd *cobra.Command, kube *kubeFlags, out *output, in install.Installation) error {
	config, err := kube.config()
	if err != nil {
		return err
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	outcomes, err := in.Apply(cmd.Context(), client)
	if len(outcomes) == 0 {
		return err
	}
	var rows [][]string
	for _, outcome := range outcomes {
		result := "applied"
		if outcome.Left != "" {
			result = "left: " + outcome.Left
		}
		rows = append(rows, []string{outcome.Object.String(), result})
	}
	err = errors.Join(err, out.printText(outcomes, table(rows)))
	if err == nil {
		out.app.stderr.printf("next: kubectl --namespace %s logs --follow deployment/kedge\n", in.Namespace)
	}
	return err
}
