package secrets

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
)

// opener turns one ciphertext into its value, or reports that it can't. It gives no
// reason, because sops' own errors quote the plaintext.
type opener func(leaf) (value any, ok bool)

// decrypt opens the file with its data key and checks that nothing was changed, added, removed or moved.
func (f *file) decrypt(dataKey []byte) (*Document, error) {
	cipher := aes.NewCipher()
	open := func(l leaf) (value any, ok bool) {
		defer func() { _ = recover() }() // sops panics on some type tags
		value, err := cipher.Decrypt(l.text, dataKey, l.place)
		return value, err == nil
	}
	values, mac, err := f.open(open)
	if err != nil {
		return nil, err
	}
	metadata := f.tree.Metadata
	if stored, ok := open(leaf{metadata.MessageAuthenticationCode, metadata.LastModified.Format(time.RFC3339)}); !ok || stored != mac {
		return nil, f.damaged(0, "the MAC doesn't match: the file was changed or merged without sops")
	}
	return f.document(values)
}

// Placeholders reads a sops file without a key. Each encrypted value becomes one of its type
// that changes with its ciphertext, except for booleans, which are all false.
func Placeholders(name string, data []byte) (*Document, error) {
	f, err := parse(name, data)
	if err != nil {
		return nil, err
	}
	values, _, err := f.open(placeholder)
	if err != nil {
		return nil, err
	}
	return f.document(values)
}

func placeholder(l leaf) (any, bool) {
	sum := sha256.Sum256([]byte(l.text))
	number := 10000 + int(binary.BigEndian.Uint32(sum[:])%20000) // valid as a port
	switch _, tag, _ := strings.Cut(l.text, ",type:"); tag {
	case "str]":
		return ("encrypted-" + strings.Repeat(hex.EncodeToString(sum[:]), 2))[:placeholderLength(l.text)], true
	case "int]":
		return number, true
	case "float]":
		return float64(number) + 0.5, true
	case "bool]":
		return false, true
	case "time]":
		return time.Unix(int64(number), 0).UTC(), true
	case "comment]":
		return sops.Comment{}, true
	}
	return nil, false
}

// placeholderLength is that of the secret, which its ciphertext shows to all, since charts check
// the length of keys. A shorter text couldn't be told from others, and a longer one is only noise.
func placeholderLength(ciphertext string) int {
	const shortest, usual, longest = 16, 20, 128
	encoded, _, _ := strings.Cut(strings.TrimPrefix(ciphertext, ciphertextMark), ",")
	length := base64.RawStdEncoding.DecodedLen(len(strings.TrimRight(encoded, "=")))
	if length < shortest {
		return usual
	}
	return min(length, longest)
}

// open has sops walk the file by its rules of what is encrypted, and returns the values and their MAC.
func (f *file) open(open opener) (map[leaf]any, string, error) {
	cipher := &recordingCipher{file: f, open: open, values: map[leaf]any{}}
	mac, err := f.tree.Decrypt(nil, cipher)
	switch {
	case cipher.err != nil:
		return nil, "", cipher.err
	case err != nil:
		return nil, "", f.damaged(0, "a value that is no string was added without sops and isn't encrypted")
	}
	return cipher.values, mac, nil
}

// recordingCipher keeps the values that it opens, and the first failure.
type recordingCipher struct {
	sops.Cipher // Encrypt is never called
	file        *file
	open        opener
	values      map[leaf]any
	err         error
}

func (c *recordingCipher) Decrypt(text string, _ []byte, place string) (any, error) {
	line, isValue := c.file.lines[leaf{text, place}]
	key := strings.ReplaceAll(strings.TrimSuffix(place, ":"), ":", ".")
	switch {
	case text == "":
		return "", nil
	case !isValue:
		return sops.Comment{}, nil // comments are outside the MAC, and are dropped
	case !strings.HasPrefix(text, ciphertextMark):
		c.err = c.file.damaged(line, "%s was set without sops and isn't encrypted", key)
		return nil, c.err
	}
	value, ok := c.open(leaf{text, place})
	if !ok {
		c.err = c.file.damaged(line, "%s can't be decrypted: it was changed, moved or merged without sops", key)
		return nil, c.err
	}
	c.values[leaf{text, place}] = value
	return value, nil
}
