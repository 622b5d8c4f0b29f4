package environment

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/spelling"
)

const templateSuffix = ".gotmpl"

// Locate turns a path written in the file from into one from the repository's root.
func Locate(root, from, written string) (string, error) {
	start := path.Dir(from)
	if strings.HasPrefix(written, "/") {
		start = root
	}
	located := path.Join(".", start, "./"+written)
	switch {
	case written == "":
		return "", errors.New("the path is empty")
	case strings.Contains(written, "://"):
		return "", errors.New("a URL is given where a path in the repository belongs")
	case strings.Contains(written, `\`):
		return "", fmt.Errorf("the path %s has backslashes where slashes belong", written)
	case located == ".." || strings.HasPrefix(located, "../"):
		return "", fmt.Errorf("the path %s leaves the repository", written)
	}
	return located, nil
}

// Within reports whether name is dir or lies below it. Both are clean paths from the repository's root.
func Within(dir, name string) bool {
	return dir == "." || strings.HasPrefix(name, dir) && (len(name) == len(dir) || name[len(dir)] == '/')
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

func isYAML(name string) bool {
	switch path.Ext(strings.ToLower(name)) {
	case ".yaml", ".yml", templateSuffix:
		return true
	}
	return false
}

// findYAML returns the path of stem.yaml or stem.yml, each followed by suffix, or "".
func findYAML(dir string, entries []gitsource.Entry, stem, suffix string) (string, error) {
	var found string
	for _, entry := range entries {
		rest, begins := strings.CutPrefix(entry.Name, stem)
		rest, ends := strings.CutSuffix(rest, suffix)
		if !begins || !ends || rest != ".yaml" && rest != ".yml" {
			continue
		}
		if found != "" {
			return found, failure.New(failure.Config, "%s exists too, and .yml counts as .yaml", path.Base(found)).
				At(path.Join(dir, entry.Name), 0).WithHint("merge the two into one file")
		}
		found = path.Join(dir, entry.Name)
	}
	return found, nil
}

// locate resolves a path that the document gives at a key, and checks that it exists.
func (f *folder) locate(at key, written string) (string, gitsource.Entry, bool) {
	located, err := Locate(f.Root, f.File, written)
	if err != nil {
		f.doc.fail(at, "%w", err).WithHint("a path is relative to this file, or to the root if it starts with /")
		return "", gitsource.Entry{}, false
	}
	entry, err := f.files.Stat(located)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		f.doc.fail(at, "%s doesn't exist", located).WithHint("%s", f.missingHint(written, located))
	case err != nil:
		f.doc.errs = append(f.doc.errs, err)
	}
	return located, entry, err == nil
}

func (f *folder) missingHint(written, located string) string {
	if _, err := f.config.Repository.Snapshot.Stat(located); err == nil && f.Pin != "" {
		return "it is newer than the pinned commit; move the pin with kedge pin or kedge promote"
	}
	if fromRoot, err := Locate(f.Root, f.File, "/"+written); err == nil {
		if _, err := f.files.Stat(fromRoot); err == nil {
			return "a path from the root starts with a slash: " + path.Join("/", written)
		}
	}
	siblings, _ := f.files.ReadDir(path.Dir(located)) // without them the hint is a general one
	names := make([]string, len(siblings))
	for i, sibling := range siblings {
		names[i] = sibling.Name
	}
	if nearest := spelling.Nearest(path.Base(located), names); nearest != "" {
		return "did you mean " + path.Join(path.Dir(written), nearest) + "?"
	}
	return "a path is relative to this file, or to the root if it starts with /; is the file committed?"
}
