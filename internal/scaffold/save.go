package scaffold

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"kedge/internal/failure"
)

// Save writes new files below a folder, and never through a link that leaves
// it. If one of them exists, it writes none.
func Save(dir string, files Files) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		if _, err := root.Lstat(name); err == nil {
			return failure.New(failure.Config, "exists already; nothing was written").At(name, 0)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, name := range names {
		if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
			return err
		}
		if err := root.WriteFile(name, files[name], 0o666); err != nil {
			return err
		}
	}
	return nil
}
