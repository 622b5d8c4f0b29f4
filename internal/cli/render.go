package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/yaml"

	"kedge/internal/environment"
	"kedge/internal/inputs"
	"kedge/internal/manifest"
	"kedge/internal/mask"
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
	cmd.Flags().StringVar(&offline.KubeVersion, "kube-version", "", "Kubernetes `version` that charts see (default: the newest that kedge knows)")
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

// printout is one release, masked: as YAML texts if its CRDs are raw, else as JSON items.
type printout struct {
	texts []string
	items []json.RawMessage
}

// printAll writes YAML piece by piece, for CRDs alone can be many MiB.
func printAll(out *output, printouts []printout) error {
	items := []json.RawMessage{}
	for _, p := range printouts {
		items = append(items, p.items...)
		for _, text := range p.texts {
			if _, err := io.WriteString(out.app.stdout, text); err != nil {
				return err
			}
		}
	}
	if out.format != formatJSON {
		return nil
	}
	return out.printJSON(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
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

func jsonPrintout(masker *mask.Masker, result *render.Result, hooks string) (printout, error) {
	hookObjects, err := manifest.Parse(hooks)
	if err != nil {
		return printout{}, err
	}
	var p printout
	for _, object := range slices.Concat(result.CRDs, result.Objects, hookObjects) {
		item, err := json.Marshal(masker.Object(object.Unstructured()))
		if err != nil {
			return printout{}, err
		}
		p.items = append(p.items, item)
	}
	return p, nil
}

var secretKind = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`kind["']?\s*:\s*(?:\*|(?:[&!]\S+\s+)*["']?Secret(?:List)?\b)`)
})

// withoutSecretData rewrites the documents that hold Secrets and leaves the text of all others.
func withoutSecretData(masker *mask.Masker, stream string) (string, error) {
	if masker == nil || !secretKind().MatchString(stream) {
		return stream, nil
	}
	var masked strings.Builder
	masked.Grow(len(stream))
	for stream != "" {
		end := len(stream)
		if next := strings.Index(stream, "\n"+render.DocumentStart); next >= 0 {
			end = next + 1
		}
		document := stream[:end]
		stream = stream[end:]
		if !secretKind().MatchString(document) {
			masked.WriteString(document)
			continue
		}
		objects, err := manifest.Parse(document)
		if err != nil {
			return "", err
		}
		for _, object := range objects {
			text, err := yaml.Marshal(masker.Object(object.Unstructured()).Object)
			if err != nil {
				return "", err
			}
			fmt.Fprintf(&masked, "%s%s\n%s", render.DocumentStart, object.Source, text)
		}
	}
	return masked.String(), nil
}
