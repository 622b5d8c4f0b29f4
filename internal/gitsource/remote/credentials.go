package remote

import (
	"cmp"
	"fmt"
	"strings"

	"kedge/internal/tokenfile"
)

// Credentials open a remote. Files are read for each session, so that they can be
// rotated. A file wins over the value beside it, and both over a password in the URL.
type Credentials struct {
	Username         string
	Token, TokenFile string
	// CAFile holds PEM certificates to trust besides the system's.
	CAFile string
	// Without a key, the SSH agent and the keys in ~/.ssh are tried.
	SSHKey, SSHKeyFile string
	SSHPassphrase      string
	// KnownHostsFile defaults to OpenSSH's files.
	KnownHostsFile string
}

// String keeps the secrets out of anything that is formatted.
func (Credentials) String() string { return "(credentials)" }

// BasicAuth returns the user and password for HTTP(S). Both are empty if there are none.
func (r *Remote) BasicAuth() (user, password string, err error) {
	token, err := fileOrValue("token", r.credentials.TokenFile, r.credentials.Token)
	user = cmp.Or(r.credentials.Username, r.endpoint.User)
	if password = cmp.Or(strings.TrimSpace(token), r.endpoint.Password); password != "" {
		user = cmp.Or(user, "x-access-token") // GitHub's apps need this name, and other forges take any
	}
	return user, password, err
}

func fileOrValue(what, file, value string) (string, error) {
	if file == "" {
		return value, nil
	}
	text, err := tokenfile.Read(file)
	if err != nil {
		return "", fmt.Errorf("reading the %s: %w", what, err)
	}
	return text, nil
}
