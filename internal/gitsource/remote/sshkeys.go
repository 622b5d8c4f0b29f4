package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kevinburke/ssh_config"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"kedge/internal/failure"
)

// sshConfig returns the keys and the check of the host's key as they are now.
// A connection to the SSH agent lasts until the context ends.
func (r *Remote) sshConfig(ctx context.Context) (*ssh.ClientConfig, error) {
	user, address := r.sshAddress()
	host, port, _ := net.SplitHostPort(address)
	hint := fmt.Sprintf("check the output of ssh-keyscan -p %s %s against the keys that the host publishes, "+
		"and put it in the file that --git-known-hosts-file names", port, host)
	hosts, err := knownhosts.NewDB(r.knownHostsFiles()...)
	if err != nil {
		return nil, failure.New(failure.Source, "reading the known hosts: %w", err).WithHint("%s", hint)
	}
	keys, err := r.sshKeys(ctx)
	if err != nil {
		return nil, err
	}
	return &ssh.ClientConfig{
		User:              user,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(keys...)},
		HostKeyAlgorithms: hosts.HostKeyAlgorithms(address),
		HostKeyCallback: func(_ string, from net.Addr, key ssh.PublicKey) error {
			err := hosts.HostKeyCallback()(address, from, key)
			switch {
			case knownhosts.IsHostUnknown(err):
				return failure.New(failure.Source, "host key %s is not among the known hosts", ssh.FingerprintSHA256(key)).WithHint("%s", hint)
			case knownhosts.IsHostKeyChanged(err):
				return failure.New(failure.Source, "host key %s differs from the known one", ssh.FingerprintSHA256(key)).WithHint("%s", hint)
			}
			return err
		},
	}, nil
}

func (r *Remote) knownHostsFiles() []string {
	if r.credentials.KnownHostsFile != "" {
		return []string{r.credentials.KnownHostsFile}
	}
	return existing("~/.ssh/known_hosts", "/etc/ssh/ssh_known_hosts")
}

// existing expands ~ and leaves out the files that aren't there.
func existing(files ...string) []string {
	var found []string
	for _, file := range files {
		if rest, inHome := strings.CutPrefix(file, "~/"); inHome {
			file = filepath.Join(os.Getenv("HOME"), rest)
		}
		if _, err := os.Stat(file); err == nil && filepath.IsAbs(file) {
			found = append(found, file)
		}
	}
	return found
}

func (r *Remote) sshKeys(ctx context.Context) ([]ssh.Signer, error) {
	if r.credentials.SSHKeyFile != "" || r.credentials.SSHKey != "" {
		key, err := r.readSSHKey(r.credentials.SSHKeyFile, r.credentials.SSHKey)
		return []ssh.Signer{key}, err
	}
	// As with ssh, a source of keys that fails is passed over.
	var keys []ssh.Signer
	if socket, err := new(net.Dialer).DialContext(ctx, "unix", os.Getenv("SSH_AUTH_SOCK")); err == nil {
		context.AfterFunc(ctx, func() { _ = socket.Close() })
		keys, _ = agent.NewClient(socket).Signers()
	}
	usual := []string{"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"}
	for _, file := range existing(slices.Concat(ssh_config.GetAll(r.endpoint.Host, "IdentityFile"), usual)...) {
		if key, err := r.readSSHKey(file, ""); err == nil {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func (r *Remote) readSSHKey(file, value string) (ssh.Signer, error) {
	text, err := fileOrValue("SSH key", file, value)
	if err != nil {
		return nil, err
	}
	key, err := ssh.ParsePrivateKey([]byte(text))
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked && r.credentials.SSHPassphrase != "" {
		key, err = ssh.ParsePrivateKeyWithPassphrase([]byte(text), []byte(r.credentials.SSHPassphrase))
	}
	if err != nil {
		return nil, failure.New(failure.Source, "reading the SSH key: %w", err).
			WithHint("give the private key, and its passphrase, if it has one, in KEDGE_GIT_SSH_PASSPHRASE")
	}
	return key, nil
}
