package diff

import (
	"encoding/base64"
	"reflect"
	"strings"
)

// random stands for what differs from one rendering to the next.
const random = "(random)"

// steady merges two renderings of the same inputs, with random where they differ.
// Where one of them agrees with other, the commit compared with, that is taken
// instead: a clock that ticked between the two is then no change either.
func steady(first, second, other any) any {
	switch {
	case reflect.DeepEqual(first, second):
		return first
	case other != nil && (reflect.DeepEqual(first, other) || reflect.DeepEqual(second, other)):
		return other
	}
	switch one := first.(type) {
	case map[string]any:
		if two, same := second.(map[string]any); same {
			others, _ := other.(map[string]any)
			return steadyMap(one, two, others)
		}
	case []any:
		if two, same := second.([]any); same && len(one) == len(two) {
			others, _ := other.([]any)
			return steadyList(one, two, others)
		}
	case string:
		if two, same := second.(string); same {
			return steadyText(one, two)
		}
	}
	return random
}

func steadyMap(first, second, other map[string]any) map[string]any {
	merged := make(map[string]any, len(first))
	for key := range first {
		if _, inBoth := second[key]; inBoth {
			merged[key] = steady(first[key], second[key], other[key])
		}
	}
	if first["kind"] != "Secret" {
		return merged
	}
	// A file in a Secret may hold both a random password and a real change.
	one, _ := first["data"].(map[string]any)
	two, _ := second["data"].(map[string]any)
	data, _ := merged["data"].(map[string]any)
	for key, value := range data {
		if value == random && one[key] != two[key] {
			data[key] = base64.StdEncoding.EncodeToString([]byte(steadyText(decoded(one[key]), decoded(two[key]))))
		}
	}
	return merged
}

func decoded(value any) string {
	text, _ := value.(string)
	if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
		return string(plain)
	}
	return text
}

func steadyList(first, second, other []any) []any {
	merged := make([]any, len(first))
	for i := range first {
		var counterpart any
		if i < len(other) {
			counterpart = other[i]
		}
		merged[i] = steady(first[i], second[i], counterpart)
	}
	return merged
}

// steadyText keeps the lines and the ends of lines that are the same in both.
func steadyText(first, second string) string {
	one, two := splitLines(first), splitLines(second)
	if len(one) != len(two) {
		return random
	}
	for i := range one {
		if one[i] != two[i] {
			one[i] = steadyLine(one[i], two[i])
		}
	}
	return strings.Join(one, "\n")
}

// splitLines keeps a PEM block in one piece, for generated ones vary in length and share lines by chance.
func splitLines(text string) []string {
	var lines []string
	inBlock := false
	for line := range strings.SplitSeq(text, "\n") {
		if inBlock {
			lines[len(lines)-1] += "\n" + line
		} else {
			lines = append(lines, line)
		}
		inBlock = (inBlock || strings.Contains(line, "-----BEGIN ")) && !strings.Contains(line, "-----END ")
	}
	return lines
}

// steadyLine cuts only at punctuation, since random texts may begin or end alike.
func steadyLine(first, second string) string {
	if strings.Contains(first, "-----BEGIN ") {
		return random
	}
	start := 0
	for i := 0; i < min(len(first), len(second)) && first[i] == second[i]; i++ {
		if strings.IndexByte(` :="-`, first[i]) >= 0 {
			start = i + 1
		}
	}
	end := len(first)
	for i, j := len(first)-1, len(second)-1; min(i, j) >= start && first[i] == second[j]; i, j = i-1, j-1 {
		if strings.IndexByte(` "@,;&`, first[i]) >= 0 {
			end = i
		}
	}
	return first[:start] + random + first[end:]
}
