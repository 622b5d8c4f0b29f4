// Package objects reads Git's object databases: a repository on disk, and the
// clone that kedge keeps of a remote one.
//
// It stands in for go-git's storers, which allow one reader at a time, keep a
// map of every object in memory and reopen a pack for each large tree. The
// formats' decoders are go-git's wherever it exports them.
package objects

import (
	"errors"
	"fmt"

	"github.com/go-git/go-git/v5/plumbing"

	"kedge/internal/sized"
)

// MaxSize is the size of the largest object that is read into memory.
const MaxSize = 32 << 20

const (
	sharedCacheSize = 3 << 20
	// walkCacheSize holds a whole delta chain (50 deep) of trees with 10,000 entries.
	walkCacheSize = 24 << 20
)

var (
	// ErrMissing means that the database has no such object.
	ErrMissing = errors.New("missing")
	// ErrTooLarge means that an object, or one that it is a delta of, is over MaxSize.
	ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxSize>>20)
	// ErrCorrupt means that an object's stored bytes are damaged.
	ErrCorrupt = errors.New("corrupt")
)

// Hash is an object's id.
type Hash = plumbing.Hash

// Object is a commit, tree, blob or tag. Data is shared and must not be changed.
type Object struct {
	Type plumbing.ObjectType
	Data []byte
}

// Database is a Folder or a Clone.
type Database interface {
	// WithPrefix lists the ids that start with these lower-case hex digits.
	WithPrefix(prefix string) []Hash
	read(id Hash, bases *baseCache) (Object, error)
	noteDamage()
}

// Reader reads objects through small caches. It is safe for concurrent use.
type Reader struct {
	Database
	bases  *baseCache
	trees  *sized.Cache[Hash, *Tree]
	verify bool
}

// NewReader returns a reader that checks each object against its id.
func NewReader(database Database) *Reader {
	return &Reader{
		Database: database,
		bases:    newBaseCache(sharedCacheSize),
		trees:    sized.New[Hash, *Tree](sharedCacheSize),
		verify:   true,
	}
}

// ForWalk returns a reader for one pass over history. It has a larger cache,
// which ends with it, and relies on zlib's checksums in place of hashing.
func (r *Reader) ForWalk() *Reader {
	return &Reader{Database: r.Database, bases: newBaseCache(walkCacheSize), trees: r.trees}
}

// Read returns an object of any type.
func (r *Reader) Read(id Hash) (Object, error) {
	object, err := r.read(id, r.bases)
	if err == nil && r.verify && plumbing.ComputeHash(object.Type, object.Data) != id {
		err = errors.New("its content has another id")
	}
	switch {
	case err == nil:
		return object, nil
	case errors.Is(err, ErrMissing), errors.Is(err, ErrTooLarge):
		return Object{}, fmt.Errorf("object %.12s is %w", id, err)
	default:
		r.noteDamage()
		return Object{}, fmt.Errorf("object %.12s is %w: %s", id, ErrCorrupt, err.Error())
	}
}

// ReadAs returns the content of an object that must have the given type.
func (r *Reader) ReadAs(want plumbing.ObjectType, id Hash) ([]byte, error) {
	object, err := r.Read(id)
	if err == nil && object.Type != want {
		return nil, fmt.Errorf("object %.12s is a %s, not a %s", id, object.Type, want)
	}
	return object.Data, err
}
