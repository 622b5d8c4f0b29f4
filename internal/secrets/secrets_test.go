package secrets

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"kedge/internal/failure"
	"kedge/internal/testbed/tools"
	"kedge/internal/yamlfile"
)

const sample = `# a comment
db:
  password: hunter2-plaintext # beside
  port: 5432
  ratio: 0.25
  debug: true
  empty: ""
  nothing: null
  since: 2024-05-06T07:08:09Z
  cert: |
    line one
      line "two" é 密
  user_unencrypted: app
list:
  # inside a list
  - first
  - name: second
    tags: [[a, b], [], {}]
  - "yes"
defaults: &defaults {token: shared-token}
merged:
  <<: *defaults
  "on": 1e21
  "a: b": "007"
`

// must is for set-up that only a broken machine fails.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newAgeKey() (private, public string) {
	identity := must(age.GenerateX25519Identity()) //nolint:staticcheck // X25519 is the kind of key that most users have
	return identity.String(), identity.Recipient().String()
}

var testKey, testRecipient = newAgeKey()

func writeFile(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// runSops runs the real sops on a file with that name and content.
func runSops(t testing.TB, name, content string, args ...string) string {
	t.Helper()
	cmd := exec.Command(tools.Must(t, "sops"), append(args, name)...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"SOPS_AGE_KEY=" + testKey, "HOME=" + cmd.Dir, "GNUPGHOME=" + os.Getenv("GNUPGHOME")}
	writeFile(t, filepath.Join(cmd.Dir, name), content)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("sops %v: %v: %s", args, err, &stderr)
	}
	return string(out)
}

func encrypt(t testing.TB, name, content string, args ...string) string {
	t.Helper()
	return runSops(t, name, content, append([]string{"--encrypt", "--age", testRecipient}, args...)...)
}

func decrypt(t testing.TB, options Options, name, content string) (*Document, error) {
	return must(NewKeyring(options)).Decrypt(t.Context(), name, []byte(content))
}

func mustDecrypt(t testing.TB, name, content string) *Document {
	t.Helper()
	document, err := decrypt(t, Options{AgeKeys: testKey}, name, content)
	if err != nil {
		t.Fatal(err)
	}
	return document
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if got := failure.Describe("", err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
		t.Errorf("got %q, want %q and no plaintext", got, want)
	}
}

// meaning reads each document as Helm does.
func meaning(t *testing.T, text string) (documents []any) {
	t.Helper()
	for part := range strings.SplitSeq(text, "\n---\n") {
		var value any
		if err := yaml.Unmarshal([]byte(part), &value); err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
		documents = append(documents, value)
	}
	return documents
}

func TestDecryptMeansWhatSopsDecrypts(t *testing.T) {
	const commented = "a: plain\n# sops:enc\nb: {c: hidden}\nd: hidden # sops:enc\nl:\n  - plain\n  # sops:enc\n  - hidden\n"
	for name, c := range map[string]struct {
		file, content string
		args          []string
	}{
		"YAML":              {"s.yaml", sample, nil},
		"JSON":              {"s.json", `{"a": {"b": ["x\n<é>", 12345678901234567, 1.5, true, null, {}], "c_unencrypted": 3}}`, nil},
		"JSON with data":    {"s.json", `{"data": "x"}`, nil},
		"several documents": {"s.yaml", sample + "---\nkind: Secret\nstringData: {a: b}\n---\n{}\n", nil},
		"encrypted_regex":   {"s.yaml", sample, []string{"--encrypted-regex", "^(password|list)$"}},
		"unencrypted_regex": {"s.yaml", sample, []string{"--unencrypted-regex", "^db$"}},
		"comment regex":     {"s.yaml", commented, []string{"--encrypted-comment-regex", "sops:enc"}},
		"mac only":          {"s.yaml", sample, []string{"--mac-only-encrypted", "--encrypted-regex", "password"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			encrypted := encrypt(t, c.file, c.content, c.args...)
			plain := mustDecrypt(t, c.file, encrypted).Plain
			if diff := cmp.Diff(meaning(t, runSops(t, c.file, encrypted, "--decrypt")), meaning(t, string(plain))); diff != "" {
				t.Error(diff)
			}
			if !IsEncrypted([]byte(encrypted)) || bytes.Contains(plain, []byte("ENC[")) || json.Valid(plain) != (c.file == "s.json") {
				t.Errorf("wrong format:\n%s", plain)
			}
		})
	}
}

