package cli

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"path"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"kedge/internal/chart"
	"kedge/internal/environment"
	"kedge/internal/inputs"
	"kedge/internal/values"
)

func newValuesCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "values ENV/RELEASE",
		Short: "Print a release's merged values, and where each comes from",
		Long: `Print what the chart's templates see: its defaults, with the release's
layers merged over them. It needs no sops key: a placeholder of the same type
stands for each encrypted value.`,
		Example: `  kedge values prod/web
  kedge values prod/web --explain
  kedge values prod/web --cluster eu --no-defaults --show-secrets`,
		Args: cobra.ExactArgs(1),
	}
	repo, resolve, out := addRepoFlags(cmd), addOfflineResolverFlags(cmd), a.addOutputFlag(cmd, "yaml")
	explain := cmd.Flags().Bool("explain", false, "give each value's file and line, and what it overrode")
	noDefaults := cmd.Flags().Bool("no-defaults", false, "leave out the chart's defaults, giving a file for helm -f")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := parseReleaseTarget(args[0])
		if err != nil {
			return err
		}
		return resolve.withRepository(cmd.Context(), a, repo, func(repository environment.Repository, resolver *inputs.Resolver) error {
			env, err := environment.NewLoader().Load(repository, target.Environment, resolve.cluster)
			if err != nil {
				return err
			}
			release, err := env.Release(target.Release)
			if err != nil {
				return err
			}
			computed, err := computeValues(cmd.Context(), resolver, release, !*noDefaults)
			if err != nil {
				a.printError(target.String(), err)
				return errReported
			}
			return printValues(out, computed, *explain)
		})
	}
	return cmd
}

func computeValues(ctx context.Context, resolver *inputs.Resolver, release *environment.Release, withDefaults bool) (*values.Computed, error) {
	if release.Err != nil {
		return nil, release.Err
	}
	if !withDefaults || release.Manifests != "" {
		layers, err := resolver.Layers(ctx, release)
		return values.WithoutDefaults(layers), err
	}
	in, err := resolver.Resolve(ctx, release)
	if err != nil {
		return nil, err
	}
	loaded, err := in.Chart.Parse()
	if err != nil {
		return nil, err
	}
	computed, err := values.Compute(loaded, cmp.Or(in.Chart.Dir, in.Chart.Name+"-"+in.Chart.Version+".tgz"), in.Layers)
	computed.Relocate(func(file string, text []byte) string { return originOf(in.Chart.Files, file, text) })
	return computed, err
}

// originOf finds a chart's file in Git by its text, unless it is there under the name given.
func originOf(files []chart.File, name string, text []byte) string {
	found := name
	for _, file := range files {
		if file.Origin == name {
			return name
		}
		if path.Base(file.Origin) == path.Base(name) && bytes.Equal(file.Data, text) {
			found = file.Origin
		}
	}
	return found
}

func printValues(out *output, computed *values.Computed, explain bool) error {
	if explain {
		origins := computed.Explain()
		return out.print(origins, func(w io.Writer) error { return values.WriteOrigins(w, origins) })
	}
	return out.print(computed.Values, func(w io.Writer) error {
		text, err := yaml.Marshal(computed.Values)
		if err == nil {
			_, err = w.Write(text)
		}
		return err
	})
}
