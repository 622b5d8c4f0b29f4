package secrets

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"filippo.io/age"
	"filippo.io/age/agessh"
	agearmor "filippo.io/age/armor"
	"github.com/ProtonMail/go-crypto/openpgp"
	pgparmor "github.com/ProtonMail/go-crypto/openpgp/armor"
	sopsage "github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/keys"
	sopspgp "github.com/getsops/sops/v3/pgp"

	"kedge/internal/yamlfile"
)

const pgpHeader = "-----BEGIN PGP PRIVATE KEY BLOCK-----"

// localKeys are the private keys in the operator's files. They are parsed again when a file changes.
type localKeys struct {
	paths  []string
	inline string

	mu      sync.Mutex
	sources map[string][]byte
	parsed  *privateKeys
}

// privateKeys is immutable once parsed.
type privateKeys struct {
	age []age.Identity
	pgp openpgp.EntityList
	// problems are kept and not returned, so that one bad file doesn't take the other keys with it.
	problems []error
}

func (l *localKeys) decrypt(key keys.MasterKey) ([]byte, error) {
	var open func(*privateKeys, io.Reader) (io.Reader, error)
	switch key.(type) {
	case *sopsage.MasterKey:
		open = (*privateKeys).openAge
	case *sopspgp.MasterKey:
		open = (*privateKeys).openPGP
	default:
		return nil, errOtherKind
	}
	private, unread := l.current()
	plain, err := open(private, bytes.NewReader(key.EncryptedDataKey()))
	if err == nil {
		const farAboveAnyKey = 1024 // a PGP message may be compressed
		return io.ReadAll(io.LimitReader(plain, farAboveAnyKey))
	}
	if problems := errors.Join(slices.Concat(unread, private.problems)...); problems != nil {
		return nil, fmt.Errorf("%w (%w)", err, problems)
	}
	return nil, err
}

// Recipients returns the public keys of the Keyring's age keys.
func (k *Keyring) Recipients() []string {
	private, _ := k.local.current()
	var recipients []string
	for _, identity := range private.age {
		switch key := identity.(type) {
		case *age.X25519Identity:
			recipients = append(recipients, key.Recipient().String())
		case *age.HybridIdentity:
			recipients = append(recipients, key.Recipient().String())
		}
	}
	slices.Sort(recipients)
	return slices.Compact(recipients)
}

var errNotHeld = errors.New("kedge doesn't have its private key")

func (p *privateKeys) openAge(message io.Reader) (io.Reader, error) {
	plain, err := age.Decrypt(agearmor.NewReader(message), p.age...)
	if _, noMatch := errors.AsType[*age.NoIdentityMatchError](err); noMatch || len(p.age) == 0 {
		return nil, errNotHeld
	}
	return plain, err
}

func (p *privateKeys) openPGP(message io.Reader) (io.Reader, error) {
	block, err := pgparmor.Decode(message)
	if err != nil {
		return nil, fmt.Errorf("its entry is damaged: %w", err)
	}
	details, err := openpgp.ReadMessage(block.Body, p.pgp, nil, nil)
	if err != nil || !details.IsEncrypted {
		return nil, errNotHeld
	}
	return details.UnverifiedBody, nil
}

// current returns the keys as the files have them now, and the files that can't be read.
func (l *localKeys) current() (*privateKeys, []error) {
	sources := map[string][]byte{}
	if l.inline != "" {
		sources["SOPS_AGE_KEY"] = []byte(l.inline)
	}
	var unread []error
	for _, path := range l.paths {
		for _, name := range KeyFilesAt(path) {
			if content, err := os.ReadFile(name); err != nil {
				unread = append(unread, err)
			} else {
				sources[name] = content
			}
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.parsed == nil || !maps.EqualFunc(sources, l.sources, bytes.Equal) {
		l.sources, l.parsed = sources, &privateKeys{}
		for _, name := range slices.Sorted(maps.Keys(sources)) {
			if err := l.parsed.add(sources[name]); err != nil {
				l.parsed.problems = append(l.parsed.problems, fmt.Errorf("%s: %w", name, err))
			}
		}
	}
	return l.parsed, unread
}

// KeyFilesAt lists a folder, such as a mounted Secret, without its hidden entries. Anything else stands for itself.
func KeyFilesAt(path string) []string {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return []string{path}
	}
	var names []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") && !entry.IsDir() {
			names = append(names, filepath.Join(path, entry.Name()))
		}
	}
	return names
}

// add parses one file. The libraries' errors are dropped where they would quote a key.
func (p *privateKeys) add(content []byte) error {
	content, err := yamlfile.Text(content)
	switch text := string(content); {
	case err != nil:
		return err
	case strings.Contains(text, pgpHeader):
		return p.addPGP(text)
	case strings.Contains(text, "PRIVATE KEY-----"):
		identity, err := agessh.ParseIdentity(content)
		if err == nil {
			p.age = append(p.age, identity)
		}
		return err
	default:
		return p.addAge(text)
	}
}

func (p *privateKeys) addAge(text string) (problem error) {
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(line) {
			identities, err := age.ParseIdentities(strings.NewReader(word))
			if err != nil && problem == nil {
				problem = fmt.Errorf("line %d is no age key, nor the start of an SSH or armored PGP private key", i+1)
			}
			p.age = append(p.age, identities...)
		}
	}
	return problem
}

func (p *privateKeys) addPGP(text string) (problem error) {
	for _, block := range strings.Split(text, pgpHeader)[1:] {
		entities, err := openpgp.ReadArmoredKeyRing(strings.NewReader(pgpHeader + block))
		if err != nil {
			problem = err
		}
		for _, key := range entities.DecryptionKeys() {
			if key.PrivateKey.Encrypted {
				problem = errors.New("the PGP key has a passphrase; export it without one")
			}
		}
		p.pgp = append(p.pgp, entities...)
	}
	return problem
}
