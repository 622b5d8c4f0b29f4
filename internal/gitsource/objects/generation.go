package objects

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"sync"
)

const recordSize = hashSize + 8

// generation is a full clone and the fetches since, in two files however many
// fetches there are: the packs back to back as they came, and records that index them.
type generation struct {
	packs, records *journal
	pack           *pack
	cloneSize      int64
	fetches        int

	mu      sync.RWMutex
	offsets map[Hash]int64
}

func newGeneration(packs, records *journal) *generation {
	g := &generation{packs: packs, records: records, offsets: make(map[Hash]int64, records.Size/int64(recordSize))}
	g.pack = newPack(packs.file, g)
	return g
}

func createGeneration(dir string) (*generation, error) {
	packs, err := createJournal(dir, "*.pack")
	if err != nil {
		return nil, err
	}
	records, err := createJournal(dir, "*.idx")
	if err != nil {
		return nil, errors.Join(err, packs.file.Close(), os.Remove(packs.file.Name()))
	}
	return newGeneration(packs, records), nil
}

func openGeneration(dir string, saved state) (*generation, error) {
	packs, err := openJournal(dir, saved.Packs)
	if err != nil {
		return nil, err
	}
	records, err := openJournal(dir, saved.Records)
	if err != nil {
		return nil, errors.Join(err, packs.file.Close())
	}
	g := newGeneration(packs, records)
	g.cloneSize, g.fetches = saved.CloneSize, saved.Fetches
	encoded := make([]byte, records.Size)
	if _, err := records.file.ReadAt(encoded, 0); err != nil {
		return nil, errors.Join(err, g.close())
	}
	g.remember(encoded)
	return g, nil
}

func (g *generation) close() error { return errors.Join(g.packs.file.Close(), g.records.file.Close()) }

func (g *generation) remove() {
	_ = os.Remove(g.packs.file.Name()) // what stays is swept up later
	_ = os.Remove(g.records.file.Name())
}

// add stores a pack: all of it, or nothing.
func (g *generation) add(stream io.Reader, bases *baseCache) error {
	packsBefore, recordsBefore := g.packs.extent, g.records.extent
	encoded, err := g.write(stream, bases)
	if err != nil {
		return errors.Join(err, g.packs.cutTo(packsBefore), g.records.cutTo(recordsBefore))
	}
	g.remember(encoded)
	if g.fetches++; g.fetches == 1 {
		g.cloneSize = g.packs.Size
	}
	return errors.Join(g.packs.cutTo(g.packs.extent), g.records.cutTo(g.records.extent))
}

func (g *generation) write(stream io.Reader, bases *baseCache) (encoded []byte, err error) {
	start := g.packs.Size
	if _, err := io.Copy(g.packs, stream); err != nil {
		return nil, err
	}
	records, err := scan(g.pack, start, bases)
	if err != nil {
		return nil, fmt.Errorf("the pack is cut off or damaged: %w", err)
	}
	encoded = make([]byte, 0, len(records)*recordSize)
	for _, r := range records {
		encoded = binary.BigEndian.AppendUint64(append(encoded, r.ID[:]...), uint64(r.Offset))
	}
	_, err = g.records.Write(encoded)
	return encoded, err
}

func (g *generation) remember(encoded []byte) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for r := range slices.Chunk(encoded, recordSize) {
		// The first copy stays: after a revert the second may be a delta of a delta of itself.
		if _, known := g.offsets[Hash(r[:hashSize])]; !known {
			g.offsets[Hash(r[:hashSize])] = int64(binary.BigEndian.Uint64(r[hashSize:]))
		}
	}
}

func (g *generation) offsetOf(id Hash) (int64, bool) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	offset, found := g.offsets[id]
	return offset, found
}

func (g *generation) ids() iter.Seq[Hash] {
	return func(yield func(Hash) bool) {
		g.mu.RLock()
		defer g.mu.RUnlock()
		for id := range g.offsets {
			if !yield(id) {
				return
			}
		}
	}
}
