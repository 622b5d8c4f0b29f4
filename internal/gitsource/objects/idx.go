package objects

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"os"
	"slices"
	"sort"
)

const (
	hashSize     = len(Hash{})
	idxSignature = "\xfftOc\x00\x00\x00\x02"
	idxNamesAt   = len(idxSignature) + 256*4
)

// idxFile is a pack's index in Git's format, version 2, searched as it is stored.
type idxFile struct {
	names, offsets, largeOffsets []byte
}

func readIdxFile(path string) (*idxFile, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(data) < idxNamesAt || !bytes.HasPrefix(data, []byte(idxSignature)) {
		return nil, fmt.Errorf("%s is not a pack index of version 2", path)
	}
	count := int(binary.BigEndian.Uint32(data[idxNamesAt-4:]))
	tables := data[idxNamesAt:] // ids, checksums, offsets, large offsets
	if len(tables) < count*(hashSize+8) {
		return nil, fmt.Errorf("%s is cut off", path)
	}
	return &idxFile{
		names:        tables[:count*hashSize],
		offsets:      tables[count*(hashSize+4):],
		largeOffsets: tables[count*(hashSize+8):],
	}, nil
}

func (x *idxFile) offsetOf(id Hash) (int64, bool) {
	i, found := sort.Find(len(x.names)/hashSize, func(i int) int {
		return bytes.Compare(id[:], x.names[i*hashSize:][:hashSize])
	})
	if !found {
		return 0, false
	}
	const large = 1 << 31
	offset := int64(binary.BigEndian.Uint32(x.offsets[i*4:]))
	if offset < large {
		return offset, true
	}
	at := (offset - large) * 8
	if at+8 > int64(len(x.largeOffsets)) {
		return 0, false
	}
	offset = int64(binary.BigEndian.Uint64(x.largeOffsets[at:]))
	return offset, offset > 0
}

func (x *idxFile) ids() iter.Seq[Hash] {
	return func(yield func(Hash) bool) {
		for name := range slices.Chunk(x.names, hashSize) {
			if !yield(Hash(name)) {
				return
			}
		}
	}
}
