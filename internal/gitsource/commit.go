package gitsource

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"kedge/internal/gitsource/objects"
)

// Commit describes a commit.
type Commit struct {
	Hash    string    `json:"hash"`
	Subject string    `json:"subject"`
	Message string    `json:"message"` // whole, with the subject
	Author  string    `json:"author"`  // Name <address>
	Time    time.Time `json:"time"`    // when it was committed
	Parents []string  `json:"parents,omitempty"`
}

// Trailers returns the values of the message's "Key: value" lines, whatever the
// key's case. Unlike Git it looks in all paragraphs after the subject, for that
// is where a squash merge leaves the trailers of the commits that it joins.
func (c Commit) Trailers(key string) []string {
	_, body, _ := strings.Cut(c.Message, "\n")
	var values []string
	for line := range strings.Lines(body) {
		if name, value, found := strings.Cut(line, ":"); found && strings.EqualFold(name, key) {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}

// rawCommit is a commit with only as much decoded as a walk needs.
type rawCommit struct {
	id, tree objects.Hash
	parents  []objects.Hash
	data     []byte
}

func readCommit(store *objects.Store, id objects.Hash) (rawCommit, error) {
	data, err := store.ReadAs(plumbing.CommitObject, id)
	if err != nil {
		return rawCommit{}, err
	}
	commit := rawCommit{id: id, data: data}
	for line := range bytes.Lines(data) {
		key, value, _ := bytes.Cut(bytes.TrimSuffix(line, []byte("\n")), []byte(" "))
		if string(key) == "tree" && commit.tree.IsZero() {
			commit.tree = plumbing.NewHash(string(value))
		} else if string(key) == "parent" {
			commit.parents = append(commit.parents, plumbing.NewHash(string(value)))
		} else {
			break
		}
	}
	return commit, nil
}

func decodeCommit(data []byte) (*object.Commit, error) {
	encoded := &plumbing.MemoryObject{}
	encoded.SetType(plumbing.CommitObject)
	_, _ = encoded.Write(data) // to memory
	decoded := &object.Commit{}
	return decoded, decoded.Decode(encoded)
}

func (c rawCommit) describe() (Commit, error) {
	decoded, err := decodeCommit(c.data)
	if err != nil {
		return Commit{}, fmt.Errorf("commit %.12s: %w", c.id, err)
	}
	subject, _, _ := strings.Cut(decoded.Message, "\n")
	commit := Commit{
		Hash:    c.id.String(),
		Subject: strings.TrimSpace(subject),
		Message: decoded.Message,
		Author:  decoded.Author.String(),
		Time:    decoded.Committer.When,
	}
	for _, parent := range c.parents {
		commit.Parents = append(commit.Parents, parent.String())
	}
	return commit, nil
}
