package gitsource

import (
	"bytes"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// Search returns the commits whose message has any of the texts, among all of the
// snapshot's history, merged branches too. Unlike Log it reads no tree.
func (s *Snapshot) Search(texts ...string) ([]Commit, error) {
	var found []Commit
	for w := newWalk(plumbing.NewHash(s.commit.Hash)); len(w.queue) > 0; {
		raw, err := w.next(s.history)
		if err != nil {
			return nil, err
		}
		_, message, _ := bytes.Cut(raw.data, []byte("\n\n"))
		if slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(message, []byte(text)) }) {
			commit, err := raw.describe()
			if err != nil {
				return nil, err
			}
			found = append(found, commit)
		}
	}
	return found, nil
}
