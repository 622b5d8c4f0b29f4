package manifest

import (
	"bytes"
	"testing"
)

// Whatever Parse accepts has a kind, and is the same after decoding and encoding.
func FuzzParse(f *testing.F) {
	f.Add("---\n# Source: web/templates/a.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: \"---\", n: 1.0}\n--- # next\r\n")
	f.Add("{apiVersion: v1, kind: List, items: [null, &a {apiVersion: batch/v1, kind: Job, metadata: {generateName: j-}}, {<<: *a}]}")
	f.Add("kind: 1\n---\n- a\n...\n")
	f.Fuzz(func(t *testing.T, stream string) {
		objects, err := Parse(stream)
		if err != nil {
			return
		}
		for _, object := range objects {
			decoded := object.Unstructured()
			if object.ID.Kind == "" || object.Version == "" || IDOf(decoded) != object.ID {
				t.Fatalf("%s has the ID %#v and the version %q", object.JSON, object.ID, object.Version)
			}
			if again, err := FromUnstructured(decoded, ""); err != nil || !bytes.Equal(again.JSON, object.JSON) {
				t.Fatalf("%s became %s: %v", object.JSON, again.JSON, err)
			}
		}
	})
}
