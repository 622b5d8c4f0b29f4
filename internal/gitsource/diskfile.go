package gitsource

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"kedge/internal/gitsource/objects"
)

// content keeps small files, since each is read once for its id and again for its text.
func (n *diskNode) content() ([]byte, error) {
	const smallSize = 2 << 10
	n.mu.Lock()
	data := n.small
	n.mu.Unlock()
	if data != nil {
		return bytes.Clone(data), nil
	}
	data, err := n.read()
	if err != nil {
		return nil, diskError(err)
	}
	if err := n.settle(plumbing.ComputeHash(plumbing.BlobObject, data)); err != nil {
		return nil, err
	}
	if len(data) <= smallSize {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.small = bytes.Clone(data)
	}
	return data, nil
}

func (n *diskNode) read() ([]byte, error) {
	if n.fileMode == filemode.Symlink {
		target, err := os.Readlink(n.path)
		return []byte(target), err
	}
	// O_NONBLOCK spares the four system calls with which Go would set and clear it.
	file, err := os.OpenFile(n.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	n.noteMode(info)
	if info.Size() > objects.MaxSize {
		return nil, objects.ErrTooLarge
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}

// diskError drops the absolute path, and keeps a file that vanished from passing for an absent one.
func diskError(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("can't be read: %s", pathErr.Err.Error())
	}
	return err
}
