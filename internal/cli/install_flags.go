package cli

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kedge/internal/failure"
	"kedge/internal/gitsource/remote"
	"kedge/internal/install"
	"kedge/internal/secrets"
)

// handedFlags are the flags of kedge run that kedge install hands to the agent.
// One whose help calls its value a `file` names a file to be copied.
type handedFlags struct {
	*pflag.FlagSet
	run *runFlags
}

// podFlags name ports and folders of the pod, which the manifests decide.
var podFlags = []string{"listen", "cache-dir", "report-dir"}

const sopsKeyFlag = "sops-key-file"

func addHandedFlags(cmd *cobra.Command) handedFlags {
	run := &cobra.Command{}
	f := handedFlags{pflag.NewFlagSet("", pflag.ContinueOnError), addRunFlags(run)}
	run.Flags().VisitAll(func(flag *pflag.Flag) {
		if cmd.Flags().Lookup(flag.Name) == nil && !slices.Contains(podFlags, flag.Name) {
			f.AddFlag(flag)
		}
	})
	f.Lookup("repo").Usage = "`URL` of the repository"
	cmd.Flags().AddFlagSet(f.FlagSet)
	return f
}

func (f handedFlags) handTo(in *install.Installation, a *app) error {
	address := f.run.engine.repo.url
	if !remote.IsURL(address) {
		return failure.New(failure.Config, "--repo must be a URL, for the agent can't see this machine's folders").
			WithHint("git remote get-url origin prints the URL of a clone")
	}
	_, _, done, err := f.run.prepare(a, in.Environments)
	if err != nil {
		return err
	}
	done()
	var errs []error
	f.VisitAll(func(flag *pflag.Flag) {
		if flag.Name == sopsKeyFlag || !flag.Changed {
			return
		}
		for _, value := range valuesOf(flag) {
			errs = append(errs, hand(in, flag, value))
		}
	})
	if err := errors.Join(append(errs, f.handGitVariables(in, a), f.handSopsKeys(in, a))...); err != nil {
		return err
	}
	return checkRemote(address, in)
}

func valuesOf(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

func hand(in *install.Installation, flag *pflag.Flag, value string) error {
	kind, _ := pflag.UnquoteUsage(flag)
	// A receiver's URL is a credential too, and the agent takes it from a file just as well.
	isReceiver := kind == "URL" && flag.Name != "repo"
	switch {
	case isReceiver && strings.Contains(value, "://"):
		in.AddFile(flag.Name, []byte(value))
	case isReceiver || kind == "file":
		content, err := os.ReadFile(value)
		if err != nil {
			return fmt.Errorf("--%s: %w", flag.Name, err)
		}
		in.AddFile(flag.Name, content)
	default:
		in.AddFlag(flag.Name, value)
	}
	return nil
}

// handGitVariables hands over what the environment gives where no flag does.
func (f handedFlags) handGitVariables(in *install.Installation, a *app) error {
	given := withGitEnvironment(remote.Credentials{})
	if given.SSHPassphrase != "" {
		return failure.New(failure.Config, "an installed agent takes no SSH key with a passphrase").
			WithHint("give it a deploy key of its own, and unset KEDGE_GIT_SSH_PASSPHRASE")
	}
	for _, variable := range []struct{ flag, value, content string }{
		{flag: "git-username", value: given.Username},
		{flag: "git-ca-file", value: given.CAFile},
		{flag: "git-known-hosts-file", value: given.KnownHostsFile},
		{flag: "git-token-file", content: given.Token},
		{flag: "git-ssh-key-file", content: given.SSHKey},
	} {
		if f.Changed(variable.flag) || variable.value+variable.content == "" {
			continue
		}
		a.stderr.printf("note: the agent's --%s comes from your environment\n", variable.flag)
		if variable.content != "" {
			in.AddFile(variable.flag, []byte(variable.content))
		} else if err := hand(in, f.Lookup(variable.flag), variable.value); err != nil {
			return err
		}
	}
	return nil
}

// handSopsKeys passes over the environment's keys if a flag names any: those may be a person's own.
func (f handedFlags) handSopsKeys(in *install.Installation, a *app) error {
	options := secrets.Options{KeyFiles: f.run.engine.resolver.keys.options.KeyFiles}
	if len(options.KeyFiles) == 0 {
		if options = withKeysOfEnvironment(options); len(options.KeyFiles) > 0 || options.AgeKeys != "" {
			a.stderr.printf("note: the agent's sops keys come from your environment; --%s names others\n", sopsKeyFlag)
		}
	}
	if options.AgeKeys != "" {
		in.AddSopsKey([]byte(options.AgeKeys))
	}
	for _, path := range options.KeyFiles {
		for _, file := range secrets.KeyFilesAt(path) {
			content, err := os.ReadFile(file)
			if err != nil {
				return fmt.Errorf("sops key: %w", err)
			}
			in.AddSopsKey(content)
		}
	}
	return nil
}

// checkRemote refuses a repository that the pod could never fetch, or only by showing a credential.
func checkRemote(address string, in *install.Installation) error {
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		_, hasPassword := parsed.User.Password()
		isWeb := strings.HasPrefix(parsed.Scheme, "http")
		// Over HTTP, a user who has no token is the token.
		if hasPassword || parsed.RawQuery != "" || isWeb && parsed.User != nil && !in.HasFlag("git-token-file") {
			return failure.New(failure.Config, "--repo holds a password or token, which all who can read the Deployment would see").
				WithHint("take it out of the URL, and give it with --git-token-file, which goes into a Secret")
		}
		if isWeb {
			return nil
		}
	}
	for _, needed := range []string{"git-ssh-key-file", "git-known-hosts-file"} {
		if !in.HasFlag(needed) {
			return failure.New(failure.Config, "an SSH repository needs --%s, for the agent has no ~/.ssh", needed)
		}
	}
	return nil
}
