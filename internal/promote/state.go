package promote

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/secrets"
	"kedge/internal/values"
)

// Scope says what counts as a release's state besides its chart, plain values and patches.
type Scope struct {
	Settings bool // the rest of release.yaml
	Secrets  bool // sops files
}

// state is one release at one commit.
type state struct {
	repo   environment.Repository
	target environment.Target
	// releases has one for each cluster, and none if the release doesn't exist there.
	releases variants
	// digests are by cluster, and equal where the release means the same, whatever its comments and layout.
	digests map[string]string
	reads   []string // besides what the releases name
	err     error    // why it can't be resolved
}

func (s *state) exists() bool                  { return len(s.releases) > 0 }
func (s *state) release() *environment.Release { return s.releases[0] }
func (s *state) commit() string                { return s.repo.Snapshot.Commit().Hash }

// equals goes by the clusters that both states have, so that listing another is no change.
func (s *state) equals(other *state) bool {
	shared := s.sharesCluster(other)
	for cluster, digest := range s.digests {
		for otherCluster, otherDigest := range other.digests {
			if digest != otherDigest && (cluster == otherCluster || !shared) {
				return false
			}
		}
	}
	return s.exists() == other.exists()
}

func (s *state) sharesCluster(other *state) bool {
	return slices.ContainsFunc(s.releases, other.hasClusterOf)
}

func (s *state) hasClusterOf(release *environment.Release) bool {
	_, has := s.digests[release.Cluster]
	return has
}

// stateOf fails only for trouble that may pass. A release that is broken has a state too.
func (p *Planner) stateOf(ctx context.Context, repo environment.Repository, target environment.Target, scope Scope) (*state, error) {
	s := &state{repo: repo, target: target, digests: map[string]string{}}
	s.releases, s.err = environment.LoadRelease(repo, target)
	for _, release := range s.releases {
		digest, reads, err := p.digest(ctx, release, scope)
		if err != nil {
			folder, _ := repo.Snapshot.Stat(release.Dir) // without it the error alone tells states apart
			digest, s.err = fmt.Sprint(folder.ID, release.Fingerprint, err), err
		}
		s.digests[release.Cluster], s.reads = digest, append(s.reads, reads...)
	}
	if failure.IsTemporary(s.err) || ctx.Err() != nil {
		return nil, errors.Join(s.err, ctx.Err())
	}
	return s, nil
}

// stateAt is stateOf for another commit of s's repository, in which the release's folder may have another name.
func (p *Planner) stateAt(ctx context.Context, s *state, commit string, scope Scope) (*state, error) {
	snapshot, err := s.repo.Snapshot.At(commit)
	if err != nil {
		return nil, err
	}
	repo := environment.Repository{Snapshot: snapshot, Root: s.repo.Root}
	other, err := p.stateOf(ctx, repo, s.target, scope)
	if err != nil || other.exists() || other.err != nil || !s.exists() || s.release().Name == "" {
		return other, err
	}
	env, err := load(environment.NewLoader(), repo, s.target.Environment)
	if err != nil {
		return nil, err
	}
	for _, release := range env.Releases {
		if release.Name == s.release().Name && release.Namespace == s.release().Namespace {
			return p.stateOf(ctx, repo, release.Target(), scope)
		}
	}
	return other, nil
}

// digest fetches no chart, so that history can be searched while a registry is down.
func (p *Planner) digest(ctx context.Context, release *environment.Release, scope Scope) (digest string, reads []string, err error) {
	if release.Err != nil {
		return "", nil, release.Err
	}
	r, files := *release, environment.Record(release.Files)
	r.Files = files
	fetched := r.Chart
	fetched.Path = "" // a chart in the repository counts by its content, and may move
	meaning := []any{fetched, r.Patches}
	r.Layers = slices.DeleteFunc(slices.Clone(r.Layers), func(layer environment.Layer) bool {
		data, _ := release.Files.ReadFile(layer.Path) // resolving reports the error
		if scope.Secrets && secrets.IsEncrypted(data) {
			meaning = append(meaning, secrets.Ciphertexts(data)) // all booleans have one placeholder
		}
		return !scope.Secrets && maybeSecret(layer.Path, data)
	})
	if scope.Settings {
		meaning = append(meaning, r.Settings, r.Name, r.Namespace, r.DependsOn)
	}
	if r.Chart.Repo != "" {
		layers, err := p.Inputs.Layers(ctx, &r)
		if err != nil {
			return "", files.Footprint().Paths(), err
		}
		meaning = append(meaning, values.Merge(layers))
	} else {
		in, err := p.Inputs.Resolve(ctx, &r)
		if err != nil {
			return "", files.Footprint().Paths(), err
		}
		meaning = append(meaning, in.Values, in.Chart.Digest)
	}
	encoded, err := json.Marshal(meaning)
	return fmt.Sprintf("%x", sha256.Sum256(encoded)), files.Footprint().Paths(), err
}

// related is the release with the faults that only its whole environment shows, such as a file that nothing uses.
func (s *state) related(loader *environment.Loader) (variants, error) {
	env, err := load(loader, s.repo, s.target.Environment)
	if err == nil {
		_, err = env.Release(s.target.Release)
	}
	if err != nil {
		return nil, err
	}
	return env.folders[s.target.Release], nil
}

// watched lists the paths at which a commit can change the state.
func (s *state) watched() []string {
	env := s.repo.Dir(s.target.Environment)
	paths := slices.Concat(s.reads, s.releases.paths(), []string{
		path.Join(env, s.target.Release), path.Join(s.repo.Root, "base", s.target.Release),
		path.Join(env, "environment.yaml"), path.Join(env, "environment.yml"),
	})
	if s.exists() && s.release().Pin != "" {
		paths = slices.DeleteFunc(paths, func(name string) bool { return !environment.Within(env, name) })
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// differingFrom lists the watched paths that are not the same in the other state's commit.
func (s *state) differingFrom(other *state) []string {
	return slices.DeleteFunc(s.watched(), func(name string) bool {
		here, _ := s.repo.Snapshot.Stat(name) // what is absent has no id
		there, _ := other.repo.Snapshot.Stat(name)
		return here.ID == there.ID
	})
}

// existing returns the state of a release that must be there, broken or not.
func (p *Planner) existing(ctx context.Context, repo environment.Repository, target environment.Target, scope Scope) (*state, error) {
	s, err := p.stateOf(ctx, repo, target, scope)
	if err != nil || s.exists() {
		return s, err
	}
	if s.err == nil {
		dir := path.Join(repo.Dir(target.Environment), target.Release)
		for commit, err := range repo.Snapshot.Log(dir) {
			if err != nil {
				return nil, err
			}
			return nil, failure.New(failure.Config, "%s was removed by commit %s", target, short(commit.Hash)).
				WithHint("git revert brings back all that it took out, and git checkout %s~ -- :/%s this release alone", short(commit.Hash), dir)
		}
	}
	_, err = s.related(environment.NewLoader())
	return nil, err
}
