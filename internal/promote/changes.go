package promote

import (
	"bytes"
	"errors"
	"io/fs"
	"path"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/gitsource"
)

// changes are the files to write, by their path from the repository's root. Nil deletes one.
type changes map[string][]byte

func (c changes) over(repo environment.Repository) environment.Repository {
	repo.Snapshot = repo.Snapshot.With(c)
	return repo
}

// edit changes a file, on top of any earlier edit.
func (c changes) edit(files gitsource.Files, name string, edit func([]byte) ([]byte, error)) (err error) {
	before, edited := c[name]
	if !edited {
		if before, err = files.ReadFile(name); err != nil {
			return err
		}
	}
	after, err := edit(before)
	if err != nil {
		return failure.New(failure.Config, "%w", err).At(name, 0).WithHint("write the value out in this file, or make the change by hand")
	}
	if !bytes.Equal(before, after) {
		c[name] = after
	}
	return nil
}

// checkPaths refuses to write through a link, whose target others may read too.
func (c changes) checkPaths(snapshot *gitsource.Snapshot) error {
	for name := range c {
		for existing := name; existing != "."; existing = path.Dir(existing) {
			direct, err := snapshot.RealPath(existing)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err == nil && direct != existing {
				err = failure.New(failure.Config, "leads to %s by a symbolic link, through which kedge doesn't write", direct).At(existing, 0).
					WithHint("replace the link with a copy")
			}
			if err != nil {
				return err
			}
			break
		}
	}
	return nil
}

// readIfAny returns nil for a file that is absent, and never for one that is empty.
func readIfAny(files gitsource.Files, name string) ([]byte, error) {
	data, err := files.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return append([]byte{}, data...), err
}
