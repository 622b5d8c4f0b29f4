package objects

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"sort"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

const hashSize = len(Hash{})

// TreeEntry is a name in a tree.
type TreeEntry = object.TreeEntry

// Tree is a tree object, searched as it is stored: a commit to one of
// thousands of folders costs no allocation for each of the others.
type Tree struct {
	data   []byte
	starts []int32 // of the entries, in the order of their names
}

// Tree reads a tree.
func (s *Store) Tree(id Hash) (*Tree, error) {
	if tree, found := s.trees.Get(id); found {
		return tree, nil
	}
	data, err := s.ReadAs(plumbing.TreeObject, id)
	if err != nil {
		return nil, err
	}
	tree := &Tree{data: data}
	for start := 0; start < len(data); {
		name, length := splitEntry(data[start:])
		if length == 0 || string(name) == "." || string(name) == ".." || bytes.IndexByte(name, '/') >= 0 {
			return nil, fmt.Errorf("tree %.12s is malformed", id)
		}
		tree.starts = append(tree.starts, int32(start))
		start += length
	}
	// Git sorts a folder as if its name ended in a slash.
	slices.SortFunc(tree.starts, func(a, b int32) int { return bytes.Compare(tree.nameAt(a), tree.nameAt(b)) })
	s.trees.Add(id, tree, cap(data)+4*cap(tree.starts)+entryOverhead)
	return tree, nil
}

// splitEntry takes "MODE NAME\x00ID" from the front of data. The length is 0 if that isn't there.
func splitEntry(data []byte) (name []byte, length int) {
	end := bytes.IndexByte(data, 0)
	if end < 0 || end+1+hashSize > len(data) {
		return nil, 0
	}
	space := bytes.IndexByte(data[:end], ' ')
	if space < 0 || space+1 == end {
		return nil, 0
	}
	return data[space+1 : end], end + 1 + hashSize
}

func (t *Tree) nameAt(start int32) []byte {
	name, _ := splitEntry(t.data[start:])
	return name
}

func decodeEntry(data []byte) TreeEntry {
	name, length := splitEntry(data)
	var mode filemode.FileMode
	for _, digit := range data[:length-hashSize-len(name)-2] {
		mode = mode<<3 | filemode.FileMode(digit&7)
	}
	return TreeEntry{Name: string(name), Mode: mode, Hash: Hash(data[length-hashSize : length])}
}

// Entries lists the tree by name.
func (t *Tree) Entries() []TreeEntry {
	entries := make([]TreeEntry, len(t.starts))
	for i, start := range t.starts {
		entries[i] = decodeEntry(t.data[start:])
	}
	return entries
}

// Find looks up a name.
func (t *Tree) Find(name string) (TreeEntry, bool) {
	i, found := slices.BinarySearchFunc(t.starts, []byte(name), func(start int32, name []byte) int {
		return bytes.Compare(t.nameAt(start), name)
	})
	if !found {
		return TreeEntry{}, false
	}
	return decodeEntry(t.data[t.starts[i]:]), true
}

// Finder looks for one name in version after version of a tree. It first tries
// the place where the name was last, which spares it reading the other entries.
type Finder struct {
	Name  string
	start int
	label []byte // the entry's mode and name
}

// Find returns the entry in a tree's data, or the zero entry.
func (f *Finder) Find(data []byte) TreeEntry {
	if f.label != nil && f.start+len(f.label)+hashSize <= len(data) && bytes.HasPrefix(data[f.start:], f.label) {
		return decodeEntry(data[f.start:])
	}
	if !bytes.Contains(data, []byte(f.Name+"\x00")) {
		return TreeEntry{}
	}
	for start := 0; ; {
		name, length := splitEntry(data[start:])
		if length == 0 {
			return TreeEntry{}
		}
		if string(name) == f.Name {
			f.start, f.label = start, bytes.Clone(data[start:start+length-hashSize])
			return decodeEntry(data[start:])
		}
		start += length
	}
}

// TreeID returns the id that Git gives a tree of these entries.
func TreeID(entries []TreeEntry) Hash {
	return plumbing.ComputeHash(plumbing.TreeObject, EncodeTree(entries))
}

// EncodeTree returns the tree object of these entries.
func EncodeTree(entries []TreeEntry) []byte {
	tree := object.Tree{Entries: slices.Clone(entries)}
	sort.Sort(object.TreeEntrySorter(tree.Entries))
	var encoded plumbing.MemoryObject
	_ = tree.Encode(&encoded) // sorted entries, to memory
	content, _ := encoded.Reader()
	data, _ := io.ReadAll(content)
	return data
}
