package mask

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// distinctLength is the length from which any text is taken to be no coincidence.
	distinctLength = 8
	// yamlQuotes is how many bytes of a long value a YAML decoder's error shows before "...".
	yamlQuotes = 7
	// longestRecased is the length of a Kubernetes name. Charts change the case of what goes into one.
	longestRecased = 253
)

// patternsOf returns the texts that give a secret away, each with its white
// space collapsed. Encodings are not among them: search undoes those instead.
func patternsOf(secret string) []string {
	whole := strings.Join(strings.FieldsFunc(secret, isSpace), " ")
	if isTrivial(whole) {
		return nil
	}
	patterns := []string{whole}
	if len(secret) < distinctLength {
		// Its base64 is too short for search to tell from a word.
		encoded := base64.StdEncoding.EncodeToString([]byte(secret))
		patterns = append(patterns, encoded, strings.TrimRight(encoded, "="))
	} else if len(whole) <= longestRecased {
		patterns = append(patterns, strings.ToLower(whole), strings.ToUpper(whole))
	}
	if len(whole) > yamlQuotes+len("...") {
		patterns = append(patterns, whole[:yamlQuotes]+"...")
	}
	if number, err := strconv.ParseFloat(whole, 64); err == nil && number >= 1e6 {
		// Helm holds each number as a float, which templates print in these ways.
		patterns = append(patterns, fmt.Sprint(number), strconv.FormatFloat(number, 'f', -1, 64))
	}
	for _, part := range partsOf(secret) {
		patterns = append(patterns, patternsOf(part)...)
	}
	return patterns
}

// partsOf returns what is printed without the rest of a secret: a line of a
// file, the password of a URL, the content of a value that is kept in base64.
func partsOf(secret string) []string {
	secret = strings.TrimSpace(secret)
	var parts []string
	if strings.Contains(secret, "\n") {
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= distinctLength {
				parts = append(parts, line)
			}
		}
	}
	if address, err := url.Parse(secret); err == nil {
		if password, ok := address.User.Password(); ok {
			parts = append(parts, password)
		}
	}
	if content, err := base64.StdEncoding.DecodeString(secret); err == nil && len(content) > 2 && isReadable(content) {
		parts = append(parts, string(content))
	}
	return parts
}

// isTrivial reports whether a value is so common that hiding it would hide mostly other things.
func isTrivial(text string) bool {
	switch strings.ToLower(text) {
	case "", "true", "false", "null", "{}", "[]":
		return true
	}
	return len(text) <= 2 && consistsOf(text, "-0123456789")
}

// isDistinct reports whether a pattern counts in the middle of a word, number or hash.
func isDistinct(pattern string) bool {
	switch {
	case len(pattern) >= distinctLength:
		return true
	case len(pattern) < 4, consistsOf(pattern[1:], "abcdefghijklmnopqrstuvwxyz"):
		return false
	default:
		return len(pattern) >= 6 || !consistsOf(pattern, ".0123456789abcdef")
	}
}

func consistsOf(text, characters string) bool { return strings.Trim(text, characters) == "" }

func isSpace(r rune) bool { return r == ' ' || '\t' <= r && r <= '\r' }

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

// isReadable tells text from the noise that decoding a word as base64 gives.
func isReadable(data []byte) bool { return !bytes.ContainsFunc(data, isNoise) }

func isNoise(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) && !isSpace(r) }
