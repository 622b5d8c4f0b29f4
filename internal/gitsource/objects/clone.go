package objects

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/gofrs/flock"
)

// The files in a clone's folder.
const (
	lockFile     = "lock"
	cloneDir     = "clone.git"
	nextDir      = "next.git"
	incomingFile = "incoming"
)

const (
	// Each fetch adds a pack to search, and a force-push leaves garbage. These bound both.
	maxPacks  = 300
	maxGrowth = 16 << 20

	// smallPack is the most that is indexed while readers wait.
	smallPack = 256 << 10
)

// Clone is a disposable bare clone of a remote. One goroutine changes it while any
// number read. Processes that share a folder each lock a subfolder of their own,
// so none waits for another, and a later one takes up what an earlier one left.
type Clone struct {
	Store *Store
	Marks Marks // changes last once Save is called

	parent, dir string
	lock        *flock.Flock
	current     *database // nil while empty
	stamps      map[string]stamp
	saved       Marks
}

// stamp tells whether a pack or an index is as it was left.
type stamp struct{ size, modified int64 }

// OpenClone takes up a clone below a folder. One that fails its checksums counts as empty.
func OpenClone(parent string) (*Clone, error) {
	c := &Clone{Store: newStore(), parent: parent, lock: flock.New("")}
	if err := c.claim(); errors.Is(err, syscall.ENOSPC) {
		return c, nil // Replace tries again, and an agent has work to do without Git
	} else if err != nil {
		return nil, err
	}
	c.stamps = c.readStamps()
	found := openOwn(c.path(cloneDir), c.Store.cache)
	sound := len(c.stamps) > 0 && len(c.stamps) == 2*len(found.files.packs())
	for name, stamp := range c.stamps {
		sound = sound && matchesChecksum(c.path(cloneDir, packDir, name), stamp.size)
	}
	if sound {
		c.current = found
		c.Store.use(found)
		c.Marks = readMarks(found)
		c.saved = c.Marks
	}
	c.sweep()
	return c, nil
}

func (c *Clone) path(names ...string) string { return filepath.Join(c.dir, filepath.Join(names...)) }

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

// sweep removes what unfinished fetches have left. A failure only wastes space.
func (c *Clone) sweep() {
	files, _ := os.ReadDir(c.dir)
	for _, file := range files {
		if name := file.Name(); name != lockFile && (name != cloneDir || c.current == nil) {
			_ = os.RemoveAll(c.path(name))
		}
	}
	files, _ = os.ReadDir(c.path(cloneDir, packDir))
	for _, file := range files {
		if _, kept := c.stamps[file.Name()]; !kept {
			_ = os.Remove(c.path(cloneDir, packDir, file.Name()))
		}
	}
}

func (c *Clone) readStamps() map[string]stamp {
	stamps := map[string]stamp{}
	files, _ := os.ReadDir(c.path(cloneDir, packDir)) // what can't be listed counts as gone
	for _, file := range files {
		if info, err := file.Info(); err == nil && filepath.Ext(file.Name()) != "" { // else it is temporary
			stamps[file.Name()] = stamp{info.Size(), info.ModTime().UnixNano()}
		}
	}
	return stamps
}

// Close leaves the clone to the next process.
func (c *Clone) Close() error {
	c.Store.Close()
	return c.lock.Unlock()
}

// Intact reports whether the clone has content and shows no sign of damage.
func (c *Clone) Intact() bool {
	return c.current != nil && !c.Store.damaged.Load() && maps.Equal(c.stamps, c.readStamps())
}

// Worn reports whether the clone has grown enough to be worth replacing.
func (c *Clone) Worn() bool {
	var total, largest int64
	for _, stamp := range c.stamps {
		total, largest = total+stamp.size, max(largest, stamp.size)
	}
	return len(c.stamps) > 2*maxPacks || total > 2*largest+maxGrowth
}

// Has reports whether an intact clone has an object, and so all that it refers to.
func (c *Clone) Has(id Hash) bool {
	c.Store.mu.Lock()
	defer c.Store.mu.Unlock()
	return c.current.HasEncodedObject(id) == nil
}

// receive saves a pack in a file first, so that no reader waits for the network.
func (c *Clone) receive(stream io.Reader, keep func(pack *os.File, size int64) error) error {
	defer c.sweep()
	pack, err := os.Create(c.path(incomingFile))
	if err != nil {
		return err
	}
	defer func() { _ = pack.Close() }() // reading it back proves the writes
	size, err := io.Copy(pack, stream)
	if err == nil {
		_, err = pack.Seek(0, io.SeekStart)
	}
	if err == nil {
		err = keep(pack, size)
	}
	if err == nil {
		c.stamps = c.readStamps()
	}
	return err
}

// Add stores a pack in an intact clone: all of it, or nothing.
func (c *Clone) Add(stream io.Reader) error {
	return c.receive(stream, func(pack *os.File, size int64) error {
		if size > smallPack {
			return c.addLarge(pack)
		}
		c.Store.mu.Lock()
		defer c.Store.mu.Unlock()
		err := packfile.WritePackfileToObjectStorage(c.current, pack) // the other indexes stay loaded
		if err != nil {
			c.current.reset() // it may list the pack that it failed to save
		}
		return err
	})
}

func (c *Clone) addLarge(pack *os.File) error {
	if err := movePack(pack, c.path(cloneDir)); err != nil {
		return err
	}
	c.Store.mu.Lock()
	defer c.Store.mu.Unlock()
	c.current.reset()
	return nil
}

// Replace starts afresh from a full pack; if that fails the old content stays. Should
// the pack lack the accepted commit, the old content stays readable until the next time.
func (c *Clone) Replace(stream io.Reader) error {
	if _, err := os.Stat(c.lock.Path()); err != nil { // someone has emptied the cache, or it was full
		if err := errors.Join(c.lock.Unlock(), c.claim()); err != nil {
			return err
		}
	}
	return c.receive(stream, func(pack *os.File, _ int64) error {
		if err := openDatabase(c.path(nextDir), nil).Init(); err != nil {
			return err
		}
		if err := movePack(pack, c.path(nextDir)); err != nil {
			return err
		}
		return c.switchToNext()
	})
}

func (c *Clone) switchToNext() error {
	var old *database
	if c.Intact() && c.Has(c.Marks.Accepted) {
		old = c.current
		c.Store.mu.Lock()
		old.files.retire()
		c.Store.mu.Unlock()
	}
	if err := errors.Join(os.RemoveAll(c.path(cloneDir)), os.Rename(c.path(nextDir), c.path(cloneDir))); err != nil {
		return err
	}
	c.current, c.saved = openOwn(c.path(cloneDir), c.Store.cache), Marks{}
	if old == nil || c.Has(c.Marks.Accepted) {
		c.Store.use(c.current)
	} else {
		c.Store.use(c.current, old)
	}
	c.Store.damaged.Store(false)
	return nil
}
