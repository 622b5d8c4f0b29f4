package importer

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/manifest"
)

func lazily(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// Keys are matched in the form that words gives them.
var (
	secretKey = lazily(`pass(word|wd|phrase)|secret|token|credential|(api|access|private|license|encryption|signing) ?key|connection ?string|string data|docker ?config` +
		`|\b(pass|pwd|pw|psk|pin|salt|seed|dsn|creds|cookie|authorization|license)\b|\b(keys?|auth|webhook|webhook url)$`)
	// referenceKey names a secret or describes it, without holding it.
	referenceKey = lazily(`^existing |\b(name|names|ref|refs|file|path|dir|enabled|create|type|length|ttl|mode|policy|namespace|secret keys|pull secrets?|class)$` +
		`|\b(topology|public|label) key$|^(tolerations|affinity|node selector|topology spread constraints)$`)
	// listsKeys is a section in which a key is the name of an entry or label.
	listsKeys     = lazily(`^existing |\b(ref|secret keys|tolerations|match expressions)$`)
	secretContent = lazily(`PRIVATE KEY|AGE-SECRET-KEY-|://[^/\s:]*:[^/\s]+@|://[^/\s@:]{16,}@|:[^\s:]+@tcp\(|[?&](sig|auth|key)=` +
		`|hooks\.slack\.com/|webhook\.office\.com/|/api/webhooks/|/hooks/\w{16}|\$(2[aby]|apr1|argon2\w*|[156])\$` +
		`|\b(AKIA[0-9A-Z]{16}|gh[pousr]_\w{20}|github_pat_|glpat-|xox[abps]-|sk[-_](live|test|proj)|eyJ[\w-]{10,}\.)` +
		`|(?i:(pass(word|wd|phrase)?|pwd|secret|token|([_-]|api|access|account)key)["']?\s*[:=>]\s*[^\s{$]` +
		`|\bbearer\s+\w|(?m:^\s*password +\S+$)|requirepass\s)`)
	// bareFlag is an argument whose value is the next one.
	bareFlag   = lazily(`^--?[\w.-]+$`)
	randomWord = lazily(`^[\w+/=-]{20,}$`)
	wordStart  = lazily(`([a-z0-9])([A-Z])`)
)

// words turns dbPassword, DB_PASSWORD and db-password into "db password".
func words(key string) string {
	spaced := strings.ToLower(wordStart().ReplaceAllString(key, "$1 $2"))
	return strings.Join(strings.FieldsFunc(spaced, func(r rune) bool { return !unicode.IsLetter(r) }), " ")
}

// detector tells likely secrets from other values. In doubt it says secret, which costs only an encryption.
type detector struct {
	// secretData is the data of the release's Secrets, and elsewhere the text of its other objects.
	secretData []string
	elsewhere  string
	// inline are the values that a HelmRelease spells out. It is nil unless others may come from a Secret.
	inline map[string]any
}

func newDetector(r *release) *detector {
	d := &detector{}
	streams := []string{r.content.Manifest}
	for _, hook := range r.content.Hooks {
		streams = append(streams, hook.Manifest)
	}
	var elsewhere strings.Builder
	for _, stream := range streams {
		objects, _ := manifest.Parse(stream) // without objects, the other signs remain
		for _, object := range objects {
			if object.ID.Kind == "Secret" {
				d.secretData = append(d.secretData, dataOf(object.Unstructured())...)
			} else {
				elsewhere.Write(object.JSON)
			}
		}
	}
	d.elsewhere = elsewhere.String()
	if r.flux != nil && r.flux.hasSecretValues() {
		d.inline = r.flux.Spec.Values
		if d.inline == nil {
			d.inline = map[string]any{}
		}
	}
	return d
}

func dataOf(secret *unstructured.Unstructured) []string {
	var texts []string
	for _, field := range []string{"data", "stringData"} {
		data, _ := secret.Object[field].(map[string]any)
		for _, value := range data {
			texts = append(texts, textOf(value))
			if decoded, err := base64.StdEncoding.DecodeString(textOf(value)); err == nil && field == "data" {
				texts = append(texts, string(decoded))
			}
		}
	}
	return texts
}

func textOf(value any) string {
	if number, ok := value.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

// split returns two layers that merge to values. A list goes whole, because layers replace lists.
func (d *detector) split(values map[string]any, keys []string) (plain, secret map[string]any) {
	plain, secret = map[string]any{}, map[string]any{}
	for key, value := range values {
		at := append(slices.Clip(keys), key)
		inner, isMap := value.(map[string]any)
		switch {
		case isMap && len(inner) > 0 && inner["value"] == nil:
			innerPlain, innerSecret := d.split(inner, at)
			if len(innerPlain) > 0 {
				plain[key] = innerPlain
			}
			if len(innerSecret) > 0 {
				secret[key] = innerSecret
			}
		case d.isFromSecret(value, at) || d.holdsSecret(value, at):
			secret[key] = value
		default:
			plain[key] = value
		}
	}
	return plain, secret
}

func (d *detector) isFromSecret(value any, keys []string) bool {
	inline, _, _ := unstructured.NestedFieldNoCopy(d.inline, keys...)
	return d.inline != nil && value != nil && !reflect.DeepEqual(inline, value)
}

func (d *detector) holdsSecret(value any, keys []string) bool {
	switch v := value.(type) {
	case nil, bool:
		return false
	case []any:
		return passesSecretFlag(v) || slices.ContainsFunc(v, func(item any) bool { return d.holdsSecret(item, keys) })
	case map[string]any:
		for key, inner := range v {
			if name, ok := v["name"].(string); ok && key == "value" {
				key = name // an environment variable
			}
			if d.holdsSecret(inner, append(slices.Clip(keys), key)) {
				return true
			}
		}
		return false
	}
	text := textOf(value)
	return text != "" && (isSecretKey(keys) || looksSecret(text) || d.endsUpInSecret(text))
}

// passesSecretFlag finds arguments such as "--password", "x".
func passesSecretFlag(args []any) bool {
	for i := 1; i < len(args); i++ {
		flag, isText := args[i-1].(string)
		if isText && bareFlag().MatchString(flag) && isSecretKey([]string{flag}) && !strings.HasPrefix(textOf(args[i]), "--") {
			return true
		}
	}
	return false
}

// isSecretKey lets the innermost key that says anything decide.
func isSecretKey(keys []string) bool {
	for i, key := range slices.Backward(keys) {
		name, isLeaf := words(key), i == len(keys)-1
		switch {
		case referenceKey().MatchString(name):
			return false
		case strings.HasSuffix(name, "key") && slices.ContainsFunc(keys[:i], func(key string) bool { return listsKeys().MatchString(words(key)) }):
			return false
		case name == "auth" && !isLeaf: // a section that also has user and database
		case secretKey().MatchString(name):
			return true
		}
	}
	return false
}

func looksSecret(text string) bool {
	if secretContent().MatchString(text) {
		return true
	}
	return randomWord().MatchString(text) && strings.ContainsAny(text, "0123456789") &&
		(strings.ContainsFunc(text, unicode.IsUpper) && strings.ContainsFunc(text, unicode.IsLower) || isHexKey(text))
}

// isHexKey passes over the 40 digits of a Git commit, a common image tag.
func isHexKey(text string) bool {
	return len(text) >= 32 && len(text) != 40 && strings.Trim(text, "0123456789abcdefABCDEF") == ""
}

// endsUpInSecret reports whether the chart makes the value a Secret's data, or part of that and of nothing else.
func (d *detector) endsUpInSecret(text string) bool {
	const shortestPart = 4
	isPart := func(data string) bool { return strings.Contains(data, text) }
	return slices.Contains(d.secretData, text) ||
		len(text) >= shortestPart && slices.ContainsFunc(d.secretData, isPart) && !strings.Contains(d.elsewhere, text)
}
