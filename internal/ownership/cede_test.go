package ownership_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"kedge/internal/ownership"
)

// No pointer changes the objects that it is applied to, or makes drift of a field that had none.
func FuzzIgnore(f *testing.F) {
	for _, pointer := range []string{
		"/spec/replicas", "/spec/items/*/image", "/spec/items/2", "/spec/items/-1", "/spec/args/0", "/spec/args/*", "/spec/a~1b/~0", "/*/*/*", "/", "",
	} {
		f.Add(pointer, "/spec/items/0")
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		desired := object(t, "Widget", `spec: {replicas: 1, args: [a], a/b: {"~": 1}, items: [{name: a, image: x}, {name: b, image: x}]}`)
		live := object(t, "Widget", `spec: {replicas: 2, args: [a, b], a/b: [1], items: [{name: b, image: z}, {name: a, image: x}, {name: c}]}`,
			`kedge Apply {"f:spec": {"f:items": {"k:{\"name\":\"a\"}": {".": {}, "f:name": {}, "f:image": {}}, "k:{\"name\":\"b\"}": {".": {}, "f:name": {}}}}}`,
			`kubectl-edit Update {"f:spec": {"f:replicas": {}, "f:args": {}, "f:a/b": {}, "f:items": {"k:{\"name\":\"b\"}": {"f:image": {}}, "k:{\"name\":\"c\"}": {".": {}, "f:name": {}}}}}`)
		desiredBefore, liveBefore := desired.DeepCopy(), live.DeepCopy()
		all := ownership.Judge(desired, live, ownership.Terms{}).Differences

		judgement := ownership.Judge(desired, live, ownership.Terms{Ignore: []string{first, second}})
		judgement.Undone()
		if !reflect.DeepEqual(desired, desiredBefore) || !reflect.DeepEqual(live, liveBefore) {
			t.Fatalf("the objects became %v and %v", desired, live)
		}
		for _, found := range judgement.Differences {
			if !slices.ContainsFunc(all, func(known ownership.Difference) bool { return strings.HasPrefix(found.Field, known.Field) }) {
				t.Errorf("%s differs only because of the pointers", found.Field)
			}
		}
	})
}

func TestADeepWildcardVisitsEachFieldOnce(t *testing.T) {
	const depth = 60
	nested := func(leaf string) string {
		return "spec: " + strings.Repeat("{a: ", depth) + leaf + strings.Repeat("}", depth)
	}
	terms := ownership.Terms{Ignore: []string{"/spec" + strings.Repeat("/*", depth)}}
	if found := ownership.Judge(object(t, "Widget", nested("1")), object(t, "Widget", nested("2")), terms).Differences; len(found) > 0 {
		t.Errorf("%s differs", found[0].Field)
	}
}
