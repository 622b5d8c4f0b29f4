package objects

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"

	"github.com/gofrs/flock"
)

const (
	stateVersion = 1
	stateFile    = "state.json"
	lockFile     = "lock"

	// Each fetch lengthens delta chains, and a force-push leaves garbage. These bound both.
	maxFetches = 1000
	maxGrowth  = 16 << 20
)

// Marks are what a clone remembers of its branch.
type Marks struct {
	Branch   string `json:"branch"`
	Fetched  string `json:"fetched"`  // the newest head
	Accepted string `json:"accepted"` // the newest that passed verification
}

// state says which files make up a clone. It is replaced in one step, after they are written.
type state struct {
	Version int `json:"version"`
	Marks
	Packs     extent `json:"packs"`
	Records   extent `json:"records"`
	CloneSize int64  `json:"cloneSize"`
	Fetches   int    `json:"fetches"`
}

// Clone is a disposable copy of a remote's objects. One goroutine changes it while
// any number read. Processes that share a folder each lock a subfolder of their own,
// so none waits for another, and a later one takes up what an earlier one left.
type Clone struct {
	Reader *Reader
	Marks  Marks // changes last once Save is called

	parent, dir string
	lock        *flock.Flock
	saved       state
	current     *generation // nil while empty
	readable    atomic.Pointer[[]*pack]
	damaged     atomic.Bool
}

// OpenClone takes up a clone below a folder. One that fails its checksums counts as empty.
func OpenClone(parent string) (*Clone, error) {
	c := &Clone{parent: parent, lock: flock.New("")}
	c.Reader = NewReader(c)
	c.readable.Store(&[]*pack{})
	if err := c.claim(); errors.Is(err, syscall.ENOSPC) {
		return c, nil // Replace tries again, and an agent has work to do without Git
	} else if err != nil {
		return nil, err
	}
	var saved state
	if data, err := os.ReadFile(filepath.Join(c.dir, stateFile)); err == nil && json.Unmarshal(data, &saved) == nil && saved.Version == stateVersion {
		if g, err := openGeneration(c.dir, saved); err == nil {
			c.saved, c.Marks, c.current = saved, saved.Marks, g
			c.readable.Store(&[]*pack{g.pack})
		}
	}
	c.sweep()
	return c, nil
}

// claim locks the first free subfolder.
func (c *Clone) claim() error {
	for slot := 0; ; slot++ {
		dir := filepath.Join(c.parent, strconv.Itoa(slot))
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		lock := flock.New(filepath.Join(dir, lockFile))
		if locked, err := lock.TryLock(); err != nil {
			return fmt.Errorf("locking %s: %w", dir, err)
		} else if locked {
			c.dir, c.lock = dir, lock
			return nil
		}
	}
}

// sweep removes the files of earlier and unfinished generations.
func (c *Clone) sweep() {
	keep := []string{lockFile}
	if c.current != nil {
		keep = append(keep, stateFile, c.current.packs.Name, c.current.records.Name)
	}
	files, _ := os.ReadDir(c.dir) // a failure only wastes space
	for _, file := range files {
		if !slices.Contains(keep, file.Name()) {
			_ = os.RemoveAll(filepath.Join(c.dir, file.Name()))
		}
	}
}

// Close leaves the clone to the next process.
func (c *Clone) Close() error {
	var err error
	if c.current != nil {
		err = c.current.close()
	}
	return errors.Join(err, c.lock.Unlock())
}

// Intact reports whether the clone has content and shows no sign of damage.
func (c *Clone) Intact() bool {
	return c.current != nil && !c.damaged.Load() && c.current.packs.untouched() && c.current.records.untouched()
}

// Worn reports whether an intact clone has grown enough to be worth replacing.
func (c *Clone) Worn() bool {
	return c.current.fetches > maxFetches || c.current.packs.Size > 2*c.current.cloneSize+maxGrowth
}

// Has reports whether an intact clone has an object, and so all that it refers to.
func (c *Clone) Has(id Hash) bool {
	_, found := c.current.offsetOf(id)
	return found
}

// Add stores a pack, which may be thin, in an intact clone.
func (c *Clone) Add(stream io.Reader) error { return c.current.add(stream, c.Reader.bases) }

// Replace starts afresh from a full pack; if that fails the old content stays. Should
// the pack lack the commit inUse, the old content stays readable until the next time.
func (c *Clone) Replace(stream io.Reader, inUse Hash) error {
	if _, err := os.Stat(c.lock.Path()); err != nil { // someone has emptied the cache, or it was full
		if err := errors.Join(c.lock.Unlock(), c.claim()); err != nil {
			return err
		}
	}
	fresh, err := createGeneration(c.dir)
	if err != nil {
		return err
	}
	if err := fresh.add(stream, c.Reader.bases); err != nil {
		fresh.remove()
		return errors.Join(err, fresh.close())
	}
	readable := []*pack{fresh.pack}
	if _, kept := fresh.offsetOf(inUse); !kept && c.Intact() {
		readable = append(readable, c.current.pack)
	}
	c.current = fresh
	c.readable.Store(&readable)
	c.damaged.Store(false)
	c.sweep()
	return nil
}

// Save makes the content and the marks last beyond this process.
func (c *Clone) Save() error {
	g := c.current
	next := state{stateVersion, c.Marks, g.packs.extent, g.records.extent, g.cloneSize, g.fetches}
	if next == c.saved {
		return nil
	}
	data, err := json.Marshal(next)
	path := filepath.Join(c.dir, stateFile)
	if err == nil {
		err = os.WriteFile(path+".new", data, 0o600)
	}
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err == nil {
		c.saved = next
	}
	return err
}

// WithPrefix implements Database.
func (c *Clone) WithPrefix(prefix string) []Hash { return packedWithPrefix(*c.readable.Load(), prefix) }

func (c *Clone) read(id Hash, bases *baseCache) (Object, error) {
	return readFromPacks(*c.readable.Load(), id, bases)
}

func (c *Clone) noteDamage() { c.damaged.Store(true) }
