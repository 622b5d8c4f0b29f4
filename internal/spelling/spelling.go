// Package spelling finds the name that a mistyped one was meant to be.
package spelling

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	longestWord = 256 // comparing costs the product of both lengths
	mostListed  = 16
)

// Nearest returns the known name closest to word, or "" if none is close.
// Of equally close names the first wins.
func Nearest(word string, known []string) string {
	if len(word) > longestWord {
		return ""
	}
	word = strings.ToLower(word)
	nearest, limit := "", max(2, len(word)/3)
	for _, name := range known {
		lower := strings.ToLower(name)
		distance := levenshtein.ComputeDistance(word, lower)
		if min(len(word), len(lower)) >= 4 && (strings.HasPrefix(word, lower) || strings.HasPrefix(lower, word)) {
			distance = min(distance, 2)
		}
		if distance <= limit && distance < max(len(word), len(lower)) {
			nearest, limit = name, distance-1
		}
	}
	return nearest
}

// Hint suggests the nearest known name, else lists them if they are few, else is empty.
func Hint(word string, known []string) string {
	if nearest := Nearest(word, known); nearest != "" {
		return fmt.Sprintf("did you mean %s?", nearest)
	}
	if len(known) == 0 || len(known) > mostListed {
		return ""
	}
	return "use one of: " + strings.Join(known, ", ")
}
