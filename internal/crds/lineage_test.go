package crds

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func definition(fields string) *unstructured.Unstructured {
	properties := map[string]any{}
	for field := range strings.FieldsSeq(fields) {
		properties[field] = map[string]any{"type": "string"}
	}
	return &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"versions": []any{
		map[string]any{"name": "v1", "schema": map[string]any{"openAPIV3Schema": map[string]any{"properties": properties}}},
	}}}}
}

func TestWhichCopyIsNewer(t *testing.T) {
	for name, row := range map[string]struct {
		fields string
		source Source
		want   bool
	}{
		"a later version":                    {"a b", Source{"op", "2.1.0"}, true},
		"a later version renames a field":    {"a c", Source{"op", "2.1.0"}, true},
		"a later version only drops a field": {"a", Source{"op", "2.1.0"}, false},
		"an earlier version":                 {"a b c", Source{"op", "1.9.0"}, false},
		"the same version adds a field":      {"a b c", Source{"op", "2.0.0"}, true},
		"the same version lacks a field":     {"a", Source{"op", "2.0.0"}, false},
		"another chart knows more":           {"a b c", Source{"other", "0.1.0"}, true},
		"another chart knows the same":       {"a b", Source{"other", "9.0.0"}, false},
		"another chart lacks a field":        {"a c", Source{"other", "9.0.0"}, false},
	} {
		live := definition("a b")
		stamp(live, Source{"op", "2.0.0"}, nil, "digest")
		if got := isNewer(definition(row.fields), live, row.source); got != row.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if isNewer(definition("a"), definition("a b"), Source{"op", "9.0.0"}) {
		t.Error("a definition of unknown origin must not lose a field")
	}
}
