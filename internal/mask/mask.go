// Package mask hides secret values in everything that kedge prints, logs or
// stores outside a Secret. It works on copies.
//
// A secret is found by its value, in any of the encodings that charts and
// error messages use. The less a value stands out, the more context it needs:
//
//   - a long or mixed one is hidden wherever it occurs;
//   - a short word or number is hidden where it stands alone, not inside a word or hash;
//   - one that is also a public name (see Names) is hidden only as the value of a data field;
//   - a boolean or a number below 100 is hidden by its place alone (see Object).
package mask

import (
	"slices"
	"strings"
	"sync"
)

// Hidden stands where a secret was.
const Hidden = "***"

// Masker knows the secrets of many owners. It is safe for concurrent use. A nil Masker masks nothing.
type Masker struct {
	mu     sync.RWMutex
	owners map[string][]string
	index  index
	names  map[string]bool
}

// New returns a Masker that knows no secret yet.
func New() *Masker {
	return &Masker{owners: map[string][]string{}, index: newIndex(), names: map[string]bool{}}
}

// Set replaces the secrets of one owner. With none, the owner is forgotten.
func (m *Masker) Set(owner string, secrets []string) {
	if m == nil {
		return
	}
	var patterns []string
	for _, secret := range secrets {
		patterns = append(patterns, patternsOf(secret)...)
	}
	slices.Sort(patterns)
	patterns = slices.Clone(slices.Compact(patterns))

	m.mu.Lock()
	defer m.mu.Unlock()
	for _, pattern := range patterns {
		m.index.add(pattern)
	}
	for _, pattern := range m.owners[owner] {
		m.index.remove(pattern)
	}
	if len(patterns) == 0 {
		delete(m.owners, owner)
	} else {
		m.owners[owner] = patterns
	}
}

// Names declares the names of environments, releases, namespaces and charts.
// They are in Git in the clear, and stay readable when a secret, such as a
// database's user, happens to be the same word.
func (m *Masker) Names(names ...string) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range names {
		m.names[name] = true
		for word := range strings.SplitSeq(name, "-") {
			m.names[word] = true
		}
	}
}

// Text returns text with each secret replaced by Hidden.
func (m *Masker) Text(text string) string {
	if m == nil {
		return text
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.index.isEmpty() {
		return text
	}
	return hide(text, m.search(text, maxEncodings))
}

// isSecret reports whether text as a whole is a secret, even if it is a name too.
func (m *Masker) isSecret(text string) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.index.has(text)
}

// span is a range of bytes in a text.
type span struct{ start, end int }

// hide replaces the spans, which may overlap.
func hide(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	var masked strings.Builder
	done := 0
	for i, s := range spans {
		if i == 0 || s.start > done {
			masked.WriteString(text[done:s.start])
			masked.WriteString(Hidden)
		}
		done = max(done, s.end)
	}
	masked.WriteString(text[done:])
	return masked.String()
}

// Replaces reports whether one masked text stands where a secret of the other does. It is
// then likely a secret too, one that was set by hand and that no Masker knows.
func Replaces(text, other string) bool {
	return strings.Count(text, Hidden) < strings.Count(other, Hidden)
}
