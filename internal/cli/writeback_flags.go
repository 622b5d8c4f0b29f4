package cli

import (
	"fmt"
	"net/mail"

	"github.com/spf13/cobra"

	"kedge/internal/agent"
	"kedge/internal/forge"
	"kedge/internal/gitsource"
	"kedge/internal/gitwrite"
)

// writebackFlags are for what the agent sends to the repository's host: reverts and commit statuses.
type writebackFlags struct {
	forge           *forgeFlags
	author, keyFile string
	statuses        bool
}

func addWritebackFlags(cmd *cobra.Command) *writebackFlags {
	f := &writebackFlags{forge: addForgeFlags(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&f.author, "git-author", "kedge <kedge@localhost>", "`name and address` in the commits of onFailure: revert")
	flags.StringVar(&f.keyFile, "git-signing-key-file", "", "`file` with a private SSH or PGP key that signs those commits")
	flags.BoolVar(&f.statuses, "commit-statuses", false, "mark each commit on GitHub, GitLab or Gitea with how it fares")
	return f
}

// configure checks now what would otherwise fail only when a release does.
func (f *writebackFlags) configure(source *gitsource.Source, options *agent.Options) error {
	address, err := mail.ParseAddress(f.author)
	if err != nil || address.Name == "" {
		return fmt.Errorf("--git-author must look like %q", "Name <name@example.com>")
	}
	author := &gitwrite.Author{Name: address.Name, Email: address.Address, KeyFile: f.keyFile}
	if err := author.Check(); err != nil {
		return err
	}
	client, unavailable := f.forge.client(source, source.Options().URL)
	if unavailable != nil && (f.statuses || *f.forge != forgeFlags{}) {
		return unavailable
	}
	options.Reverts = &gitwrite.Writer{Source: source, Author: author, Forge: func(string) (*forge.Client, error) { return client, unavailable }}
	if f.statuses {
		options.Forge = client
	}
	return nil
}
