package chart

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kedge/internal/atomicfile"
)

// diskCache keeps archives by digest, and for each chart version a record that
// names its archive. It only saves work: what is missing or damaged is fetched
// again, and a write that fails, as on a full disk, is no error. Several
// processes may share it. A nil cache keeps nothing.
type diskCache struct {
	dir   string
	limit int64
}

func newDiskCache(dir string, limit int64) *diskCache {
	if dir == "" {
		return nil
	}
	return &diskCache{dir: filepath.Join(dir, "charts-v1"), limit: cmp.Or(limit, DefaultCacheSize)}
}

func (c *diskCache) path(digest, extension string) string {
	return filepath.Join(c.dir, filepath.Base(strings.TrimPrefix(digest, "sha256:"))+extension)
}

func (c *diskCache) recordPath(ref Ref) string {
	return c.path(digestOf([]byte(strings.Join([]string{ref.Repo, ref.Name, ref.Version, ref.Digest}, "\x00"))), ".json")
}

// get finds a chart that was fetched with ref's digest or, failing that, with none.
func (c *diskCache) get(ref Ref) (*download, bool) {
	if c == nil {
		return nil, false
	}
	record := readAndTouch(c.recordPath(ref))
	if record == nil {
		ref.Digest = ""
		record = readAndTouch(c.recordPath(ref))
	}
	var d download
	if json.Unmarshal(record, &d) != nil {
		return nil, false
	}
	d.Archive = readAndTouch(c.path(d.Digest, ".tgz"))
	return &d, digestOf(d.Archive) == d.Digest
}

func readAndTouch(name string) []byte {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil
	}
	_ = os.Chtimes(name, time.Time{}, time.Now())
	return data
}

func (c *diskCache) put(ref Ref, d *download) {
	if c == nil {
		return
	}
	record, err := json.Marshal(d)
	if err != nil || os.MkdirAll(c.dir, 0o700) != nil {
		return
	}
	c.shrink(c.limit - int64(len(d.Archive)+len(record)))
	if atomicfile.Write(c.path(d.Digest, ".tgz"), d.Archive, 0o600) == nil {
		_ = atomicfile.Write(c.recordPath(ref), record, 0o600)
	}
}

// shrink removes the files that were used longest ago, until the rest fit in size.
func (c *diskCache) shrink(size int64) {
	entries, _ := os.ReadDir(c.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		if size -= file.Size(); size < 0 {
			_ = os.Remove(filepath.Join(c.dir, file.Name()))
		}
	}
}
