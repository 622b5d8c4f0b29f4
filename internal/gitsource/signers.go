package gitsource

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"kedge/internal/failure"
)

// Signers are the public keys that may sign a commit. Their files are read for
// each check, so that a key can be added or withdrawn without a restart.
type Signers struct{ files []string }

// NewSigners checks files of armored PGP keys and of SSH keys, one a line, with
// or without the principals of Git's allowed-signers format.
func NewSigners(files ...string) (*Signers, error) {
	s := &Signers{files: files}
	if _, err := s.load(); err != nil {
		return nil, err
	}
	return s, nil
}

// Verify checks that a commit object, as `git cat-file commit` prints it, is signed by one of the keys.
func (s *Signers) Verify(commit []byte) error {
	keys, err := s.load()
	if err != nil {
		return err
	}
	switch payload, signature := splitSignature(commit); {
	case len(signature) == 0:
		err = errors.New("is not signed")
	case bytes.HasPrefix(signature, []byte("-----BEGIN SSH SIGNATURE-----")):
		err = keys.verifySSH(payload, signature)
	case bytes.HasPrefix(signature, []byte("-----BEGIN PGP SIGNATURE-----")):
		err = keys.verifyPGP(payload, signature)
	default:
		err = errors.New("has a signature that is neither PGP nor SSH")
	}
	if err != nil {
		return failure.New(failure.Source, "commit %.12s %w", plumbing.ComputeHash(plumbing.CommitObject, commit), err).
			WithHint("push a commit signed by a key in %s", strings.Join(s.files, " or "))
	}
	return nil
}

// splitSignature cuts the gpgsig header out of a commit. All other bytes are
// signed as they are: a commit that was decoded and encoded again might differ.
func splitSignature(commit []byte) (payload, signature []byte) {
	inHeaders, inSignature := true, false
	for line := range bytes.Lines(commit) {
		inHeaders = inHeaders && line[0] != '\n'
		inSignature = inHeaders && (bytes.HasPrefix(line, []byte("gpgsig ")) || inSignature && line[0] == ' ')
		if inSignature {
			_, value, _ := bytes.Cut(line, []byte(" "))
			signature = append(signature, value...)
		} else {
			payload = append(payload, line...)
		}
	}
	return payload, signature
}

type keyring struct {
	pgp openpgp.EntityList
	ssh []ssh.PublicKey
}

func (s *Signers) load() (*keyring, error) {
	keys := &keyring{}
	for _, file := range s.files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, failure.New(failure.Source, "reading the keys that may sign commits: %w", err)
		}
		if line, err := keys.add(strings.TrimPrefix(string(data), "\ufeff")); err != nil {
			return nil, failure.New(failure.Source, "%w", err).At(file, line).
				WithHint("list SSH public keys, one a line, or the output of gpg --export --armor")
		}
	}
	if len(keys.pgp)+len(keys.ssh) == 0 {
		return nil, failure.New(failure.Source, "%s lists no key, so no commit can be accepted", strings.Join(s.files, ", "))
	}
	return keys, nil
}

// add reads a file's keys, and returns the number of the line at which it fails.
func (k *keyring) add(text string) (number int, err error) {
	var block string
	for line := range strings.Lines(text) {
		number++
		switch line = strings.TrimSpace(line); {
		case block != "" || line == "-----BEGIN PGP PUBLIC KEY BLOCK-----":
			if block += line + "\n"; strings.HasPrefix(line, "-----END") {
				block, err = "", k.addPGP(block)
			}
		case line != "" && line[0] != '#':
			err = k.addSSH(line)
		}
		if err != nil {
			return number, err
		}
	}
	if block != "" {
		return number, errors.New("a PGP key is cut off")
	}
	return 0, nil
}

func (k *keyring) addPGP(block string) error {
	entities, err := openpgp.ReadArmoredKeyRing(strings.NewReader(block))
	k.pgp = append(k.pgp, entities...)
	return err
}

// addSSH reads "[PRINCIPALS [namespaces="git"]] TYPE KEY [COMMENT]". Other options
// are refused, for ignoring one would accept more than the operator meant to.
func (k *keyring) addSSH(line string) error {
	key, _, before, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if _, rest, found := strings.Cut(line, " "); err != nil && found {
		key, _, before, _, err = ssh.ParseAuthorizedKey([]byte(rest))
	}
	if err != nil {
		return errors.New("this is not a public key")
	}
	for _, option := range before {
		name, value, hasValue := strings.Cut(strings.ToLower(option), "=")
		if name == "namespaces" {
			if !strings.Contains(","+strings.Trim(value, `"`)+",", ",git,") {
				return nil
			}
		} else if hasValue || name == "cert-authority" {
			return fmt.Errorf("the option %s is not supported", name)
		}
	}
	k.ssh = append(k.ssh, key)
	return nil
}

func (k *keyring) verifySSH(payload, armored []byte) error {
	signature, err := sshsig.Unarmor(armored)
	if err != nil {
		return fmt.Errorf("has an unreadable signature: %w", err)
	}
	for _, key := range k.ssh {
		if bytes.Equal(key.Marshal(), signature.PublicKey.Marshal()) {
			if err := sshsig.Verify(bytes.NewReader(payload), signature, key, signature.HashAlgorithm, "git"); err != nil {
				return fmt.Errorf("has an invalid signature: %w", err)
			}
			return nil
		}
	}
	return fmt.Errorf("is signed by SSH key %s, which is not listed", ssh.FingerprintSHA256(signature.PublicKey))
}

func (k *keyring) verifyPGP(payload, armored []byte) error {
	_, err := openpgp.CheckArmoredDetachedSignature(k.pgp, bytes.NewReader(payload), bytes.NewReader(armored), nil)
	switch {
	case errors.Is(err, pgperrors.ErrUnknownIssuer):
		return errors.New("is signed by a PGP key that is not listed")
	case err != nil:
		return fmt.Errorf("has an invalid signature: %w", err)
	}
	return nil
}
