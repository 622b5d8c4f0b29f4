// Package atomicfile writes files that readers see whole or not at all.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
)

// Write creates or replaces a file. Several processes may do so at once, and the last one wins.
func Write(name string, data []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(filepath.Join(filepath.Dir(name), ".partial-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }() // gone already unless a step failed
	_, err = file.Write(data)
	if err = cmp.Or(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}