func TestEachKindOfAgeKeyOpensWhatIsEncryptedForItsRecipient(t *testing.T) {
	for _, key := range []string{testKey, must(age.GenerateHybridIdentity()).String()} {
		options := Options{AgeKeys: key}
		recipients := must(NewKeyring(options)).Recipients()
		if len(recipients) != 1 {
			t.Fatalf("%.20s has %d recipients, want 1", key, len(recipients))
		}
		file := must(Encrypt(map[string]any{"password": "hunter2"}, recipients))
		if _, err := decrypt(t, options, "s.yaml", string(file)); err != nil {
			t.Errorf("%.20s: %v", key, err)
		}
	}
}

func TestDotenvAndBinaryFiles(t *testing.T) {
	for name, content := range map[string]string{"app.env": "A=one=1\nB=two\\nlines\n", "tls.key": "any\n\x00bytes\xff"} {
		if got := mustDecrypt(t, name, encrypt(t, name, content)); string(got.Plain) != content || len(got.Texts) == 0 {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestPathsTextsAndLines(t *testing.T) {
	encrypted := encrypt(t, "s.yaml", sample)
	document := mustDecrypt(t, "s.yaml", encrypted)
	got := map[string]string{}
	for i, path := range document.Paths {
		got[strings.Join(path, ".")] = document.Texts[i]
	}
	want := map[string]string{
		"db.password": "hunter2-plaintext", "db.port": "5432", "db.ratio": "0.25", "db.debug": "true",
		"db.since": "2024-05-06T07:08:09Z", "db.cert": "line one\n  line \"two\" é 密\n",
		"list.0": "first", "list.1.name": "second", "list.1.tags.0.0": "a", "list.1.tags.0.1": "b", "list.2": "yes",
		"defaults.token": "shared-token", "merged.token": "shared-token", "merged.on": "1000000000000000000000", "merged.a: b": "007",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	before, after := must(yamlfile.Parse("", "", []byte(encrypted))), must(yamlfile.Parse("", "", document.Plain))
	if a, b := before.Line("merged", "a: b"), after.Line("merged", "a: b"); a != b {
		t.Errorf("line %d became %d", a, b)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, content := range map[string]string{"s.yaml": sample, "s.json": `{"a": "b"}`, "s.env": "A=b\n"} {
		encrypted := encrypt(t, name, content)
		want := mustDecrypt(t, name, encrypted).Texts
		variants := []string{
			"\ufeff" + encrypted, strings.ReplaceAll(encrypted, "\n", "\r\n"), strings.TrimSpace(encrypted), "\n" + encrypted + "\n\n",
			must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(encrypted)),
		}
		if name == "s.yaml" {
			quoted := regexp.MustCompile(` (ENC\[.*?\])`).ReplaceAllString(encrypted, ` "$1"`)
			variants = append(variants, "# by hand\n---\n"+encrypted+"---\n", quoted)
		}
		for i, variant := range variants {
			if got := mustDecrypt(t, name, variant).Texts; !slices.Equal(got, want) || !IsEncrypted([]byte(variant)) {
				t.Errorf("%s, variant %d: got %q", name, i, got)
			}
		}
	}
}

func TestPlainFilesAreNotTakenForEncrypted(t *testing.T) {
	for _, text := range []string{"sops:\n  enabled: true\n", "a: 1 # was ENC[AES256_GCM,data:x,iv:y]\n", "note: ENC[AES256_GCM,data:…]\n"} {
		if IsEncrypted([]byte(text)) {
			t.Errorf("%q", text)
		}
	}
}

func TestDamagedFilesAreRefusedWithoutPlaintext(t *testing.T) {
	const content = "password: hunter2-plaintext\nuser_unencrypted: app\nlist: [a, b]\n"
	good, other := encrypt(t, "s.yaml", content), encrypt(t, "s.yaml", content)
	lines, otherLines := strings.SplitAfter(good, "\n"), strings.SplitAfter(other, "\n")
	replace := func(old, with string) string { return strings.Replace(good, old, with, 1) }
	partial := encrypt(t, "s.yaml", content, "--mac-only-encrypted")
	for name, c := range map[string]struct{ file, want string }{
		"changed ciphertext": {replace("data:", "data:AAAA"), "s.yaml:1: password can't be decrypted"},
		"renamed key":        {replace("password", "passwort"), "s.yaml:1: passwort can't be decrypted"},
		"type int":           {replace("type:str", "type:int"), "s.yaml:1: password can't be decrypted"},
		"type bytes":         {replace("type:str", "type:bytes"), "s.yaml:1: password can't be decrypted"},
		"type comment":       {replace("type:str", "type:comment"), "the MAC doesn't match"},
		"other branch":       {replace(lines[0], otherLines[0]), "s.yaml:1: password can't be decrypted"},
		"removed value":      {replace(lines[0], ""), "the MAC doesn't match"},
		"reordered list":     {replace(lines[3]+lines[4], lines[4]+lines[3]), "the MAC doesn't match"},
		"changed plain":      {replace(": app", ": root"), "the MAC doesn't match"},
		"no MAC":             {replace("mac:", "cam:"), "the MAC doesn't match"},
		"added string":       {"token: hunter2\n" + good, "s.yaml:1: token was set without sops"},
		"added number":       {"pin: 1234\n" + good, "added without sops"},
		"both sides":         {otherLines[0] + good, `s.yaml:2: duplicate key "password"`},
		"conflict":           {"<<<<<<< HEAD\n" + good, "s.yaml:1: a merge-conflict marker"},
		"no metadata":        {lines[0], "no sops metadata"},
		"bad metadata":       {lines[0] + "sops: {lastmodified: x}", "the sops metadata is damaged"},
		"concatenated":       {good + "---\n" + other, "wasn't encrypted together"},
		"as binary":          {encrypt(t, "stdin", content), "encrypted as binary data"},
		"copied ciphertext":  {"copy_unencrypted" + strings.SplitAfter(partial, "\n")[0][len("password"):] + partial, "s.yaml:1: copy_unencrypted is still encrypted"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := decrypt(t, Options{AgeKeys: testKey}, "s.yaml", c.file)
			if wantError(t, err, c.want); failure.IsTemporary(err) {
				t.Error("it would be retried")
			}
		})
	}
}

func TestPlaceholdersKeepTypesAndFollowTheCiphertext(t *testing.T) {
	encrypted := encrypt(t, "s.yaml", sample)
	real, first := mustDecrypt(t, "s.yaml", encrypted), must(Placeholders("s.yaml", []byte(encrypted)))
	db := func(d *Document) map[string]any {
		return meaning(t, string(d.Plain))[0].(map[string]any)["db"].(map[string]any)
	}
	for key, value := range db(real) {
		if got := db(first)[key]; fmt.Sprintf("%T", got) != fmt.Sprintf("%T", value) {
			t.Errorf("%s is %#v", key, got)
		}
	}
	second := must(Placeholders("s.yaml", []byte(strings.Replace(encrypted, "password: ENC[AES256_GCM,data:", "password: ENC[AES256_GCM,data:AAAA", 1))))
	if second.Texts[0] == first.Texts[0] || !slices.Equal(second.Texts[1:], first.Texts[1:]) || !cmp.Equal(first.Paths, real.Paths) {
		t.Errorf("%q\n%q", first, second)
	}
}

func TestAPlaceholderIsAsLongAsAKey(t *testing.T) {
	for length, want := range map[int]int{5: 20, 16: 16, 32: 32, 33: 33, 500: 128} {
		got := must(Placeholders("s.yaml", []byte(encrypt(t, "s.yaml", "key: "+strings.Repeat("k", length))))).Texts[0]
		if len(got) != want {
			t.Errorf("%d bytes became %q", length, got)
		}
	}
}

func FuzzDecrypt(f *testing.F) {
	for _, name := range []string{"s.yaml", "s.json", "s.env"} {
		f.Add(name, encrypt(f, name, map[string]string{"s.yaml": sample, "s.json": `{"a": ["hunter2-plaintext"]}`, "s.env": "A=hunter2-plaintext"}[name]))
	}
	f.Fuzz(func(t *testing.T, name, content string) {
		_, _ = Placeholders(name, []byte(content))
		document, err := decrypt(t, Options{AgeKeys: testKey}, name, content)
		if err != nil && strings.Contains(err.Error(), "hunter2") || err == nil && IsEncrypted(document.Plain) {
			t.Errorf("%q, %v", document, err)
		}
	})
}
