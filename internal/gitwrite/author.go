package gitwrite

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
)

// Author makes commits without the git program, as the agent must.
type Author struct {
	Name, Email string
	// KeyFile holds a private SSH key or an armored PGP key, without a passphrase.
	// It is read for each commit. Without it commits are not signed.
	KeyFile string
}

func (a *Author) commit(tree string, parents []string, message string) ([]byte, error) {
	now := object.Signature{Name: a.Name, Email: a.Email, When: time.Now()}
	commit := &object.Commit{Author: now, Committer: now, Message: message, TreeHash: plumbing.NewHash(tree)}
	for _, parent := range parents {
		commit.ParentHashes = append(commit.ParentHashes, plumbing.NewHash(parent))
	}
	unsigned, err := encode(commit)
	if err != nil || a.KeyFile == "" {
		return unsigned, err
	}
	if commit.PGPSignature, err = a.sign(unsigned); err != nil {
		return nil, err
	}
	return encode(commit)
}

func encode(commit *object.Commit) ([]byte, error) {
	encoded := &plumbing.MemoryObject{}
	if err := commit.Encode(encoded); err != nil {
		return nil, err
	}
	reader, err := encoded.Reader()
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	_, err = data.ReadFrom(reader)
	return data.Bytes(), err
}

// Check fails if the key can't sign.
func (a *Author) Check() error {
	_, err := a.commit("", nil, "")
	return err
}

func (a *Author) sign(payload []byte) (string, error) {
	key, err := os.ReadFile(a.KeyFile)
	var signature string
	if err == nil && bytes.Contains(key, []byte("BEGIN PGP")) {
		signature, err = signPGP(key, payload)
	} else if err == nil {
		signature, err = signSSH(key, payload)
	}
	if err != nil {
		return "", failure.New(failure.Source, "signing with %s: %w", a.KeyFile, err).
			WithHint("give a private SSH key, or the output of gpg --export-secret-keys --armor, without a passphrase")
	}
	return signature, nil
}

func signSSH(key, payload []byte) (string, error) {
	signer, err := ssh.ParsePrivateKey(key)
	if err != nil {
		return "", err
	}
	signature, err := sshsig.Sign(bytes.NewReader(payload), signer, sshsig.HashSHA512, "git")
	if err != nil {
		return "", err
	}
	return string(sshsig.Armor(signature)), nil
}

func signPGP(key, payload []byte) (string, error) {
	entities, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(key))
	if err != nil {
		return "", err
	}
	if len(entities) != 1 {
		return "", errors.New("the file must hold one key")
	}
	var signature strings.Builder
	err = openpgp.ArmoredDetachSign(&signature, entities[0], bytes.NewReader(payload), nil)
	return signature.String(), err
}

// checkAccepted keeps a commit off a branch whose readers would then refuse its head.
func checkAccepted(signers *gitsource.Signers, commit []byte) error {
	if signers == nil {
		return nil
	}
	if err := signers.Verify(commit); err != nil {
		return &failure.Error{
			Stage: failure.Source, Err: fmt.Errorf("signatures are required, and the new %w", err),
			Hint: "sign with a key that --git-signers-file lists; the agent takes one with --git-signing-key-file",
		}
	}
	return nil
}
