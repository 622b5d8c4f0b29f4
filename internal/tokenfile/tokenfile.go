// Package tokenfile reads a file that holds one token, password or address.
package tokenfile

import (
	"os"
	"strings"

	"kedge/internal/yamlfile"
)

// Read leaves out what editors and shells add: a byte-order mark, and white space at either end.
func Read(name string) (string, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return "", err
	}
	text, err := yamlfile.Text(data)
	return strings.TrimSpace(string(text)), err
}
