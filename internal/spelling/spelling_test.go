package spelling

import "testing"

func TestHint(t *testing.T) {
	known := []string{"name", "namespace", "dependsOn", "db"}
	for word, want := range map[string]string{
		"namspace":  "did you mean namespace?",
		"Name":      "did you mean name?",
		"depends":   "did you mean dependsOn?",
		"ui":        "use one of: name, namespace, dependsOn, db",
		"unrelated": "use one of: name, namespace, dependsOn, db",
	} {
		if got := Hint(word, known); got != want {
			t.Errorf("%s: got %q, want %q", word, got, want)
		}
	}
}
