package mask

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
)

// lastApplied is where kubectl keeps a copy of an object, with a Secret's data.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Value returns a deep copy of a decoded JSON value with its secrets hidden. A secret number becomes the string Hidden.
func (m *Masker) Value(value any) any { return m.field(value, "", true) }

// JSON is Value for anything that encodes as JSON.
func (m *Masker) JSON(result any) (any, error) {
	encoded, err := json.Marshal(result)
	if err != nil {
		return nil, err
	}
	var value any
	err = json.Unmarshal(encoded, &value)
	return m.Value(value), err
}

// field masks the value of a key. isData says that it is a user's data and no name.
func (m *Masker) field(value any, key string, isData bool) any {
	switch v := value.(type) {
	case map[string]any:
		return m.mapping(v, key == "data")
	case []any:
		masked := make([]any, len(v))
		for i, item := range v {
			masked[i] = m.field(item, key, isData)
		}
		return masked
	}
	text, ok := scalarText(value)
	if m == nil || !ok {
		return value
	}
	if isData && m.isSecret(text) {
		return Hidden
	}
	if _, isString := value.(string); isString {
		return m.Text(text)
	}
	if key != "line" && key != "revision" && m.Text(text) != text {
		return Hidden
	}
	return value
}

func (m *Masker) mapping(fields map[string]any, isData bool) map[string]any {
	masked := make(map[string]any, len(fields))
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		name := key
		if isData || !isFieldName(key) {
			name = m.Text(key)
		}
		for _, taken := masked[name]; taken; _, taken = masked[name] {
			name += "*"
		}
		masked[name] = m.field(fields[key], key, isData || key == "value" || key == "args")
	}
	return masked
}

// isFieldName reports whether key reads like a field of a format, which a secret such as "password" must not rename.
func isFieldName(key string) bool {
	return consistsOf(strings.ToLower(key), "abcdefghijklmnopqrstuvwxyz")
}

func scalarText(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case int:
		return strconv.Itoa(v), true
	case int64:
		return strconv.FormatInt(v, 10), true
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	case interface{ String() string }: // json.Number
		return v.String(), true
	}
	return "", false
}

// Object returns a copy of u with known secrets hidden, and all data of Secrets, also of those embedded in it.
func (m *Masker) Object(u *unstructured.Unstructured) *unstructured.Unstructured {
	if u == nil {
		return nil
	}
	masked := m.mapping(u.Object, false)
	if m != nil {
		hideSecretData(u.Object, masked)
	}
	return &unstructured.Unstructured{Object: masked}
}

// hideSecretData changes masked, which is a copy of original. Only the original's kinds can be relied on.
func hideSecretData(original, masked any) {
	switch o := original.(type) {
	case []any:
		copied, _ := masked.([]any)
		for i := range min(len(o), len(copied)) {
			hideSecretData(o[i], copied[i])
		}
	case map[string]any:
		copied, _ := masked.(map[string]any)
		for key, value := range o {
			hideSecretData(value, copied[key])
		}
		if o["kind"] != "Secret" {
			return
		}
		for _, key := range []string{"data", "stringData"} {
			if data, ok := copied[key].(map[string]any); ok {
				for name := range data {
					data[name] = Hidden
				}
			} else if copied[key] != nil {
				copied[key] = Hidden
			}
		}
		replaceAt(copied, []string{"metadata", "annotations", lastApplied})
	}
}
