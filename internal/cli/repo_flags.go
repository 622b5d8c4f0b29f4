package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"kedge/internal/environment"
	"kedge/internal/failure"
	"kedge/internal/gitsource"
)

// What a command sees of a repository that is a folder.
const (
	withEdits   = true // for commands that only read
	commitsOnly = false
)

// repoFlags choose the repository, and say how to open and whom to trust.
type repoFlags struct {
	url, branch, path, cache string
	credentials              gitsource.Credentials
	signerFiles              []string
}

func addRepoFlags(cmd *cobra.Command) *repoFlags {
	f := &repoFlags{}
	flags := cmd.Flags()
	flags.StringVar(&f.url, "repo", "", "`URL` or folder of the repository (default: the current folder)")
	flags.StringVar(&f.branch, "branch", "", "branch to read (default: the remote's, or the one checked out)")
	flags.StringVar(&f.path, "path", "", "`folder` in the repository that holds environments/")
	flags.StringVar(&f.cache, "cache-dir", "", "`folder` for the clone and for charts (default: $KEDGE_CACHE_DIR, or kedge in the user's cache)")
	flags.StringVar(&f.credentials.Username, "git-username", "", "user for HTTPS, if the host cares (default: $KEDGE_GIT_USERNAME)")
	flags.StringVar(&f.credentials.TokenFile, "git-token-file", "", "`file` with a token or password for HTTPS (default: the value of $KEDGE_GIT_TOKEN)")
	flags.StringVar(&f.credentials.CAFile, "git-ca-file", "", "PEM `file` with the Git server's CA (default: $GIT_SSL_CAINFO)")
	flags.StringVar(&f.credentials.SSHKeyFile, "git-ssh-key-file", "", "`file` with a private SSH key (default: the value of $KEDGE_GIT_SSH_KEY, or the user's keys)")
	flags.StringVar(&f.credentials.KnownHostsFile, "git-known-hosts-file", "", "`file` with the SSH server's host key (default: $SSH_KNOWN_HOSTS, or ~/.ssh/known_hosts)")
	flags.StringArrayVar(&f.signerFiles, "git-signers-file", nil, "accept only a head signed by a PGP or SSH key in this `file`; can be repeated")
	return f
}

// cacheDir returns "" if no folder was named and the user has no writable cache.
func (f *repoFlags) cacheDir() string {
	if named := cmp.Or(f.cache, os.Getenv("KEDGE_CACHE_DIR")); named != "" {
		return named
	}
	dir, err := os.UserCacheDir()
	if dir = filepath.Join(dir, "kedge"); err != nil || os.MkdirAll(dir, 0o700) != nil {
		return ""
	}
	return dir
}

func withGitEnvironment(credentials gitsource.Credentials) gitsource.Credentials {
	credentials.Username = cmp.Or(credentials.Username, os.Getenv("KEDGE_GIT_USERNAME"))
	credentials.CAFile = cmp.Or(credentials.CAFile, os.Getenv("GIT_SSL_CAINFO"))
	credentials.KnownHostsFile = cmp.Or(credentials.KnownHostsFile, os.Getenv("SSH_KNOWN_HOSTS"))
	credentials.Token = os.Getenv("KEDGE_GIT_TOKEN")
	credentials.SSHKey = os.Getenv("KEDGE_GIT_SSH_KEY")
	credentials.SSHPassphrase = os.Getenv("KEDGE_GIT_SSH_PASSPHRASE")
	return credentials
}

func (f *repoFlags) options(uncommitted bool) (gitsource.Options, error) {
	options := gitsource.Options{
		URL:         cmp.Or(f.url, "."),
		Branch:      strings.TrimPrefix(f.branch, "refs/heads/"),
		CacheDir:    f.cacheDir(),
		Credentials: withGitEnvironment(f.credentials),
		Uncommitted: uncommitted,
	}
	var err error
	if len(f.signerFiles) > 0 {
		options.Signers, err = gitsource.NewSigners(f.signerFiles...)
	}
	return options, err
}

// openSource contacts no server. The caller closes the source.
func (f *repoFlags) openSource(a *app, uncommitted bool) (*gitsource.Source, error) {
	options, err := f.options(uncommitted)
	if err != nil {
		return nil, err
	}
	a.log.Debug("opening the repository", "branch", options.Branch, "cache", options.CacheDir)
	source, err := gitsource.Open(options)
	if err == nil && strings.HasPrefix(f.root(source)+"/", "../") {
		return nil, errors.Join(failure.New(failure.Config, "--path %s leads out of the repository", f.path), source.Close())
	}
	return source, err
}

// root is the path from the top of the repository to the folder that holds environments/, or "".
// Without --repo it is also looked for above the current folder, as git does.
func (f *repoFlags) root(source *gitsource.Source) string {
	from := source.Prefix()
	if f.url == "" && source.WorkTree() != "" {
		for dir := from; ; dir = path.Dir(dir) {
			if _, err := os.Stat(filepath.Join(source.WorkTree(), dir, f.path, "environments")); err == nil {
				from = dir
				break
			}
			if dir == "." {
				break
			}
		}
	}
	if root := path.Join(".", from, f.path); root != "." {
		return root
	}
	return ""
}

// open fetches the repository's head. The caller closes the source.
func (f *repoFlags) open(ctx context.Context, a *app, uncommitted bool) (*gitsource.Source, environment.Repository, error) {
	source, err := f.openSource(a, uncommitted)
	if err != nil {
		return nil, environment.Repository{}, err
	}
	snapshot, err := source.Fetch(ctx)
	if err != nil {
		return nil, environment.Repository{}, errors.Join(err, source.Close())
	}
	return source, environment.Repository{Snapshot: snapshot, Root: f.root(source)}, nil
}

// origin names the repository in a status record.
func (f *repoFlags) origin(source *gitsource.Source) string {
	origin := cmp.Or(source.WorkTree(), source.String())
	if root := f.root(source); root != "" {
		origin += "//" + root
	}
	if f.branch != "" {
		origin += "@" + f.branch
	}
	return origin
}
