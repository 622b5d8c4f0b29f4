package objects

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
)

// Folder is the objects folder of a repository that Git itself maintains, and may repack at any time.
type Folder struct {
	dirs []string // the folder and its alternates

	mu    sync.RWMutex
	packs []*pack
}

// OpenFolder opens a repository's objects folder, for reading only.
func OpenFolder(dir string) (*Folder, error) {
	f := &Folder{dirs: []string{dir}}
	for i := 0; i < len(f.dirs); i++ {
		alternates, _ := os.ReadFile(filepath.Join(f.dirs[i], "info", "alternates")) // most have none
		for line := range strings.Lines(string(alternates)) {
			other := strings.TrimSpace(line)
			if !filepath.IsAbs(other) {
				other = filepath.Join(f.dirs[i], other)
			}
			if !strings.HasPrefix(line, "#") && !slices.Contains(f.dirs, other) {
				f.dirs = append(f.dirs, other)
			}
		}
	}
	return f, f.scanPacks()
}

// Close closes the packs.
func (f *Folder) Close() error {
	var errs []error
	for _, p := range f.currentPacks() {
		errs = append(errs, p.file.Close())
	}
	return errors.Join(errs...)
}

func (f *Folder) currentPacks() []*pack {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.packs
}

// scanPacks opens new packs and forgets those that are gone.
func (f *Folder) scanPacks() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var packs []*pack
	for _, dir := range f.dirs {
		files, _ := os.ReadDir(filepath.Join(dir, "pack")) // may be absent
		for _, file := range files {
			name, isPack := strings.CutSuffix(filepath.Join(dir, "pack", file.Name()), ".pack")
			if !isPack {
				continue
			}
			p, err := f.openPack(name)
			if err == nil {
				packs = append(packs, p)
			} else if !errors.Is(err, fs.ErrNotExist) { // else Git is just writing or removing it
				return err
			}
		}
	}
	f.packs = packs
	return nil
}

func (f *Folder) openPack(name string) (*pack, error) {
	for _, p := range f.packs {
		if p.file.Name() == name+".pack" {
			return p, nil
		}
	}
	index, err := readIdxFile(name + ".idx")
	if err != nil {
		return nil, err
	}
	file, err := os.Open(name + ".pack")
	return newPack(file, index), err
}

func (f *Folder) read(id Hash, bases *baseCache) (Object, error) {
	object, err := readFromPacks(f.currentPacks(), id, bases)
	if !errors.Is(err, ErrMissing) {
		return object, err
	}
	name := id.String()
	for _, dir := range f.dirs {
		if object, err := readLoose(filepath.Join(dir, name[:2], name[2:])); !errors.Is(err, fs.ErrNotExist) {
			return object, err
		}
	}
	if err := f.scanPacks(); err != nil {
		return Object{}, err
	}
	return readFromPacks(f.currentPacks(), id, bases)
}

func readLoose(path string) (Object, error) {
	file, err := os.Open(path)
	if err != nil {
		return Object{}, err
	}
	defer func() { _ = file.Close() }()
	c := cursors.Get().(*cursor)
	defer cursors.Put(c)
	c.seek(file, 0)
	stream, err := c.inflate()
	if err != nil {
		return Object{}, err
	}
	content := bufio.NewReaderSize(stream, 64)
	header, err := content.ReadSlice(0)
	if err != nil {
		return Object{}, err
	}
	var typeName string
	var size uint64
	if _, err := fmt.Sscanf(string(header), "%s %d\x00", &typeName, &size); err != nil {
		return Object{}, err
	}
	kind, err := plumbing.ParseObjectType(typeName)
	if err != nil {
		return Object{}, err
	}
	data, err := readExactly(content, int64(min(size, MaxSize+1)))
	return Object{Type: kind, Data: data}, err
}

// WithPrefix implements Database.
func (f *Folder) WithPrefix(prefix string) []Hash {
	_ = f.scanPacks() // the packs known so far still count
	found := packedWithPrefix(f.currentPacks(), prefix)
	for _, dir := range f.dirs {
		files, _ := os.ReadDir(filepath.Join(dir, prefix[:2]))
		for _, file := range files {
			name := prefix[:2] + file.Name()
			if id := plumbing.NewHash(name); strings.HasPrefix(name, prefix) && !slices.Contains(found, id) {
				found = append(found, id)
			}
		}
	}
	return found
}

// The repository is the user's, so it is theirs to repair.
func (f *Folder) noteDamage() {}
