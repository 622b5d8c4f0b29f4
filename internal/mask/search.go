package mask

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"strings"
	"sync"
)

const (
	// maxEncodings is how many encodings on top of each other are undone,
	// such as base64 within JSON within base64 within a quoted message.
	maxEncodings = 4
	// minBase64 is the shortest run of characters that is tried as base64.
	minBase64 = 6
	// pemWidth and mimeWidth are the lengths at which a line of base64 goes on in the next.
	pemWidth, mimeWidth = 64, 76
	// minStretch is the length from which readable text amid noise is searched in full.
	minStretch = 12
)

var beforeLineNumber = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\bline[ =]|\.(ya?ml|json|tpl|txt|gotmpl):(\d+:)?)$`)
})

// search returns the places in text that show a secret under at most that many encodings.
func (m *Masker) search(text string, encodings int) []span {
	flat := collapseSpace(text)
	var found []span
	for s := range m.index.occurrences(flat.text) {
		if !m.isCoincidence(flat.text, s) {
			found = append(found, s)
		}
	}
	if encodings == 0 {
		return flat.origins(found)
	}
	found = flat.origins(append(found, m.searchBase64(flat.text, encodings-1)...))
	for _, escape := range escapes {
		if plain := escape.undo(text); plain.isChanged() {
			found = append(found, plain.origins(m.search(plain.text, encodings-1))...)
		}
	}
	return found
}

// isCoincidence reports whether an occurrence is part of a word, a public name or a line number.
func (m *Masker) isCoincidence(text string, s span) bool {
	const longestName = 63
	pattern, word := text[s.start:s.end], s
	for word.start > max(0, s.start-longestName) && isAlphanumeric(text[word.start-1]) {
		word.start--
	}
	for word.end < min(len(text), s.end+longestName) && isAlphanumeric(text[word.end]) {
		word.end++
	}
	switch {
	case m.names[text[word.start:word.end]]:
		return true
	case isDistinct(pattern):
		return false
	case word != s:
		return true
	}
	return consistsOf(pattern, "0123456789") && beforeLineNumber().MatchString(text[max(0, s.start-20):s.start])
}

// searchBase64 returns each run of base64 whose content shows a secret. The text's white space is collapsed.
func (m *Masker) searchBase64(text string, encodings int) []span {
	var found []span
	for start := 0; start < len(text); start++ {
		end := base64End(text, start)
		if end-start >= minBase64 && m.hidesSecret(text[start:end], encodings) {
			found = append(found, span{start, len(text) - len(strings.TrimLeft(text[end:], "="))})
		}
		start = end
	}
	return found
}

// base64End returns where the run of base64 that begins at start ends.
func base64End(text string, start int) int {
	end := start
	for line := start; ; line = end + 1 {
		next := line
		for next < len(text) && (isAlphanumeric(text[next]) || strings.IndexByte("+/-_", text[next]) >= 0) {
			next++
		}
		if next == line {
			return end
		}
		if end = next; end-line != pemWidth && end-line != mimeWidth || end == len(text) || text[end] != ' ' {
			return end
		}
	}
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/", " ", "\n")

// hidesSecret decodes a run from each of the four offsets at which its base64 may begin.
func (m *Masker) hidesSecret(run string, encodings int) bool {
	encoded := []byte(toStandardBase64.Replace(run))
	buffer := make([]byte, len(encoded))
	for offset := range 4 {
		// What precedes an error, which is a last character that fills no byte, is still content.
		n, _ := base64.RawStdEncoding.Decode(buffer, encoded[offset:])
		if m.showsSecret(buffer[:n], encodings) {
			return true
		}
	}
	return false
}

// showsSecret searches decoded bytes. Within noise, the shortest patterns turn up by chance.
func (m *Masker) showsSecret(content []byte, encodings int) bool {
	if isReadable(content) {
		return len(m.search(string(content), encodings)) > 0
	}
	for stretch := range bytes.FieldsFuncSeq(content, isNoise) {
		if len(stretch) >= minStretch && len(m.search(string(stretch), encodings)) > 0 {
			return true
		}
	}
	for s := range m.index.occurrences(collapseSpace(string(content)).text) {
		if s.end-s.start > headLength {
			return true
		}
	}
	return false
}
