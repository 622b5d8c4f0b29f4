package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"kedge/internal/failure"
	"kedge/internal/forge"
	"kedge/internal/gitsource"
	"kedge/internal/gitsource/remote"
	"kedge/internal/gitwrite"
	"kedge/internal/tokenfile"
)

// forgeFlags reach the API of the service that hosts the repository.
type forgeFlags struct {
	kind, url, tokenFile string
	// askHelpers lets the user's Git credential helpers supply the token.
	askHelpers bool
}

func addForgeFlags(cmd *cobra.Command) *forgeFlags {
	f := &forgeFlags{}
	flags := cmd.Flags()
	flags.StringVar(&f.kind, "forge", "", "`kind` of host: github, gitlab, gitea or forgejo (default: detected)")
	flags.StringVar(&f.url, "forge-url", "", "web `address` of the host (default: from the repository's URL)")
	flags.StringVar(&f.tokenFile, "forge-token-file", "", "`file` with a token for the host's API (default: $KEDGE_FORGE_TOKEN, the host's usual variable, or Git's token)")
	return f
}

// client contacts no server. The address is the repository's URL, which for a folder is its remote's.
func (f *forgeFlags) client(source *gitsource.Source, address string) (*forge.Client, error) {
	kind, err := forge.ParseKind(f.kind)
	if err != nil {
		return nil, err
	}
	if !remote.IsURL(address) {
		return nil, failure.New(failure.Source, "%s is a folder; pull requests and statuses need GitHub, GitLab, Gitea or Forgejo", address)
	}
	server, err := remote.New(address, source.Options().Credentials)
	if err != nil {
		return nil, err
	}
	transport, err := server.Transport()
	if err != nil {
		return nil, err
	}
	var once sync.Once
	var stored forge.Credential
	credential := func(ctx context.Context, kind forge.Kind, site *url.URL) (forge.Credential, error) {
		given, err := f.givenCredential(server, kind, site)
		if err != nil || given.Secret != "" {
			return given, err
		}
		if f.askHelpers {
			once.Do(func() {
				stored.Username, stored.Secret = gitwrite.StoredCredential(ctx, source.Folder(), site.String())
			})
		}
		if stored.Secret == "" {
			return stored, failure.New(failure.Source, "there is no token for %s", site).WithHint("set KEDGE_FORGE_TOKEN, or pass --forge-token-file")
		}
		return stored, nil
	}
	return forge.New(forge.Options{Repository: address, Kind: kind, URL: f.url, Credential: credential, Transport: transport})
}

// givenCredential reads files each time, so that tokens can be rotated.
func (f *forgeFlags) givenCredential(server *remote.Remote, kind forge.Kind, site *url.URL) (forge.Credential, error) {
	if f.tokenFile != "" {
		token, err := tokenfile.Read(f.tokenFile)
		if err != nil {
			return forge.Credential{}, fmt.Errorf("--forge-token-file: %w", err)
		}
		return forge.Credential{Secret: token}, nil
	}
	if token := cmp.Or(os.Getenv("KEDGE_FORGE_TOKEN"), f.usualToken(kind, site)); token != "" {
		return forge.Credential{Secret: strings.TrimSpace(token)}, nil
	}
	user, password, err := server.BasicAuth()
	return forge.Credential{Username: user, Secret: password}, err
}

// usualToken reads the variables of each forge's own tools. GitHub's are set in
// many places for github.com, so another host gets them only if it is named.
func (f *forgeFlags) usualToken(kind forge.Kind, site *url.URL) string {
	switch {
	case kind == forge.GitLab:
		return os.Getenv("GITLAB_TOKEN")
	case kind == forge.Gitea:
		return cmp.Or(os.Getenv("GITEA_TOKEN"), os.Getenv("FORGEJO_TOKEN"))
	case site.Host == "github.com", site.String() == os.Getenv("GITHUB_SERVER_URL"), f.kind != "":
		return cmp.Or(os.Getenv("GH_TOKEN"), os.Getenv("GITHUB_TOKEN"))
	default:
		return ""
	}
}
