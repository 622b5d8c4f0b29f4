package mask

import (
	"iter"
	"slices"
)

// headLength is how many leading bytes of a pattern the index is keyed by.
const headLength = 4

// index finds any of a changing set of patterns in time that doesn't grow with their number.
type index struct {
	// owners counts who has added each pattern.
	owners map[string]int
	// lengths gives the lengths of the patterns that start with a head.
	lengths map[string][]lengthCount
	// seen has the hash of each head ever added, which spares most look-ups in lengths.
	seen *[1 << 16]bool
	// short counts the patterns that are shorter than a head, by their first byte.
	short      [256]int
	beginnings beginnings
}

type lengthCount struct{ length, patterns int }

func newIndex() index {
	return index{owners: map[string]int{}, lengths: map[string][]lengthCount{}, seen: new([1 << 16]bool), beginnings: beginnings{}}
}

func (x *index) isEmpty() bool { return len(x.owners) == 0 }

func (x *index) has(pattern string) bool { return x.owners[pattern] > 0 }

func (x *index) add(pattern string) {
	if x.owners[pattern]++; x.owners[pattern] == 1 {
		x.count(pattern, 1)
	}
}

func (x *index) remove(pattern string) {
	if x.owners[pattern]--; x.owners[pattern] == 0 {
		delete(x.owners, pattern)
		x.count(pattern, -1)
	}
}

func (x *index) count(pattern string, change int) {
	if len(pattern) < headLength {
		x.short[pattern[0]] += change
		return
	}
	x.beginnings.count(pattern, change)
	head := pattern[:headLength]
	x.seen[hashOfHead(head)] = true
	lengths := x.lengths[head]
	i := slices.IndexFunc(lengths, func(l lengthCount) bool { return l.length == len(pattern) })
	if i < 0 {
		i, lengths = len(lengths), append(lengths, lengthCount{length: len(pattern)})
	}
	if lengths[i].patterns += change; lengths[i].patterns == 0 {
		lengths = slices.Delete(lengths, i, i+1)
	}
	if len(lengths) == 0 {
		delete(x.lengths, head)
	} else {
		x.lengths[head] = lengths
	}
}

func hashOfHead(text string) uint16 {
	const goldenRatio = 2654435761
	return uint16((uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24) * goldenRatio >> 16)
}

// occurrences yields every place where a pattern, or one that was cut short, stands in text.
func (x *index) occurrences(text string) iter.Seq[span] {
	return func(yield func(span) bool) {
		try := func(start, length int) bool {
			end := start + length
			return end > len(text) || !x.has(text[start:end]) || yield(span{start, end})
		}
		cutEnd := 0
		for start := range len(text) {
			for length := 1; length < headLength && x.short[text[start]] > 0; length++ {
				if !try(start, length) {
					return
				}
			}
			if len(text)-start < headLength || !x.seen[hashOfHead(text[start:])] {
				continue
			}
			if start >= cutEnd {
				if cutEnd = start + x.beginnings.cutLength(text[start:]); cutEnd > start && !yield(span{start, cutEnd}) {
					return
				}
			}
			for _, l := range x.lengths[text[start:start+headLength]] {
				if !try(start, l.length) {
					return
				}
			}
		}
	}
}
