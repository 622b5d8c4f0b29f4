// Package secrets decrypts sops files in memory, with the operator's keys
// alone: it starts no program, and a file never chooses where a credential goes.
package secrets

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"sync"

	"kedge/internal/yamlfile"
)

// ciphertextMark starts each encrypted value, and the MAC that every sops file has.
const ciphertextMark = "ENC[AES256_GCM,data:"

// Document is a decrypted file. It is shared and must not be changed.
type Document struct {
	// Plain is in the file's format, without comments and sops metadata.
	// Each key is on the line that it has in the encrypted file.
	Plain []byte
	// Paths lead to the values that were encrypted, with a list's index in decimal.
	Paths [][]string
	// Texts are those values, in the same order.
	Texts []string
}

// size estimates the memory that d takes in a cache.
func (d *Document) size() int {
	const perEntry, perPath = 300, 150
	return perEntry + 2*len(d.Plain) + perPath*len(d.Paths)
}

// IsEncrypted reports whether data holds sops ciphertext outside a comment.
// That includes a file that has lost its metadata, which Decrypt then refuses.
func IsEncrypted(data []byte) bool {
	text, _ := yamlfile.Text(data) // what isn't text is refused by its reader
	if !bytes.Contains(text, []byte(ciphertextMark)) {
		return false
	}
	for line := range bytes.Lines(text) {
		before, after, found := bytes.Cut(line, []byte(ciphertextMark))
		if found && !isComment(before) && bytes.Contains(after, []byte(",iv:")) {
			return true
		}
	}
	return false
}

// HasEncodedCiphertext reports whether data holds sops ciphertext in base64, as a chart writes it into a Secret.
func HasEncodedCiphertext(data []byte) bool {
	// The mark may start at any byte of a group of three; whole groups read the same wherever they stand.
	for skipped := range 3 {
		rest := ciphertextMark[skipped:]
		if bytes.Contains(data, base64.StdEncoding.AppendEncode(nil, []byte(rest[:len(rest)/3*3]))) {
			return true
		}
	}
	return false
}

// isComment reports whether the start of a line opens a comment. After a quote, # may be part of a string.
func isComment(start []byte) bool {
	code, _, found := bytes.Cut(start, []byte("#"))
	return found && !bytes.ContainsAny(code, `"'`)
}

var ciphertext = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`ENC\[[^\]]*\]`) })

// Ciphertexts returns each ENC[…] of a sops file as written. They change with its content, and not with its keys.
func Ciphertexts(data []byte) [][]byte { return ciphertext().FindAll(data, -1) }
