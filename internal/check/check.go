// Package check finds every error of a repository that shows without a cluster or a key.
package check

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kedge/internal/chart"
	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/inputs"
	"kedge/internal/render"
	"kedge/internal/spelling"
	"kedge/internal/values"
)

// Options narrow a check.
type Options struct {
	// Targets are what to check; none means every environment.
	Targets []environment.Target
	// Cluster picks one cluster of the environments that list some; empty means each in turn.
	Cluster string
	// Offline is what templates see of a cluster.
	Offline render.Target
}

type checker struct {
	Options
	repo         environment.Repository
	resolver     *inputs.Resolver
	loader       *environment.Loader
	vocabularies sync.Map // a func() *values.Vocabulary by chart digest
	report       Report
}

// Run validates and renders the releases, side by side. It fails only if ctx
// ends; all that is wrong with the repository is in the report.
func Run(ctx context.Context, repo environment.Repository, resolver *inputs.Resolver, options Options) (*Report, error) {
	c := &checker{Options: options, repo: repo, resolver: resolver, loader: environment.NewLoader(), report: Report{Problems: []Problem{}}}
	names, err := environment.Names(repo)
	c.report.add(problems(Error, environment.Target{}, err))

	var outcomes [][]*outcome
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0)) // while one release renders, the next is read
	for _, name := range c.chosen(names) {
		for _, env := range c.load(name, names) {
			var ofCluster []*outcome
			for _, release := range c.releases(env) {
				o := &outcome{release: release}
				ofCluster = append(ofCluster, o)
				group.Go(func() error {
					c.checkRelease(ctx, env, o)
					return ctx.Err()
				})
			}
			outcomes = append(outcomes, ofCluster)
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, ofCluster := range outcomes {
		findDoubleClaims(ofCluster)
	}
	all := slices.Concat(outcomes...)
	if len(c.Targets) == 0 && c.Cluster == "" && c.report.Errors == 0 && !slices.ContainsFunc(all, func(o *outcome) bool { return !o.resolved }) {
		c.warnOfUnusedBase(all)
	}
	c.report.collect(all)
	return &c.report, nil
}

func (c *checker) chosen(names []string) []string {
	if len(names) == 0 {
		return nil
	}
	if len(c.Targets) == 0 {
		chosen, err := environment.NamesFor(c.repo, c.Cluster)
		c.report.add(problems(Error, environment.Target{}, err))
		return chosen
	}
	var chosen []string
	for _, target := range c.Targets {
		chosen = append(chosen, target.Environment)
	}
	slices.Sort(chosen)
	return slices.Compact(chosen)
}

// load returns an environment as each of the chosen clusters sees it.
func (c *checker) load(name string, names []string) []*environment.Environment {
	c.report.Environments++
	target := environment.Target{Environment: name}
	all, err := c.loader.LoadAll(c.repo, name)
	c.report.add(problems(Error, target, err))
	if len(all) == 0 {
		return nil
	}
	if env := all[0]; env.PromoteFrom != "" && !slices.Contains(names, env.PromoteFrom) {
		c.report.add(problems(Error, target, failure.New(failure.Config, "promoteFrom names %q, which is no environment", env.PromoteFrom).
			At(env.File, env.PromoteFromLine).WithHint("%s", spelling.Hint(env.PromoteFrom, names))))
	}
	if c.Cluster == "" || err != nil {
		return all
	}
	env, err := c.loader.Load(c.repo, name, c.Cluster)
	if err != nil {
		c.report.add(problems(Error, target, err))
		return nil
	}
	return []*environment.Environment{env}
}

func (c *checker) releases(env *environment.Environment) []*environment.Release {
	if len(c.Targets) == 0 || slices.Contains(c.Targets, environment.Target{Environment: env.Name}) {
		return env.Releases
	}
	var chosen []*environment.Release
	for _, target := range c.Targets {
		if target.Environment != env.Name {
			continue
		}
		release, err := env.Release(target.Release)
		c.report.add(problems(Error, target, err))
		if err == nil && !slices.Contains(chosen, release) {
			chosen = append(chosen, release)
		}
	}
	return chosen
}

// outcome is what checking one release for one cluster found.
type outcome struct {
	release  *environment.Release
	problems []Problem
	claims   []claim
	// reads are the paths that resolving looked at, if it succeeded.
	reads    []string
	resolved bool
	// clusterKinds are the kinds without a namespace that its CRDs define.
	clusterKinds []schema.GroupKind
}

func (o *outcome) add(severity Severity, err error) {
	o.problems = append(o.problems, problems(severity, o.release.Target(), err)...)
}

func (c *checker) checkRelease(ctx context.Context, env *environment.Environment, o *outcome) {
	o.add(Error, o.release.Err)
	in := c.resolve(ctx, o)
	if in != nil {
		result, err := c.resolver.Render(ctx, in, c.Offline)
		o.add(Error, err)
		if err == nil {
			o.noteClaims(result)
		}
		o.warn(in.Layers, c.vocabulary(in.Chart))
		o.reads, o.resolved = in.Reads.Paths(), true
		o.noteHeldBack(env.HeldBack(o.release, o.reads...))
		return
	}
	layers, err := c.resolver.Layers(ctx, o.release)
	o.add(Error, err)
	o.warn(layers, nil)
	o.noteHeldBack(env.HeldBack(o.release))
}

// resolve also takes a broken release whose inputs are known, so that one error doesn't hide the next.
func (c *checker) resolve(ctx context.Context, o *outcome) *inputs.Inputs {
	if !o.release.Renderable {
		return nil
	}
	release := *o.release
	release.Err = nil
	in, err := c.resolver.Resolve(ctx, &release)
	o.add(Error, err)
	return in
}

func (o *outcome) warn(layers []*values.Layer, known *values.Vocabulary) {
	for _, layer := range layers {
		o.add(Warning, layer.Warnings(known))
	}
}

func (o *outcome) noteHeldBack(files []string) {
	if len(files) > 0 {
		o.add(Note, failure.New(failure.Config, "the pin %.12s holds back changes to %s", o.release.Pin, strings.Join(files, ", ")).
			At(o.release.File, 0).WithHint("kedge promote or kedge pin moves it"))
	}
}

// vocabulary studies each chart once. It is nil for manifests, and for a chart that doesn't load.
func (c *checker) vocabulary(pkg *chart.Package) *values.Vocabulary {
	if pkg.Manifests != nil {
		return nil
	}
	study, _ := c.vocabularies.LoadOrStore(pkg.Digest, sync.OnceValue(func() *values.Vocabulary {
		loaded, err := pkg.Parse()
		if err != nil {
			return nil
		}
		return values.NewVocabulary(loaded)
	}))
	return study.(func() *values.Vocabulary)()
}
