package objects

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
)

// record places an object in a pack.
type record struct {
	ID     Hash
	Offset int64
}

// scanner finds the ids of the objects in a pack as a server sent it. It holds
// one delta chain in memory at most. Deltas that would exceed MaxSize stay unknown.
type scanner struct {
	pack       *pack
	records    []record
	deltasOfAt map[int64][]int64 // unresolved deltas by their base's offset
	deltasOfID map[Hash][]int64  // and by its id
}

// scan indexes the part of p's file from start on. Its deltas may build on what p had before.
func scan(p *pack, start int64, bases *baseCache) ([]record, error) {
	s := &scanner{pack: p, deltasOfAt: map[int64][]int64{}, deltasOfID: map[Hash][]int64{}}
	if err := s.readEntries(start); err != nil {
		return nil, err
	}
	for _, whole := range s.records {
		if err := s.resolveOn(whole, newBaseCache(0)); err != nil {
			return nil, err
		}
	}
	for id := range s.deltasOfID {
		if offset, found := p.offsetOf(id); found {
			if err := s.resolveOn(record{id, offset}, bases); err != nil {
				return nil, err
			}
		}
	}
	return s.records, nil
}

func (s *scanner) readEntries(start int64) error {
	c := &cursor{buffered: bufio.NewReaderSize(nil, 32<<10)}
	c.seek(s.pack.file, start)
	var header struct {
		Signature      [4]byte
		Version, Count uint32
	}
	if err := binary.Read(c.buffered, binary.BigEndian, &header); err != nil || string(header.Signature[:]) != "PACK" {
		return errors.New("it has no header")
	}
	buffer := make([]byte, 32<<10)
	for range header.Count {
		if err := s.readEntry(c, buffer); err != nil {
			return err
		}
	}
	_, err := c.buffered.Discard(hashSize) // the pack's checksum adds nothing to the ids
	return err
}

func (s *scanner) readEntry(c *cursor, buffer []byte) error {
	offset := c.offset()
	e, err := c.header()
	if err != nil {
		return err
	}
	stream, err := c.inflate()
	if err != nil {
		return err
	}
	switch e.kind {
	case plumbing.OFSDeltaObject:
		s.deltasOfAt[e.baseOffset] = append(s.deltasOfAt[e.baseOffset], offset)
		_, err = io.Copy(io.Discard, stream)
	case plumbing.REFDeltaObject:
		s.deltasOfID[e.baseID] = append(s.deltasOfID[e.baseID], offset)
		_, err = io.Copy(io.Discard, stream)
	default:
		hasher := plumbing.NewHasher(e.kind, e.size)
		_, err = io.CopyBuffer(hasher, stream, buffer)
		s.records = append(s.records, record{hasher.Sum(), offset})
	}
	return err
}

// takeDeltasOf returns the offsets of an object's deltas, once.
func (s *scanner) takeDeltasOf(base record) []int64 {
	deltas := append(s.deltasOfAt[base.Offset], s.deltasOfID[base.ID]...)
	delete(s.deltasOfAt, base.Offset)
	delete(s.deltasOfID, base.ID)
	return deltas
}

// resolveOn resolves all deltas that build on a readable object, depth first.
func (s *scanner) resolveOn(root record, bases *baseCache) error {
	type job struct {
		base   Object
		offset int64
	}
	deltas := s.takeDeltasOf(root)
	if len(deltas) == 0 {
		return nil
	}
	object, err := s.pack.readAt(root.Offset, bases)
	var stack []job
	for {
		if err != nil && !errors.Is(err, ErrTooLarge) {
			return err
		}
		if err == nil {
			for _, offset := range deltas {
				stack = append(stack, job{object, offset})
			}
		}
		if len(stack) == 0 {
			return nil
		}
		next := stack[len(stack)-1]
		stack[len(stack)-1], stack = job{}, stack[:len(stack)-1]
		object, deltas, err = s.resolve(next.base, next.offset)
	}
}

func (s *scanner) resolve(base Object, offset int64) (object Object, deltas []int64, err error) {
	_, delta, err := readEntry(s.pack.file, offset)
	if err == nil {
		object, err = applyDelta(base, delta)
	}
	if err != nil {
		return Object{}, nil, err
	}
	resolved := record{plumbing.ComputeHash(object.Type, object.Data), offset}
	s.records = append(s.records, resolved)
	return object, s.takeDeltasOf(resolved), nil
}
