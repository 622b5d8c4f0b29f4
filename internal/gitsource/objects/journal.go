package objects

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"time"
)

// extent describes the valid part of a journal.
type extent struct {
	Name     string `json:"name"`
	Size     int64  `json:"size"`
	Checksum uint32 `json:"crc32"`
}

// journal is a file that only grows. What lies beyond its extent is left over from a failed write.
type journal struct {
	extent
	file    *os.File
	written time.Time
}

func createJournal(dir, pattern string) (*journal, error) {
	file, err := os.CreateTemp(dir, pattern)
	if err != nil {
		return nil, err
	}
	return &journal{extent: extent{Name: filepath.Base(file.Name())}, file: file}, nil
}

// openJournal opens a journal and checks all of it.
func openJournal(dir string, want extent) (*journal, error) {
	file, err := os.OpenFile(filepath.Join(dir, filepath.Base(want.Name)), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	j := &journal{extent: want, file: file}
	sum := crc32.NewIEEE()
	if _, err := io.CopyN(sum, file, want.Size); err != nil || sum.Sum32() != want.Checksum {
		return nil, errors.Join(fmt.Errorf("%s is %w", want.Name, ErrCorrupt), file.Close())
	}
	return j, j.cutTo(want)
}

func (j *journal) Write(data []byte) (int, error) {
	n, err := j.file.WriteAt(data, j.Size)
	j.Size += int64(n)
	j.Checksum = crc32.Update(j.Checksum, crc32.IEEETable, data[:n])
	return n, err
}

// cutTo ends a write, keeping what the extent covers.
func (j *journal) cutTo(valid extent) error {
	j.extent = valid
	if err := j.file.Truncate(valid.Size); err != nil {
		return err
	}
	info, err := j.file.Stat()
	if err == nil {
		j.written = info.ModTime()
	}
	return err
}

// untouched reports whether the file is still in its place as it was left.
func (j *journal) untouched() bool {
	info, err := os.Stat(j.file.Name())
	return err == nil && info.Size() == j.Size && info.ModTime().Equal(j.written)
}
