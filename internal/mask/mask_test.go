package mask

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"log/slog"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"kedge/internal/failure"
)

func masking(secrets ...string) *Masker {
	m := New()
	m.Set("prod/web", secrets)
	return m
}

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func toJSON(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

func toYAML(value any) string {
	encoded, _ := yaml.Marshal(value)
	return strings.TrimSpace(string(encoded))
}

func fromYAML(t *testing.T, text string) (value map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

var encodings = map[string]func(string) string{
	"raw":                func(s string) string { return s },
	"Go quoted":          strconv.Quote,
	"ASCII quoted":       strconv.QuoteToASCII,
	"quoted twice":       func(s string) string { return strconv.Quote(toJSON(s)) },
	"JSON":               func(s string) string { return toJSON(s) },
	"YAML":               func(s string) string { return toYAML(s) },
	"single quoted":      func(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" },
	"indented":           func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n      ") },
	"query":              url.QueryEscape,
	"path":               url.PathEscape,
	"HTML":               html.EscapeString,
	"base64":             b64,
	"base64 of URLs":     func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(" " + s + " ....")) },
	"base64 twice":       func(s string) string { return b64(b64(s)) },
	"base64 shifted":     func(s string) string { return b64("user:" + s + "@db") },
	"base64 shifted too": func(s string) string { return b64("usr:" + s) },
	"Docker config":      func(s string) string { return b64(toJSON(map[string]string{"auth": b64("robot:" + s)})) },
}

func TestEveryEncodingOfEveryKindOfSecretIsHidden(t *testing.T) {
	for _, secret := range []string{
		"correct-horse-battery", "x7Q", "zq", "swordfish", "7391", "48291377",
		`p@ss "w'o\rd" <&> 100%41+`, "pässwörd-密码-🔑", "tab\tand\x01control",
		"-----BEGIN KEY-----\nMIIEvQIBADANBg\n  kqhkiG9w0BAQ==\n-----END KEY-----\n", "a\nb\nc",
		strings.Repeat("long words that YAML folds ", 8) + "end",
	} {
		m := masking(secret)
		for name, encode := range encodings {
			got := m.Text("got " + encode(secret) + " here")
			rest := strings.TrimSuffix(strings.TrimPrefix(got, "got "), " here")
			if rest = strings.ReplaceAll(strings.ReplaceAll(rest, `\n`, ""), "%0A", ""); strings.Trim(rest, "*\"'\\|- \r\n") != "" || !strings.Contains(got, Hidden) {
				t.Errorf("%q as %s: %q", secret, name, got)
			}
		}
	}
}

func TestPartsAndOtherSpellingsAreHidden(t *testing.T) {
	wrapped := b64(strings.Repeat("x ", 25) + "across-the-line-break")
	for _, c := range []struct{ secret, text, want string }{
		{"first line\nsecond line", "- first line\n- second line", "- ***\n- ***"},
		{"postgres://app:hunter2@db/shop", "password hunter2 refused", "password *** refused"},
		{b64("decoded-by-chart"), "is decoded-by-chart", "is ***"},
		{"48291377", "pin: 4.8291377e+07", "pin: ***"},
		{"truncated-secret", "cannot unmarshal !!str `truncat...` into", "cannot unmarshal !!str `***` into"},
		{"Tk4f9a8b7c6d5e4f3a2b1c", `label "Tk4f9a8b7c6d!"`, `label "***!"`},
		{"correct-horse-battery", "got correct-horse... here", "got ***... here"},
		{"0123456789abcdefghijklmnopqrstuvwxyz", "pod 0123456789abcdefghijklmnopx7k2z", "pod ***x7k2z"},
		{"Correct-Horse", "correct-horse CORRECT-HORSE", "*** ***"},
		{"production-db-password", "host production-db is down", "host production-db is down"},
		{"https://hooks.example.com/services/abc", "https://hooks.example.com/status", "https://hooks.example.com/status"},
		{"hunter2", "xxhunter2yy", "xx***yy"},
		{"abc", "redis://u:abc@host/abc-1", "redis://u:***@host/***-1"},
		{"x7Q", "token-" + b64("x7Q"), "token-***"},
		{"across-the-line-break", "key:\n  " + wrapped[:76] + "\n  " + wrapped[76:] + "\nnext: 1", "key:\n  ***\nnext: 1"},
	} {
		if got := masking(c.secret).Text(c.text); got != c.want {
			t.Errorf("%q in %q: got %q, want %q", c.secret, c.text, got, c.want)
		}
	}
	if got := masking("abcdefgh12", "gh12345678").Text("<abcdefgh12345678>"); got != "<***>" {
		t.Errorf("overlapping secrets: %q", got)
	}
}

func TestCommonSecretsLeaveOtherOutputReadable(t *testing.T) {
	m := masking("1", "true", "web", "postgres", "120", "fce", "9fce", "on", "", " ", "message")
	m.Names("prod", "web", "postgresql-ha")
	for _, text := range []string{
		"prod/web: Service shop/web-api is at revision 1, healthy: true",
		"prod/postgresql-ha: environments/prod/web/values.yaml:120: a condition of the webhook",
		"template: app/templates/x.yaml:3:120: line 120: commit 9fceb02d0ae598e95dc970b74767f19372120af8",
	} {
		if got := m.Text(text); got != text {
			t.Errorf("got %q", got)
		}
	}
	record := fromYAML(t, `{release: web, revision: 120, line: 120, healthy: true, drift: 1, message: fine, dependsOn: [web]}`)
	if diff := cmp.Diff(any(record), m.Value(record)); diff != "" {
		t.Error(diff)
	}
}

func TestObjectHidesSecretDataAndKnownValuesInACopy(t *testing.T) {
	const object = `
kind: List
items:
- kind: Secret
  metadata: {name: web, annotations: {kubectl.kubernetes.io/last-applied-configuration: generated}}
  data: {password: Z2VuZXJhdGVk}
  stringData: {pin: "1"}
- kind: ConfigMap
  data: {user: web, swordfish: a, hunter22: b}
- kind: Pod
  spec: {port: 7391, env: [{name: USER, value: web}], args: [--password=swordfish]}`
	original := &unstructured.Unstructured{Object: fromYAML(t, object)}
	m := masking("web", "swordfish", "hunter22", "7391")
	m.Names("web")
	want := fromYAML(t, `
kind: List
items:
- kind: Secret
  metadata: {name: web, annotations: {kubectl.kubernetes.io/last-applied-configuration: "***"}}
  data: {password: "***"}
  stringData: {pin: "***"}
- kind: ConfigMap
  data: {user: "***", "***": b, "****": a}
- kind: Pod
  spec: {port: "***", env: [{name: USER, value: "***"}], args: ["--password=***"]}`)
	if diff := cmp.Diff(want, m.Object(original).Object); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(fromYAML(t, object), (*Masker)(nil).Object(original).Object); diff != "" {
		t.Errorf("the original changed, or a nil Masker masks: %s", diff)
	}
}

func TestAtFindsTextsAndNumbers(t *testing.T) {
	values := fromYAML(t, `{db: {debug: true, users: [{pin: 12345678}]}, replicas: 1}`)
	paths := [][]string{{"db", "debug"}, {"db", "users", "0", "pin"}, {"db", "users", "7"}, {"gone", "key"}, {}}
	if diff := cmp.Diff([]string{"12345678"}, At(values, paths)); diff != "" {
		t.Error(diff)
	}
}

func TestASecretIsKnownWhileAnyOwnerHasIt(t *testing.T) {
	m := masking("shared-secret", "old-secret")
	m.Set("prod/db", []string{"shared-secret"})
	m.Set("prod/web", []string{"new-secret"})
	if got := m.Text("shared-secret old-secret new-secret"); got != "*** old-secret ***" {
		t.Errorf("got %q", got)
	}
	m.Set("prod/db", nil)
	m.Set("prod/web", nil)
	if len(m.owners)+len(m.index.owners)+len(m.index.lengths)+len(m.index.beginnings) > 0 {
		t.Errorf("left behind: %v %v", m.owners, m.index)
	}
}

func TestErrorKeepsAllButTheSecret(t *testing.T) {
	cause := failure.New(failure.Values, "hunter22: %w", context.Canceled).At("values.yaml", 7).WithHint("not hunter22").Retry()
	err := masking("hunter22").Error(errors.Join(cause, errors.New("second")))
	if got := failure.Describe("", err); got != "values.yaml:7: ***: context canceled\n  hint: not ***\nsecond" {
		t.Errorf("got %q", got)
	}
	if first := failure.All(err)[0]; !errors.Is(err, context.Canceled) || !first.Temporary || first.Stage != failure.Values {
		t.Errorf("lost the cause or the stage: %#v", first)
	}
	if err := New().Error(nil); err != nil {
		t.Error(err)
	}
}

func TestLogsStayValidJSON(t *testing.T) {
	secret := `hun"ter22`
	var out bytes.Buffer
	log := slog.New(masking(secret, "7391").Handler(slog.NewJSONHandler(&out, nil))).With("with", secret).WithGroup("g")
	log.Info(secret, "err", errors.New(secret), "bytes", []byte(secret), "pointer", struct{ P *string }{&secret},
		"pin", 7391, "count", 3, slog.Group("inner", "list", []string{secret}))
	if got := out.String(); !json.Valid(out.Bytes()) || strings.Count(got, Hidden) != 7 || !strings.Contains(got, `"count":3`) {
		t.Errorf("got %s", got)
	}
}

func FuzzText(f *testing.F) {
	f.Add("correct-horse", "before ", ` \u00e9%2 &amp; '' after`)
	f.Add("a\"b\n\\c'd <e>", "\\\n ", "==\xff")
	f.Fuzz(func(t *testing.T, secret, before, after string) {
		m := masking(secret)
		m.Text(before + after)
		core := strings.TrimSpace(secret)
		if len(strings.Join(strings.Fields(core), " ")) < distinctLength || strings.Contains(core, "*") || core != strings.ToValidUTF8(core, "") {
			return
		}
		for _, form := range []string{core, strconv.Quote(core), toJSON(core), url.QueryEscape(core), b64("x" + core)} {
			if got := masking(core).Text(before + " " + form + " " + after); strings.Contains(got, form) {
				t.Errorf("%q shows in %q", form, got)
			}
		}
	})
}

func BenchmarkWith5000Owners(b *testing.B) {
	m := New()
	secretsOf := func(i int) []string {
		return []string{fmt.Sprintf("password-%d", i), fmt.Sprintf("postgres://app:%x@db/shop", i*7919), "x7Q", strconv.Itoa(100000 + i)}
	}
	for i := range 5000 {
		m.Set(strconv.Itoa(i), secretsOf(i))
	}
	b.Run("Set", func(b *testing.B) {
		for b.Loop() {
			m.Set("7", secretsOf(7))
		}
	})
	b.Run("Text", func(b *testing.B) {
		const line = "prod/web: Deployment shop/web is at revision 12 of commit 9fceb02d0ae598e95dc970b74767f19372d61af8\n"
		b.SetBytes(int64(len(line)))
		for b.Loop() {
			m.Text(line)
		}
	})
}
