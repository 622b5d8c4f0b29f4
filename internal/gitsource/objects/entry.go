package objects

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	gitbinary "github.com/go-git/go-git/v5/utils/binary"
	"github.com/klauspost/compress/zlib"
)

// entry is the header of an object or delta in a pack.
type entry struct {
	kind       plumbing.ObjectType
	size       int64
	baseOffset int64 // of an OFS delta
	baseID     Hash  // of a REF delta
}

// cursor reads a file's entries in order, from any offset.
type cursor struct {
	file     io.SectionReader
	buffered *bufio.Reader
	inflater io.ReadCloser
}

var cursors = sync.Pool{New: func() any { return &cursor{buffered: bufio.NewReaderSize(nil, 2048)} }}

func (c *cursor) seek(file io.ReaderAt, offset int64) {
	c.file = *io.NewSectionReader(file, 0, math.MaxInt64)
	_, _ = c.file.Seek(offset, io.SeekStart) // offsets are never negative
	c.buffered.Reset(&c.file)
}

func (c *cursor) offset() int64 {
	read, _ := c.file.Seek(0, io.SeekCurrent)
	return read - int64(c.buffered.Buffered())
}

func (c *cursor) header() (entry, error) {
	start := c.offset()
	// The first byte has three bits of type between the size's low four bits and the rest of it.
	bits, err := binary.ReadUvarint(c.buffered)
	if err != nil {
		return entry{}, err
	}
	e := entry{kind: plumbing.ObjectType(bits >> 4 & 7), size: int64(bits>>7<<4 | bits&15)}
	switch {
	case !e.kind.Valid():
		err = errors.New("a pack entry has an unknown type")
	case e.kind == plumbing.REFDeltaObject:
		e.baseID, err = gitbinary.ReadHash(c.buffered)
	case e.kind == plumbing.OFSDeltaObject:
		var distance int64
		if distance, err = gitbinary.ReadVariableWidthInt(c.buffered); err == nil && (distance <= 0 || distance > start) {
			err = errors.New("a delta's base lies outside the pack")
		}
		e.baseOffset = start - distance
	}
	return e, err
}

// inflate returns the zlib stream that starts at the cursor.
func (c *cursor) inflate() (io.Reader, error) {
	if c.inflater != nil {
		return c.inflater, c.inflater.(zlib.Resetter).Reset(c.buffered, nil)
	}
	inflater, err := zlib.NewReader(c.buffered)
	if err == nil {
		c.inflater = inflater
	}
	return inflater, err
}

// readExactly reads a stream of a known size to its end, where zlib verifies its checksum.
func readExactly(stream io.Reader, size int64) ([]byte, error) {
	if size > MaxSize {
		return nil, ErrTooLarge
	}
	data := make([]byte, size+1)
	for n := int64(0); n <= size; {
		read, err := stream.Read(data[n:])
		n += int64(read)
		if errors.Is(err, io.EOF) {
			if n == size {
				return data[:size], nil
			}
			break
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, errors.New("an object's size differs from its header")
}

func readEntry(file io.ReaderAt, offset int64) (entry, []byte, error) {
	c := cursors.Get().(*cursor)
	defer cursors.Put(c)
	c.seek(file, offset)
	e, err := c.header()
	if err != nil {
		return e, nil, err
	}
	stream, err := c.inflate()
	if err != nil {
		return e, nil, err
	}
	data, err := readExactly(stream, e.size)
	return e, data, err
}

func applyDelta(base Object, delta []byte) (Object, error) {
	_, skip := binary.Uvarint(delta) // the base's size comes before the result's
	if size, _ := binary.Uvarint(delta[max(skip, 0):]); size > MaxSize {
		return Object{}, ErrTooLarge
	}
	data, err := packfile.PatchDelta(base.Data, delta)
	return Object{Type: base.Type, Data: data}, err
}
