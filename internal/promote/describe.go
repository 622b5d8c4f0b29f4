package promote

import (
	"bytes"
	"cmp"
	"path"
	"strings"

	"kedge/internal/environment"
	"kedge/internal/secrets"
	"kedge/internal/yamledit"
)

// Moved is what changes for one release.
type Moved struct {
	Release string `json:"release"`
	Moves   []Move `json:"moves"`
}

// Move is one thing that changes. From or To is empty where it is absent.
type Move struct {
	What string `json:"what"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

func (m Move) String() string {
	if m.From == "" && m.To == "" {
		return m.What
	}
	return m.What + ": " + cmp.Or(m.From, "(none)") + " -> " + cmp.Or(m.To, "(none)")
}

// fileMoves names each value that differs. It names only the file where that has secrets or isn't plain YAML.
func fileMoves(name string, before, after []byte) []Move {
	if bytes.Equal(before, after) {
		return nil
	}
	differences, err := yamledit.Compare(before, after)
	if extension := path.Ext(name); err != nil || maybeSecret(name, before) || maybeSecret(name, after) ||
		extension != ".yaml" && extension != ".yml" || strings.Contains(name, "templates/") {
		return []Move{{What: name}}
	}
	moves := make([]Move, len(differences))
	for i, d := range differences {
		moves[i] = Move{What: strings.TrimSpace(name + " " + strings.Join(d.Path, ".")), From: d.Before, To: d.After}
	}
	return moves
}

// maybeSecret goes by content and by name, so that it also covers secrets that someone forgot to encrypt.
func maybeSecret(name string, data []byte) bool {
	return secrets.IsEncrypted(data) || environment.Layer{Path: name}.IsSecret()
}
