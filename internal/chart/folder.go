package chart

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"

	"helm.sh/helm/v4/pkg/ignore"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
)

// These bound a walk, which links can make endless.
const (
	maxEntries = 20_000
	maxDepth   = 40
)

var byteOrderMark = []byte("\ufeff")

// reader reads one package from Git, within the limits.
type reader struct {
	files         gitsource.Files
	dir           string
	seen          map[string]string // the ids of what lies outside dir's own tree
	size, entries int
	offline       bool // dependencies that would be fetched are left out
}

func newReader(files gitsource.Files, dir string) *reader {
	return &reader{files: files, dir: dir, seen: map[string]string{}}
}

func statExisting(files gitsource.Files, name string) (gitsource.Entry, error) {
	entry, err := files.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		err = failure.New(failure.Source, "no such file or folder in the repository").At(name, 0).
			WithHint("a path is relative to the file that names it, and sync and run see only what is committed")
	}
	return entry, err
}

func (r *reader) stat(name string) (gitsource.Entry, error) {
	entry, err := statExisting(r.files, name)
	if err == nil {
		r.seen[name] = entry.ID
	}
	return entry, err
}

func (r *reader) read(name string) ([]byte, error) {
	data, err := r.files.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return bytes.TrimPrefix(data, byteOrderMark), r.count(data)
}

func (r *reader) count(data []byte) error {
	if r.size += len(data); r.size > MaxSize {
		return failure.New(failure.Source, "its files are larger than the limit of %d MiB", MaxSize>>20).At(r.dir, 0).
			WithHint("move large files away, or list them in a chart's .helmignore")
	}
	return nil
}

// walk visits what is below dir and not skipped, following links. The visitor
// gets paths relative to dir, and can return fs.SkipDir for a folder.
func (r *reader) walk(dir string, skip func(name string, isDir bool) bool, visit func(name string, isDir bool) error) error {
	var descend func(below string, depth int) error
	descend = func(below string, depth int) error {
		entries, err := r.files.ReadDir(path.Join(dir, below))
		if err != nil {
			return err
		}
		if r.entries += len(entries); r.entries > maxEntries || depth > maxDepth {
			return failure.New(failure.Source, "it has more than %d files or %d levels of folders", maxEntries, maxDepth).At(r.dir, 0).
				WithHint("look for a symbolic link that leads to a folder above it")
		}
		for _, entry := range entries {
			name := path.Join(below, entry.Name)
			var err error
			if entry.Kind == gitsource.Symlink {
				entry, err = r.stat(path.Join(dir, name))
			}
			isDir := entry.Kind != gitsource.File
			if skip(name, isDir) {
				continue
			}
			if err == nil {
				err = visit(name, isDir)
			}
			if err == nil && isDir {
				err = descend(name, depth+1)
			}
			if err != nil && !errors.Is(err, fs.SkipDir) {
				return err
			}
		}
		return nil
	}
	return descend("", 0)
}

func (s *Store) readChart(ctx context.Context, files gitsource.Files, dir string, top gitsource.Entry) (cached, error) {
	r := newReader(files, dir)
	if top.Kind == gitsource.File {
		archive, err := r.read(dir)
		if err != nil {
			return cached{}, err
		}
		pkg, err := fromArchive(archive)
		if err != nil {
			return cached{}, failure.New(failure.Source, "%w", err).At(dir, 0).WithHint("chart.path names a chart's folder or its .tgz")
		}
		pkg.Dir = dir
		return cached{pkg: pkg}, nil
	}
	f, err := s.readFolder(ctx, r, dir, nil)
	if err != nil {
		return cached{}, err
	}
	pkg := &Package{
		Name: f.metadata.Name, Version: f.metadata.Version, AppVersion: f.metadata.AppVersion,
		Digest: digestFiles(f.files), Dir: dir, Files: f.files,
	}
	return cached{pkg: pkg, seen: r.seen}, nil
}

// chartFiles reads a chart's folder as Helm does.
func (r *reader) chartFiles(dir string) ([]File, error) {
	rules := ignore.Empty()
	ignoreFile := path.Join(dir, ignore.HelmIgnore)
	if data, err := r.files.ReadFile(ignoreFile); err == nil {
		if rules, err = ignore.Parse(bytes.NewReader(data)); err != nil {
			return nil, failure.New(failure.Source, "%w", err).At(ignoreFile, 0)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rules.AddDefaults()
	var files []File
	ignored := func(name string, isDir bool) bool { return rules.Ignore(name, kindOnly{isDir: isDir}) }
	err := r.walk(dir, ignored, func(name string, isDir bool) error {
		if isDir {
			return nil
		}
		origin := path.Join(dir, name)
		data, err := r.read(origin)
		files = append(files, File{Name: name, Data: data, Origin: origin})
		return err
	})
	return files, err
}

// kindOnly answers the one question that Helm's ignore rules ask of a file.
type kindOnly struct {
	fs.FileInfo
	isDir bool
}

func (k kindOnly) IsDir() bool { return k.isDir }
