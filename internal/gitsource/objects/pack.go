package objects

import (
	"errors"
	"iter"
	"os"
	"slices"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
)

// maxChain ends a loop of deltas in a damaged pack.
const maxChain = 100_000

// index says where a pack has its objects.
type index interface {
	offsetOf(id Hash) (int64, bool)
	ids() iter.Seq[Hash]
}

// pack is a file of entries that holds the bases of all its deltas. A pack that
// falls out of use is left to the garbage collector, for a read may be under way.
type pack struct {
	index
	file   *os.File
	serial uint64
}

var packSerial atomic.Uint64

func newPack(file *os.File, index index) *pack {
	return &pack{index: index, file: file, serial: packSerial.Add(1)}
}

func readFromPacks(packs []*pack, id Hash, bases *baseCache) (Object, error) {
	for _, p := range packs {
		if offset, found := p.offsetOf(id); found {
			return p.readAt(offset, bases)
		}
	}
	return Object{}, ErrMissing
}

// readAt follows deltas down to a whole or cached object, and applies them on the way back.
func (p *pack) readAt(offset int64, bases *baseCache) (Object, error) {
	type link struct {
		offset int64
		delta  []byte
	}
	var chain []link
	object, found := bases.get(position{p.serial, offset})
	for !found {
		e, data, err := readEntry(p.file, offset)
		if err != nil {
			return Object{}, err
		}
		if !e.kind.IsDelta() {
			object = Object{Type: e.kind, Data: data}
			bases.add(position{p.serial, offset}, object)
			break
		}
		chain = append(chain, link{offset, data})
		if offset, found = p.baseOf(e); !found || len(chain) > maxChain {
			return Object{}, errors.New("a delta has no base")
		}
		object, found = bases.get(position{p.serial, offset})
	}
	for _, link := range slices.Backward(chain) {
		var err error
		if object, err = applyDelta(object, link.delta); err != nil {
			return Object{}, err
		}
		bases.add(position{p.serial, link.offset}, object)
	}
	return object, nil
}

func (p *pack) baseOf(e entry) (int64, bool) {
	if e.kind == plumbing.OFSDeltaObject {
		return e.baseOffset, true
	}
	return p.offsetOf(e.baseID)
}

func packedWithPrefix(packs []*pack, prefix string) []Hash {
	start := plumbing.NewHash(prefix[:2])[0]
	var found []Hash
	for _, p := range packs {
		for id := range p.ids() {
			if id[0] == start && id.String()[:len(prefix)] == prefix && !slices.Contains(found, id) {
				found = append(found, id)
			}
		}
	}
	return found
}
