package objects

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

const packDir = "objects/pack"

// database is go-git's storage for one Git folder.
type database struct {
	*filesystem.Storage
	files *packKeeper
}

func openDatabase(gitDir string, objects cache.Object) *database {
	files := &packKeeper{Filesystem: osfs.New(gitDir), open: map[string]billy.File{}, actual: map[string]string{}}
	options := filesystem.Options{KeepDescriptors: true, LargeObjectThreshold: MaxSize}
	return &database{filesystem.NewStorageWithOptions(files, objects, options), files}
}

// openOwn opens a folder whose packs nobody else removes, so that the many small ones need not stay open.
func openOwn(gitDir string, objects cache.Object) *database {
	d := openDatabase(gitDir, objects)
	d.files.thrifty = true
	return d
}

// reset closes all packs. The next read finds those that are there then.
func (d *database) reset() {
	_ = d.Close() // they were only read
	for _, file := range d.files.open {
		if file != nil {
			_ = file.Close()
		}
	}
	clear(d.files.open)
	clear(d.files.actual)
	d.Reindex()
}

// packKeeper is a Git folder whose packs stay open. go-git opens a pack again for each
// object over 16 KiB, which is slow, and fails once a repack or a fresh clone has deleted it.
//
// It also lists each pack as pack-CHECKSUM.pack, the only name that go-git
// accepts. JGit and git maintenance choose others.
type packKeeper struct {
	billy.Filesystem
	open    map[string]billy.File // by the paths on disk; nil for one that is known and closed
	actual  map[string]string     // the paths on disk, by those that go-git knows
	retired bool                  // the folder is another clone's now
	thrifty bool                  // small packs, other than the first, are opened for each read
}

// packs lists the paths of the packs that are complete.
func (k *packKeeper) packs() []string {
	files, _ := k.Filesystem.ReadDir(packDir) // may be absent
	present := map[string]bool{}
	var packs []string
	for _, file := range files {
		if name, isIndex := strings.CutSuffix(file.Name(), ".idx"); isIndex {
			packs = append(packs, filepath.Join(packDir, name+".pack"))
		}
		present[file.Name()] = true
	}
	return slices.DeleteFunc(packs, func(path string) bool { return !present[filepath.Base(path)] })
}

func (k *packKeeper) hasNewPack() bool {
	return !k.retired && slices.ContainsFunc(k.packs(), func(path string) bool { _, known := k.open[path]; return !known })
}

// retire opens all packs before the folder is deleted.
func (k *packKeeper) retire() {
	k.thrifty = false
	_, _ = k.ReadDir(packDir) // a pack that can't be opened fails when it is read
	k.retired = true
}

func (k *packKeeper) ReadDir(dir string) ([]fs.FileInfo, error) {
	if dir != packDir {
		return k.Filesystem.ReadDir(dir)
	}
	var listed []fs.FileInfo
	for _, path := range k.packs() {
		info, checksum, err := k.identify(path)
		if errors.Is(err, fs.ErrNotExist) { // Git has just removed it
			continue
		} else if err != nil {
			return nil, err
		}
		known := filepath.Join(packDir, "pack-"+checksum.String())
		k.actual[known+".pack"], k.actual[known+".idx"] = path, strings.TrimSuffix(path, "pack")+"idx"
		listed = append(listed, renamed{info, filepath.Base(known) + ".pack"})
	}
	return listed, nil
}

func (k *packKeeper) identify(path string) (info fs.FileInfo, checksum Hash, err error) {
	if info, err = k.Stat(path); err != nil {
		return nil, checksum, err
	}
	pack, err := k.Open(path)
	if err == nil {
		_, err = pack.ReadAt(checksum[:], info.Size()-int64(hashSize))
	}
	return info, checksum, err
}

func (k *packKeeper) Open(path string) (billy.File, error) {
	if actual, found := k.actual[path]; found {
		path = actual
	}
	if !strings.HasSuffix(path, ".pack") {
		return k.Filesystem.Open(path)
	}
	file := k.open[path]
	if file == nil {
		var err error
		if file, err = k.Filesystem.Open(path); err != nil {
			return nil, err
		}
		if k.open[path] = file; k.thrifty && len(k.open) > 1 && k.isSmall(path) {
			k.open[path] = nil
			_ = file.Close()
		}
	}
	return sharedFile{file, io.NewSectionReader(keptPack{k, path}, 0, math.MaxInt64)}, nil
}

func (k *packKeeper) isSmall(path string) bool {
	info, err := k.Stat(path)
	return err == nil && info.Size() <= smallPack
}

// keptPack reads a pack whether or not it is open.
type keptPack struct {
	keeper *packKeeper
	path   string
}

func (p keptPack) ReadAt(into []byte, offset int64) (int, error) {
	file := p.keeper.open[p.path]
	if file == nil {
		var err error
		if file, err = p.keeper.Filesystem.Open(p.path); err != nil {
			return 0, err
		}
		defer func() { _ = file.Close() }()
	}
	return file.ReadAt(into, offset)
}

type renamed struct {
	fs.FileInfo
	name string
}

func (r renamed) Name() string { return r.name }

// sharedFile has a position of its own in a pack that the keeper opens and closes.
type sharedFile struct {
	billy.File
	view *io.SectionReader
}

func (f sharedFile) Read(p []byte) (int, error)               { return f.view.Read(p) }
func (f sharedFile) ReadAt(p []byte, at int64) (int, error)   { return f.view.ReadAt(p, at) }
func (f sharedFile) Seek(to int64, whence int) (int64, error) { return f.view.Seek(to, whence) }
func (f sharedFile) Close() error                             { return nil }
