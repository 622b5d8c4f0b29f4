package gitwrite

import (
	"context"
	"net/url"
	"strings"

	"kedge/internal/gitsource"
)

// StoredCredential asks the user's credential helpers for an HTTP(S) address, as
// git does in that folder, but not on the terminal. The secret is empty if they have none.
func StoredCredential(ctx context.Context, folder, address string) (username, secret string) {
	g := git{dir: folder, env: []string{"GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never"}}
	answer, _ := g.run(ctx, []byte("url="+address+"\n\n"), "credential", "fill") // fails when no helper answers
	for line := range strings.SplitSeq(answer, "\n") {
		switch key, value, _ := strings.Cut(line, "="); key {
		case "username":
			username = value
		case "password":
			secret = value
		}
	}
	return username, secret
}

// WithStoredCredential adds the user's stored credential, if the address is HTTP(S) and has none yet.
func WithStoredCredential(ctx context.Context, address string, given gitsource.Credentials) (_ gitsource.Credentials, found bool) {
	parsed, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(parsed.Scheme, "http") || given.Token+given.TokenFile != "" {
		return given, false
	}
	if _, inURL := parsed.User.Password(); inURL {
		return given, false
	}
	given.Username, given.Token = StoredCredential(ctx, "", address)
	return given, given.Token != ""
}
