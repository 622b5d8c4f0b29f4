package chart

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/sync/singleflight"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/sized"
)

// The memory that a store spends on what it may need again.
const (
	packageBudget = 16 << 20
	indexBudget   = 16 << 20
)

// DefaultCacheSize bounds the archives on disk.
const DefaultCacheSize = 512 << 20

// Options are the operator's settings; nothing in the Git repository adds to
// them. Files are read for each download, so that they can be rotated.
type Options struct {
	CacheDir  string // keeps fetched archives between runs; empty for memory alone
	CacheSize int64  // in bytes; 0 for the default
	// CredentialsFile lists repositories and registries in the format of Helm's repositories.yaml.
	CredentialsFile string
	// DockerConfigs are files in the format of Docker's config.json. They may be missing.
	DockerConfigs []string
	CAFile        string // trusted besides the system's authorities
	// Keyring holds PGP public keys. If set, one of them must have signed each fetched chart.
	Keyring string
}

// Store loads packages and caches them. It is safe for concurrent use.
type Store struct {
	options  Options
	disk     *diskCache
	packages *sized.Cache[string, cached]
	indexes  *sized.Cache[string, *index]
	flights  singleflight.Group
}

// cached is a package with what it was made from.
type cached struct {
	pkg *Package
	// seen holds the ids of the paths in Git that a folder's package depends on.
	seen map[string]string
}

// NewStore checks the files that the options name, and fetches nothing yet.
func NewStore(options Options) (*Store, error) {
	_, accessErr := newAccess(options)
	_, keyringErr := readKeyring(options.Keyring)
	if err := errors.Join(accessErr, keyringErr); err != nil {
		return nil, err
	}
	return &Store{
		options:  options,
		disk:     newDiskCache(options.CacheDir, options.CacheSize),
		packages: sized.New[string, cached](packageBudget),
		indexes:  sized.New[string, *index](indexBudget),
	}, nil
}

// Load returns the chart that ref names. It calls files.Stat for every path
// that the chart depends on, even when the chart comes from the cache.
func (s *Store) Load(ctx context.Context, files gitsource.Files, ref Ref) (*Package, error) {
	if ref.Repo != "" {
		pkg, err := s.fetch(ctx, ref)
		return pkg, asFailure(err)
	}
	pkg, err := s.loadLocal(ctx, files, ref.Path)
	if err == nil && ref.Digest != "" && ref.Digest != pkg.Digest {
		return nil, failure.New(failure.Source, "the chart has digest %s, not %s", pkg.Digest, ref.Digest).At(ref.Path, 0)
	}
	return pkg, asFailure(err)
}

func (s *Store) loadLocal(ctx context.Context, files gitsource.Files, dir string) (*Package, error) {
	top, err := statExisting(files, dir)
	if err != nil {
		return nil, err
	}
	key := strings.Join([]string{"folder", dir, top.ID}, "\x00")
	if found, ok := s.packages.Get(key); ok && unchanged(files, found.seen) {
		return found.pkg, nil
	}
	led := false
	load := func() (any, error) {
		led = true
		loaded, err := s.readChart(ctx, files, dir, top)
		if err == nil {
			s.packages.Add(key, loaded, loaded.pkg.Size())
		}
		return loaded, err
	}
	// Another caller's result may rest on other files, or its failure on another context.
	result, err, _ := s.flights.Do(key, load)
	if !led && (err != nil && !failure.IsTemporary(err) || !unchanged(files, result.(cached).seen)) {
		result, err = load()
	}
	return result.(cached).pkg, err
}

func unchanged(files gitsource.Files, seen map[string]string) bool {
	for name, id := range seen {
		if entry, err := files.Stat(name); err != nil || entry.ID != id {
			return false
		}
	}
	return true
}

// share runs one download for all callers with the same key. It goes on when a caller gives up.
func share[T any](ctx context.Context, s *Store, key string, download func(context.Context) (T, error)) (T, error) {
	done := s.flights.DoChan(key, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), downloadTimeout)
		defer cancel()
		return download(ctx)
	})
	select {
	case result := <-done:
		return result.Val.(T), result.Err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}
