// Package objects reads Git's objects through go-git's storage, from a
// repository on disk or from the bare clone that kedge keeps of a remote one.
package objects

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"

	"kedge/internal/sized"
)

// MaxSize is the size of the largest object that is read.
const MaxSize = 32 << 20

const (
	cacheSize = 3 << 20
	// walkCacheSize holds a whole delta chain (50 deep) of trees with 10,000 entries.
	walkCacheSize = 24 << 20

	maxAlternates = 64 // ends a circle of them
)

var (
	// ErrMissing means that the store has no such object.
	ErrMissing = errors.New("missing")
	// ErrTooLarge means that an object is over MaxSize.
	ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxSize>>20)
	// ErrCorrupt means that an object's stored bytes are damaged.
	ErrCorrupt = errors.New("corrupt")
)

// Hash is an object's id.
type Hash = plumbing.Hash

// Object is a commit, tree, blob or tag.
type Object struct {
	Type plumbing.ObjectType
	Data []byte
}

// Store reads objects and checks each against its id. It is safe for concurrent use.
type Store struct {
	trees   *sized.Cache[Hash, *Tree]
	damaged atomic.Bool

	mu        sync.Mutex // go-git's storage serves one caller at a time
	databases []*database
	cache     *objectCache
}

func newStore() *Store {
	return &Store{trees: sized.New[Hash, *Tree](cacheSize), cache: new(objectCache).resize(cacheSize)}
}

// Open reads a repository that Git maintains, and may repack at any time. Each alternate
// is opened here, because go-git would load its indexes anew for every object.
func Open(gitDir string) *Store {
	s := newStore()
	for dirs, i := []string{filepath.Join(gitDir, "objects")}, 0; i < len(dirs); i++ {
		if target, err := filepath.EvalSymlinks(dirs[i]); err == nil { // go-git follows no link out of a Git folder
			dirs[i] = target
		}
		s.databases = append(s.databases, openDatabase(filepath.Dir(dirs[i]), s.cache))
		alternates, _ := os.ReadFile(filepath.Join(dirs[i], "info", "alternates")) // most have none
		for line := range strings.Lines(string(alternates)) {
			other := filepath.Clean(strings.TrimSpace(line))
			if !filepath.IsAbs(other) {
				other = filepath.Join(dirs[i], other)
			}
			if !strings.HasPrefix(line, "#") && !slices.Contains(dirs, other) && len(dirs) <= maxAlternates {
				dirs = append(dirs, other)
			}
		}
	}
	return s
}

// Close closes the packs.
func (s *Store) Close() { s.use() }

// use changes the databases, and closes those that go.
func (s *Store) use(databases ...*database) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, old := range s.databases {
		if !slices.Contains(databases, old) {
			old.reset()
		}
	}
	s.databases = databases
}

// Widen enlarges the cache for a pass over the trees of all history, until done is called.
func (s *Store) Widen() (done func()) {
	resize := func(size int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.cache.resize(size)
	}
	resize(walkCacheSize)
	return func() { resize(cacheSize) }
}

// Read returns an object of any type.
func (s *Store) Read(id Hash) (Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	object, err := s.read(id)
	if errors.Is(err, plumbing.ErrObjectNotFound) && s.refresh() {
		object, err = s.read(id)
	}
	switch {
	case err == nil:
		return object, nil
	case errors.Is(err, plumbing.ErrObjectNotFound):
		return Object{}, fmt.Errorf("object %.12s is %w", id, ErrMissing)
	case errors.Is(err, ErrTooLarge):
		return Object{}, fmt.Errorf("object %.12s is %w", id, err)
	default:
		s.damaged.Store(true)
		return Object{}, fmt.Errorf("object %.12s is %w: %s", id, ErrCorrupt, err.Error())
	}
}

// ReadAs returns the content of an object that must have the given type.
func (s *Store) ReadAs(want plumbing.ObjectType, id Hash) ([]byte, error) {
	object, err := s.Read(id)
	if err == nil && object.Type != want {
		return nil, fmt.Errorf("object %.12s is a %s, not a %s", id, object.Type, want)
	}
	return object.Data, err
}

func (s *Store) read(id Hash) (Object, error) {
	for _, d := range s.databases {
		encoded, err := d.EncodedObject(plumbing.AnyObject, id)
		if err == nil {
			return s.load(id, encoded)
		}
		if !errors.Is(err, plumbing.ErrObjectNotFound) {
			d.reset() // go-git would go on with the indexes that it had loaded so far
			return Object{}, err
		}
	}
	return Object{}, plumbing.ErrObjectNotFound
}

func (s *Store) load(id Hash, encoded plumbing.EncodedObject) (Object, error) {
	if encoded.Size() > MaxSize {
		return Object{}, ErrTooLarge
	}
	content, err := encoded.Reader()
	if err != nil {
		return Object{}, err
	}
	defer func() { _ = content.Close() }()
	object := Object{Type: encoded.Type(), Data: make([]byte, encoded.Size())}
	if _, err := io.ReadFull(content, object.Data); err != nil {
		return Object{}, err
	}
	// The cache files an object under the hash of its content, which spares hashing it again.
	if _, hashed := s.cache.Get(id); !hashed && plumbing.ComputeHash(object.Type, object.Data) != id {
		return Object{}, errors.New("its content has another id")
	}
	return object, nil
}

// refresh takes up packs that have appeared, and reports whether there were any.
func (s *Store) refresh() (changed bool) {
	for _, d := range s.databases {
		if d.files.hasNewPack() {
			d.reset()
			changed = true
		}
	}
	return changed
}

// WithPrefix lists the ids that start with these lower-case hex digits.
func (s *Store) WithPrefix(prefix string) ([]Hash, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refresh()
	whole, err := hex.DecodeString(prefix[:len(prefix)&^1])
	if err != nil {
		return nil, err
	}
	var found []Hash
	for _, d := range s.databases {
		ids, err := d.HashesWithPrefix(whole)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			if strings.HasPrefix(id.String(), prefix) && !slices.Contains(found, id) {
				found = append(found, id)
			}
		}
	}
	return found, nil
}
