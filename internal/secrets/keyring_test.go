package secrets

import (
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/crypto/ssh"

	"kedge/internal/failure"
)

const onePassword = "password: hunter2\n"

// rekeyed returns a file by the real sops whose data key is held by one entry of another kind.
func rekeyed(t *testing.T, kind string, entry func(dataKey []byte) map[string]any) string {
	t.Helper()
	encrypted := encrypt(t, "s.yaml", onePassword)
	dataKey := must(must(NewKeyring(Options{AgeKeys: testKey})).dataKey(t.Context(), must(parse("s.yaml", []byte(encrypted)))))
	fields := entry(dataKey)
	fields["created_at"] = "2026-01-02T03:04:05Z"
	return strings.Replace(encrypted, "    age:", fmt.Sprintf("    %s: [%s]\n    unused:", kind, must(json.Marshal(fields))), 1)
}

func wantPassword(t *testing.T, document *Document, err error) {
	t.Helper()
	if err != nil || document.Texts[0] != "hunter2" {
		t.Errorf("got %q, %v", document, err)
	}
}

func TestKeysAreReadAgainWhenRotated(t *testing.T) {
	encrypted, folder := []byte(encrypt(t, "s.yaml", onePassword)), t.TempDir()
	otherKey, _ := newAgeKey()
	writeFile(t, filepath.Join(folder, "old.agekey"), otherKey+"\n"+strings.ToLower(testKey)+"hunter2")
	t.Setenv("SOPS_AGE_KEY", testKey) // only Options give keys
	keyring := must(NewKeyring(Options{KeyFiles: []string{folder, filepath.Join(folder, "missing")}}))

	_, err := keyring.Decrypt(t.Context(), "s.yaml", encrypted)
	for _, want := range []string{"s.yaml: no key decrypts the file: age key " + testRecipient, "old.agekey: line 2 is no age key", "missing: no such file"} {
		wantError(t, err, want)
	}
	if !failure.IsTemporary(err) {
		t.Error("it wouldn't be retried")
	}
	writeFile(t, filepath.Join(folder, "new.agekey"), "\ufeff# created: today\r\n"+testKey+" \r\n")
	document, err := keyring.Decrypt(t.Context(), "s.yaml", encrypted)
	wantPassword(t, document, err)
}

func TestKeyGroupsNeedTheirThreshold(t *testing.T) {
	key2, recipient2 := newAgeKey()
	_, recipient3 := newAgeKey()
	config := writeFile(t, filepath.Join(t.TempDir(), "config.yaml"), fmt.Sprintf(
		"creation_rules:\n- shamir_threshold: 2\n  key_groups: [{age: [%s]}, {age: [%s]}, {age: [%s]}]\n", recipient3, recipient2, testRecipient))
	encrypted := runSops(t, "s.yaml", onePassword, "--config", config, "--encrypt")

	_, err := decrypt(t, Options{AgeKeys: testKey}, "s.yaml", encrypted)
	wantError(t, err, "needs 2 of its key groups and 1 can be decrypted")
	document, err := decrypt(t, Options{AgeKeys: testKey + " " + key2}, "s.yaml", encrypted)
	wantPassword(t, document, err)
}

func TestSSHKey(t *testing.T) {
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	recipient := ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(private.Public())))
	encrypted := runSops(t, "s.yaml", onePassword, "--encrypt", "--age", strings.TrimSpace(string(recipient)))
	file := writeFile(t, filepath.Join(t.TempDir(), "id"), string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, "")))))
	document, err := decrypt(t, Options{KeyFiles: []string{file}}, "s.yaml", encrypted)
	wantPassword(t, document, err)
}

func TestPGPKeyWithoutGnuPG(t *testing.T) {
	newEntity := func() *openpgp.Entity {
		return must(openpgp.NewEntity("test", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA}))
	}
	export := func(entity *openpgp.Entity) string {
		var text strings.Builder
		w := must(armor.Encode(&text, openpgp.PrivateKeyType, nil))
		must(0, entity.SerializePrivateWithoutSigning(w, nil))
		must(0, w.Close())
		return text.String() + "\n"
	}
	entity, folder := newEntity(), t.TempDir()
	var public strings.Builder
	must(0, entity.Serialize(&public))
	writeFile(t, filepath.Join(folder, "pubring.gpg"), public.String())
	t.Setenv("GNUPGHOME", folder)
	encrypted := runSops(t, "s.yaml", onePassword, "--encrypt", "--pgp", fmt.Sprintf("%X", entity.PrimaryKey.Fingerprint))

	options := Options{KeyFiles: []string{writeFile(t, filepath.Join(folder, "keys.asc"), export(newEntity())+export(entity))}}
	document, err := decrypt(t, options, "s.yaml", encrypted)
	wantPassword(t, document, err)

	must(0, entity.EncryptPrivateKeys([]byte("passphrase"), nil))
	writeFile(t, options.KeyFiles[0], export(entity))
	_, err = decrypt(t, options, "s.yaml", encrypted)
	wantError(t, err, "has a passphrase")
}

func TestSopsDecryptsWhatEncryptWrites(t *testing.T) {
	want := meaning(t, `{a_unencrypted: hunter2, "on": [12345678, 0.5, true, "007", "", null, {b: "two\nlines"}, []], c: {}}`)
	encrypted := string(must(Encrypt(want[0].(map[string]any), []string{testRecipient})))
	for _, plain := range []string{runSops(t, "s.yaml", encrypted, "--decrypt"), string(mustDecrypt(t, "s.yaml", encrypted).Plain)} {
		if diff := cmp.Diff(want, meaning(t, plain)); diff != "" || strings.Contains(encrypted, "hunter2") {
			t.Errorf("%s\n%s", diff, encrypted)
		}
	}
	_, err := Encrypt(nil, []string{testKey})
	wantError(t, err, "recipient 1 is no public key")
}
