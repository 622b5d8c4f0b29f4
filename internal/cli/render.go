package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"kedge/internal/environment"
	"kedge/internal/inputs"
	"kedge/internal/render"
)

// rendersAhead releases are resolved while the workers render others.
const rendersAhead = 16

func newRenderCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render TARGET",
		Short: "Print the objects of an environment or release",
		Long: `Print the objects of an environment or release, with CRDs and hooks, as
helm template --include-crds would. It needs no cluster and no key: lookup finds
nothing, placeholders stand for encrypted values, and the data of Secrets is
hidden, unless --show-secrets is given.`,
		Example: `  kedge render prod/web
  kedge render prod --cluster eu --kube-version 1.34.0
  kedge render prod/web -o json | jq '.items[].metadata.name'`,
		Args: cobra.ExactArgs(1),
	}
	repo, flags, out := addRepoFlags(cmd), addOfflineResolverFlags(cmd), a.addOutputFlag(cmd, "yaml")
	var offline render.Target
	addCapabilityFlags(cmd, &offline)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := environment.ParseTarget(args[0])
		if err != nil {
			return err
		}
		offline.RawCRDs = out.format != formatJSON
		return flags.withRepository(cmd.Context(), a, repo, func(repository environment.Repository, resolver *inputs.Resolver) error {
			resolver.Renderer.Warm()
			env, err := environment.NewLoader().Load(repository, target.Environment, flags.cluster)
			if err != nil {
				return err
			}
			releases, err := env.Select(target.Release)
			if err != nil {
				return err
			}
			return printRendered(cmd.Context(), out, resolver, releases, offline)
		})
	}
	return cmd
}

// printRendered prints the releases that render, in order, and then why the others don't.
func printRendered(ctx context.Context, out *output, resolver *inputs.Resolver, releases []*environment.Release, target render.Target) error {
	printouts, errs := make([]printout, len(releases)), make([]error, len(releases))
	var group errgroup.Group
	group.SetLimit(rendersAhead)
	for i, release := range releases {
		group.Go(func() error {
			printouts[i], errs[i] = renderRelease(ctx, resolver, release, target)
			return errs[i]
		})
	}
	failed := group.Wait() != nil
	if ctx.Err() != nil {
		return ctx.Err()
	}
	err := printAll(out, printouts)
	for i, release := range releases {
		if errs[i] != nil {
			out.app.printError(release.Target().String(), errs[i])
		}
	}
	if err == nil && failed {
		return errReported
	}
	return err
}

func renderRelease(ctx context.Context, resolver *inputs.Resolver, release *environment.Release, target render.Target) (printout, error) {
	in, err := resolver.Resolve(ctx, release)
	if err != nil {
		return printout{}, err
	}
	result, err := resolver.Render(ctx, in, target)
	if err != nil {
		return printout{}, err
	}
	var hooks strings.Builder
	for _, hook := range result.Hooks {
		fmt.Fprintf(&hooks, "%s%s\n%s\n", render.DocumentStart, hook.Path, hook.Manifest)
	}
	if !target.RawCRDs {
		return jsonPrintout(resolver.Masker, result, hooks.String())
	}
	texts := []string{result.RawCRDs, result.Manifest, hooks.String()}
	for i := range texts {
		if texts[i], err = withoutSecretData(resolver.Masker, texts[i]); err != nil {
			return printout{}, err
		}
	}
	return printout{texts: texts}, nil
}
