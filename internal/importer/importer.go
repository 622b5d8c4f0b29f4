// Package importer turns a cluster's Helm releases into release folders. What it
// can't know or mustn't write it leaves out in such a way that kedge refuses the
// release until a person has supplied it.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"kedge/internal/cluster"
	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/revision"
	"kedge/internal/scaffold"
	"kedge/internal/spelling"
)

const parallelReads = 8

// Options say what to import and where to.
type Options struct {
	Cluster     *cluster.Client
	Repository  environment.Repository
	Environment string
	// Namespaces and Releases (NAME or NAMESPACE/NAME) narrow the import; empty means all.
	Namespaces, Releases []string
	// ChartRepos gives the repositories of charts by their name.
	ChartRepos map[string]string
	// Recipients are the age keys to encrypt secrets for. OwnRecipients serve if .sops.yaml has no rule either.
	Recipients, OwnRecipients []string
}

// Outcome is what became of one release.
type Outcome struct {
	revision.Key
	// Folder is empty if the release was skipped.
	Folder  string `json:"folder,omitempty"`
	Skipped string `json:"skipped,omitempty"`
	Chart   string `json:"chart,omitempty"`
	Version string `json:"version,omitempty"`
	// Secrets are the paths of the values that were kept out of values.yaml.
	Secrets []string `json:"secrets,omitempty"`
	// ToDo must be done before the release can be synced. Notes are worth knowing.
	ToDo  []string `json:"todo,omitempty"`
	Notes []string `json:"notes,omitempty"`
}

// Plan reads the cluster and returns the new files. It changes nothing.
func Plan(ctx context.Context, o Options) ([]Outcome, scaffold.Files, error) {
	releases, err := o.find(ctx)
	if err != nil {
		return nil, nil, err
	}
	folders, err := o.assignFolders(releases)
	if err != nil {
		return nil, nil, err
	}
	var outcomes []Outcome
	files := scaffold.Files{}
	for _, r := range releases {
		if r.Skipped == "" {
			written, err := o.write(ctx, r, folders)
			if err != nil {
				return nil, nil, fmt.Errorf("%s: %w", r.Key, err)
			}
			maps.Copy(files, written)
		}
		outcomes = append(outcomes, r.Outcome)
	}
	return outcomes, files, nil
}

// release is a Helm release on its way to a folder.
type release struct {
	Outcome
	content *revision.Content
	flux    *helmRelease // nil unless Flux manages it
	file    releaseFile
}

func (r *release) todo(format string, args ...any) {
	r.ToDo = append(r.ToDo, fmt.Sprintf(format, args...))
}

func (r *release) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// find returns the chosen releases, sorted.
func (o Options) find(ctx context.Context) ([]*release, error) {
	helmReleases, err := listHelmReleases(ctx, o.Cluster, o.Namespaces)
	if err != nil {
		return nil, err
	}
	store := revision.NewStore(o.Cluster)
	revisions, err := store.List(ctx, "", o.Namespaces...)
	if err != nil {
		return nil, err
	}
	var releases []*release
	var known []string
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelReads)
	for stored, history := range revision.Group(revisions) {
		r := &release{Key: stored, flux: helmReleases[stored]}
		if r.flux != nil {
			r.Namespace = r.flux.namespace
		}
		if len(o.Namespaces) > 0 && !slices.Contains(o.Namespaces, r.Namespace) && !slices.Contains(o.Namespaces, stored.Namespace) {
			continue
		}
		known = append(known, r.Name, r.String())
		if len(o.Releases) == 0 || slices.Contains(o.Releases, r.Name) || slices.Contains(o.Releases, r.String()) {
			releases = append(releases, r)
			reads.Go(func() error { return r.load(ctx, store, history) })
		}
	}
	errs := []error{reads.Wait()}
	for _, name := range o.Releases {
		if !slices.Contains(known, name) {
			errs = append(errs, failure.New(failure.API, "the cluster has no Helm release %q", name).WithHint("%s", spelling.Hint(name, known)))
		}
	}
	slices.SortFunc(releases, func(a, b *release) int { return cmp.Compare(a.String(), b.String()) })
	return releases, errors.Join(errs...)
}

// load reads the revision that runs, or notes why the release is skipped.
func (r *release) load(ctx context.Context, store *revision.Store, history revision.History) error {
	latest := history.Latest()
	switch {
	case latest.Owner != "":
		r.Skipped = "kedge manages it already, as " + latest.Owner
	case latest.Disowned:
		r.Skipped = "kedge has handed it back to Helm"
	case latest.Status == revision.Uninstalled || latest.Status == revision.Uninstalling:
		r.Skipped = "it is " + string(latest.Status)
	}
	if r.Skipped != "" {
		return nil
	}
	chosen := latest
	if good := history.LastGood(); good.Number != 0 && good.Number != latest.Number {
		chosen = good
		r.note("revision %d is %s; the folder has revision %d, the last that deployed", latest.Number, latest.Status, good.Number)
	}
	payload, err := store.Payload(ctx, chosen)
	if err != nil {
		return err
	}
	content, _, err := payload.Decode()
	if err != nil || content.Metadata == nil {
		r.Skipped = fmt.Sprintf("revision %d can't be read", chosen.Number)
		return nil //nolint:nilerr // one damaged release doesn't stop the others
	}
	r.content, r.Namespace = content, cmp.Or(content.TargetNamespace(), r.Namespace)
	r.Chart, r.Version = content.Metadata.Name, content.Metadata.Version
	return nil
}

// assignFolders gives each release a free folder, and returns the folders of all releases by the
// keys of their HelmReleases, which is how dependsOn names them.
func (o Options) assignFolders(releases []*release) (map[revision.Key]string, error) {
	existing, err := o.existingFolders()
	if err != nil {
		return nil, err
	}
	namesakes := map[string]int{}
	for _, r := range releases {
		if folder, ok := existing[r.Key]; ok && r.Skipped == "" {
			r.Skipped = "it is in the repository already, as " + path.Join(o.Environment, folder)
		}
		if r.Skipped == "" {
			namesakes[r.Name]++
		}
	}
	taken := map[string]bool{}
	isFree := func(folder string) bool {
		return !taken[folder] && !o.has(path.Join(o.Repository.Dir(o.Environment), folder))
	}
	folders := map[revision.Key]string{}
	for _, r := range releases {
		switch qualified := r.Namespace + "-" + r.Name; {
		case r.Skipped != "":
		case namesakes[r.Name] == 1 && isFree(r.Name):
			r.Folder = r.Name
		case isFree(qualified):
			r.Folder = qualified
		default:
			r.Skipped = fmt.Sprintf("the folder %s is taken", path.Join(o.Environment, qualified))
		}
		taken[r.Folder] = true
		if r.flux != nil {
			folders[r.flux.Metadata] = cmp.Or(r.Folder, existing[r.Key])
		}
	}
	return folders, nil
}

func (o Options) existingFolders() (map[revision.Key]string, error) {
	views, err := environment.NewLoader().LoadAll(o.Repository, o.Environment)
	if errors.Is(err, environment.ErrMissing) || errors.Is(err, environment.ErrEmpty) {
		err = nil
	}
	folders := map[revision.Key]string{}
	for _, view := range views {
		for _, r := range view.Releases {
			folders[revision.Key{Namespace: r.Namespace, Name: r.Name}] = r.Folder
		}
	}
	return folders, err
}

func (o Options) has(file string) bool {
	_, err := o.Repository.Snapshot.Stat(file)
	return err == nil
}
