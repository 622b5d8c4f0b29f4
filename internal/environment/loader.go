package environment

import (
	"errors"
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
)

// Loader loads environments, and reads again only the release folders that a
// commit touched. It serves one gitsource.Source, and is safe for concurrent use.
type Loader struct {
	mu       sync.Mutex
	previous *simplelru.LRU[loadKey, *memory]
}

type loadKey struct{ dir, cluster string }

// memory is what one load leaves for the next. It holds no view of the head.
type memory struct {
	configText string
	releases   []*Release // as each folder alone defines it
	pins       pins
}

// NewLoader returns a Loader that remembers the last load of each recent environment.
func NewLoader() *Loader {
	const mostEnvironments = 64
	previous, _ := simplelru.NewLRU[loadKey, *memory](mostEnvironments, nil) // fails only for a size below 1
	return &Loader{previous: previous}
}

// Load reads an environment as a cluster sees it. It fails if the environment
// is missing or empty, or environment.yaml is wrong. A broken release is
// listed with its Err.
func (l *Loader) Load(repo Repository, name, cluster string) (*Environment, error) {
	c, err := readConfig(repo, name)
	if err != nil {
		return nil, err
	}
	return l.load(c, cluster)
}

// LoadAll loads an environment once for each of its clusters, or once if it
// lists none. Where the errors in environment.yaml leave the releases readable,
// it returns both, so that a check can go on.
func (l *Loader) LoadAll(repo Repository, name string) ([]*Environment, error) {
	c, configErr := readConfig(repo, name)
	if c == nil || !c.readable {
		return nil, configErr
	}
	clusters := c.clustersOrNone()
	all := make([]*Environment, len(clusters))
	for i, cluster := range clusters {
		var err error
		if all[i], err = l.load(c, cluster); err != nil {
			return nil, errors.Join(configErr, err)
		}
	}
	return all, configErr
}

// LoadRelease reads one folder for each of the environment's clusters, and no other
// folder, so it doesn't check dependsOn. It returns nil if there is no such release.
func LoadRelease(repo Repository, target Target) ([]*Release, error) {
	c, err := readConfig(repo, target.Environment)
	if err != nil {
		return nil, err
	}
	c.entries = slices.DeleteFunc(slices.Clone(c.entries), func(e gitsource.Entry) bool { return e.Name != target.Release })
	var all []*Release
	for _, cluster := range c.clustersOrNone() {
		vars, err := c.choose(cluster)
		if err != nil {
			return nil, err
		}
		dir := repo.Dir(c.Name)
		_, releases := (&scan{config: c, dir: dir, vars: vars, views: newViews(repo, dir, pins{})}).releases(nil)
		all = append(all, releases...)
	}
	return all, nil
}

func (c *config) clustersOrNone() []string {
	if len(c.Clusters) == 0 {
		return []string{""}
	}
	return c.Clusters
}

func (l *Loader) load(c *config, cluster string) (*Environment, error) {
	vars, err := c.choose(cluster)
	if err != nil {
		return nil, err
	}
	dir := c.Repository.Dir(c.Name)
	key := loadKey{dir, cluster}
	l.mu.Lock()
	last, known := l.previous.Get(key)
	l.mu.Unlock()
	if !known || last.configText != c.text {
		last = &memory{}
	}

	s := scan{config: c, dir: dir, vars: vars, views: newViews(c.Repository, dir, last.pins)}
	defined, releases := s.releases(last.releases)
	l.mu.Lock()
	l.previous.Add(key, &memory{configText: c.text, releases: defined, pins: s.views.pins})
	l.mu.Unlock()

	environment := c.Environment
	if environment.Releases = relate(releases); len(environment.Releases) == 0 {
		return nil, failure.New(failure.Config, "environment %s has %w", c.Name, ErrEmpty).At(dir, 0).
			WithHint("add one with kedge add %s/NAME; an empty environment is never synced", c.Name)
	}
	return &environment, nil
}

// scan is one pass over an environment's folders.
type scan struct {
	config *config
	dir    string
	vars   map[string]any
	views  *views
}

// releases returns the folders' definitions, to remember, and copies of them bound to this commit.
func (s *scan) releases(last []*Release) (defined, bound []*Release) {
	entries := folders(s.views.head, s.dir, s.config.entries)
	defined, bound = make([]*Release, 0, len(entries)), make([]*Release, 0, len(entries))
	for _, entry := range entries {
		for len(last) > 0 && last[0].Folder < entry.Name {
			last = last[1:]
		}
		var definition *Release
		if len(last) > 0 && s.isCurrent(last[0], entry) {
			definition = last[0]
		} else if definition = s.readFolder(entry); definition == nil {
			continue
		}
		release := *definition
		release.Files, _ = s.views.at(release.Pin) // a bad pin is in Err
		release.seenIn = s.views
		defined, bound = append(defined, definition), append(bound, &release)
	}
	return defined, bound
}

func (s *scan) isCurrent(r *Release, entry gitsource.Entry) bool {
	if r.Folder != entry.Name || r.folderID != entry.ID || r.Err != nil {
		return false
	}
	files, err := s.views.at(r.Pin)
	return err == nil && r.reads.Unchanged(files)
}
