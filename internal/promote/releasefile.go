package promote

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"slices"

	"kedge/internal/yamledit"
)

// restoreReleaseFile leaves the settings, unless they are in scope or the file can't be parsed.
func (r *restoration) restoreReleaseFile() error {
	if r.then.release().File == "" {
		return nil
	}
	name := cmp.Or(r.now.release().File, path.Join(r.now.release().Dir, path.Base(r.then.release().File)))
	current, currentErr := readIfAny(r.now.repo.Snapshot, name)
	earlier, earlierErr := readIfAny(r.then.repo.Snapshot, r.then.release().File)
	if currentErr != nil || earlierErr != nil || bytes.Equal(current, earlier) {
		return errors.Join(currentErr, earlierErr)
	}
	differences, err := yamledit.Compare(current, earlier)
	if err != nil || current == nil {
		r.files[name], r.moves = earlier, append(r.moves, Move{What: path.Base(name)})
		return nil //nolint:nilerr // a file that can't be parsed is restored whole
	}
	err = r.files.edit(r.now.repo.Snapshot, name, func([]byte) ([]byte, error) {
		if r.scope.Settings {
			return setOrDelete(earlier, r.now.release().Pin, "pin")
		}
		restored, err := copyKeys(current, earlier, inputKeys)
		switch {
		case err == nil:
			return restored, nil
		case r.now.release().Err != nil: // it was emptied, and has no settings to keep
			return earlier, nil
		default: // an anchor is in the way, so the settings move and not the inputs
			return copyKeys(earlier, current, settingKeys(differences))
		}
	})
	if restored, changed := r.files[name]; changed {
		r.moves = append(fileMoves(path.Base(name), current, restored), r.moves...)
	}
	return err
}

// inputKeys are the keys of release.yaml that a rollback restores, the pin aside.
var inputKeys = []string{"chart", "manifests", "values", "patches"}

func settingKeys(differences []yamledit.Difference) (keys []string) {
	for _, difference := range differences {
		if len(difference.Path) > 0 && !slices.Contains(inputKeys, difference.Path[0]) {
			keys = append(keys, difference.Path[0])
		}
	}
	return keys
}

func copyKeys(data, source []byte, keys []string) (_ []byte, err error) {
	for _, key := range keys {
		if data, err = yamledit.Copy(data, source, key); err != nil {
			return nil, err
		}
	}
	return data, nil
}
