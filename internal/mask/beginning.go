package mask

import (
	"slices"
	"strings"
)

const (
	// minBeginning is the least of a secret that is recognised without its rest.
	minBeginning = 10
	// longBeginning is the length from which one counts whatever follows it.
	longBeginning = 24
)

// beginnings finds secrets that were cut short, as by a chart's trunc or a limit
// on a message. It keeps the longer patterns sorted, by their first bytes.
type beginnings map[string][]string

func (b beginnings) count(pattern string, change int) {
	if len(pattern) <= minBeginning {
		return
	}
	key := pattern[:minBeginning]
	i, _ := slices.BinarySearch(b[key], pattern)
	switch {
	case change > 0:
		b[key] = slices.Insert(b[key], i, pattern)
	case len(b[key]) == 1:
		delete(b, key)
	default:
		b[key] = slices.Delete(b[key], i, i+1)
	}
}

// cutLength returns the length of the cut secret that text starts with, or 0.
func (b beginnings) cutLength(text string) (length int) {
	if len(text) < minBeginning {
		return 0
	}
	patterns := b[text[:minBeginning]]
	// The patterns that share the most with a text are its neighbours in their order.
	i, _ := slices.BinarySearch(patterns, text)
	for _, pattern := range patterns[max(0, i-1):min(len(patterns), i+1)] {
		n := minBeginning
		for n < min(len(pattern), len(text)) && pattern[n] == text[n] {
			n++
		}
		if n < len(pattern) && isCut(pattern, n, text[n:]) {
			length = max(length, n)
		}
	}
	return length
}

// isCut tells the first n bytes of a secret from a name or address that merely starts as the secret does.
func isCut(pattern string, n int, following string) bool {
	inWord := isAlphanumeric(pattern[n-1]) && isAlphanumeric(pattern[n])
	switch {
	case strings.HasPrefix(following, "..."), strings.HasPrefix(following, "…"):
		return true
	case n >= longBeginning && !strings.Contains(pattern[:n], "://"):
		return true
	}
	return inWord && (following == "" || !isAlphanumeric(following[0]))
}
