package yamledit_test

import (
	"encoding/json"
	"errors"
	"flag"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"kedge/internal/yamledit"
)

func TestSetText(t *testing.T) {
	for name, row := range map[string]struct{ file, path, text, want string }{
		"comments stay":          {"# top\nchart:\n    version:   1.9   # why\n\n# end\n", "chart.version", "1.10", "# top\nchart:\n    version:   1.10   # why\n\n# end\n"},
		"double quotes stay":     {"v: \"1.9\"\n", "v", "1.10", "v: \"1.10\"\n"},
		"single quotes stay":     {"v: '1.9' # x\n", "v", "2.0.0", "v: '2.0.0' # x\n"},
		"flow style":             {"chart: {name: é, version: 1.0.0}\n", "chart.version", "1.1.0", "chart: {name: é, version: 1.1.0}\n"},
		"added in flow style":    {"chart: {name: a}\n", "chart.digest", "sha256:ab", "chart: {name: a, digest: sha256:ab}\n"},
		"added before a comment": {"chart:\n  name: a # n\n# next\nwait: true\n", "chart.digest", "sha256:ab", "chart:\n  name: a # n\n  digest: sha256:ab\n# next\nwait: true\n"},
		"added after a block":    {"a:\n- p: |\n    x\n\n    # y\n", "pin", "abc", "a:\n- p: |\n    x\n\n    # y\npin: abc\n"},
		"after an open block":    {"p: |\n  x", "pin", "abc", "p: |-\n  x\npin: abc"},
		"added digits":           {"a: b", "pin", "1234567", "a: b\npin: \"1234567\""},
		"was empty":              {"pin:\na: b\n", "pin", "abc", "pin: abc\na: b\n"},
		"CRLF and a mark":        {"\uFEFFa: b\r\nc: d\r\n", "pin", "abc", "\uFEFFa: b\r\nc: d\r\npin: abc\r\n"},
		"after a mark":           {"\uFEFFv: 1\n", "v", "2", "\uFEFFv: 2\n"},
		"document markers":       {"---\nv: 1\n...\n", "pin", "abc", "---\nv: 1\npin: abc\n...\n"},
		"JSON":                   {"{\n\t\"chart\": {\"version\": 1.9}\n}\n", "chart.version", "1.10.1", "{\n\t\"chart\": {\"version\": \"1.10.1\"}\n}\n"},
		"added to JSON":          {"{\n  \"a\": [1]\n}", "pin", "abc", "{\n  \"a\": [1],\n  \"pin\": \"abc\"\n}"},
		"tagged":                 {"v: !!str 1.9\n", "v", "1.10", "v: !!str 1.10\n"},
		"already so":             {"v:  '1.10'\n", "v", "1.10", "v:  '1.10'\n"},
	} {
		got, err := yamledit.SetText([]byte(row.file), row.text, strings.Split(row.path, ".")...)
		if err != nil || string(got) != row.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, row.want)
		}
	}
}

func TestDelete(t *testing.T) {
	for name, row := range map[string]struct{ file, want string }{
		"block":          {"a: b\npin: x # old\n# next\nc: d\n", "a: b\n# next\nc: d\n"},
		"CRLF":           {"pin: x\r\nc: d\r\n", "c: d\r\n"},
		"no final break": {"a: b\npin: x", "a: b"},
		"after a block":  {"p: |\n  x\npin: x", "p: |\n  x\n"},
		"flow, first":    {"{pin: x, a: b}", "{a: b}"},
		"JSON, last":     {"{\n  \"a\": 1,\n  \"pin\": \"x\"\n}\n", "{\n  \"a\": 1\n}\n"},
		"absent":         {"a: b\n", "a: b\n"},
	} {
		if got, err := yamledit.Delete([]byte(row.file), "pin"); err != nil || string(got) != row.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, row.want)
		}
	}
}

func TestCopy(t *testing.T) {
	for name, row := range map[string]struct{ file, source, want string }{
		"the target's comments stay": {"# prod\nimage:\n  tag: \"1.9\" # careful\n", "# dev\nimage: {tag: '1.10'}\n", "# prod\nimage:\n  tag: \"1.10\" # careful\n"},
		"a number is no string":      {"tag: \"1.9\"\n", "tag: 1.10\n", "tag: 1.10\n"},
		"a string is no number":      {"tag: 1.9\n", "tag: '1.10'\n", "tag: '1.10'\n"},
		"yes is a boolean to Helm":   {"flag: \"yes\"\n", "flag: yes\n", "flag: yes\n"},
		"keys come and go":           {"a:\n    x: 1\n    old: 2\nz: 1\n", "a:\n  x: 1\n  new: # why\n  - 1\nz: 1\n", "a:\n    x: 1\n    new: # why\n    - 1\nz: 1\n"},
		"one item of a list":         {"l:\n- {n: a, v: 1} # a\n- {n: b, v: 1}\n", "l:\n- n: a\n  v: 1\n- n: b\n  v: 2\n", "l:\n- {n: a, v: 1} # a\n- {n: b, v: 2}\n"},
		"comments only":              {"# none yet\n", "a: 1\n", "# none yet\na: 1\n"},
	} {
		if got, err := yamledit.Copy([]byte(row.file), []byte(row.source)); err != nil || string(got) != row.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, row.want)
		}
	}
}

func TestAnEditNeverReachesOtherValuesThroughAnAnchor(t *testing.T) {
	_, err := yamledit.SetText([]byte("name: &n web\nnamespace: *n\n"), "api", "name")
	if !errors.Is(err, yamledit.ErrEntangled) {
		t.Errorf("got %v", err)
	}
}

func TestCompareNamesEachValue(t *testing.T) {
	got, err := yamledit.Compare([]byte("image: {tag: '1.9'} # x\ngone: [1]\nv: 2.0\n"), []byte("image:\n  tag: \"1.10\"\nflags: {new: true}\nv: '2.0'\n"))
	want := []yamledit.Difference{
		{Path: []string{"image", "tag"}, Before: "1.9", After: "1.10"},
		{Path: []string{"flags", "new"}, After: "true"},
		{Path: []string{"v"}, Before: "2.0", After: `"2.0"`},
		{Path: []string{"gone"}, Before: "[1]"},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestCopyMakesAnyFileMeanAnyOther(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		file, source := drawFile(t), drawFile(t)
		edited, err := yamledit.Copy(file, source)
		if err != nil {
			t.Fatalf("%v\n%s\nfrom\n%s", err, file, source)
		}
		var got, want any
		if err := errors.Join(yaml.Unmarshal(edited, &got), yaml.Unmarshal(source, &want)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%v\n%s\nfrom\n%s\ngave\n%s", err, file, source, edited)
		}
		if json.Valid(file) && !json.Valid(edited) {
			t.Fatalf("%s is JSON no longer", edited)
		}
	})
}

func drawFile(t *rapid.T) []byte {
	value := rapid.MapOfN(drawKey, drawValue(2), 1, 4).Draw(t, "value")
	data, err := yaml.Marshal(value)
	switch rapid.IntRange(0, 4).Draw(t, "form") {
	case 1:
		data, err = json.MarshalIndent(value, "", "  ")
	case 2:
		data, err = json.Marshal(value)
	case 3:
		data = []byte(strings.ReplaceAll(string(data), "\n", "\r\n"))
	case 4:
		data = data[:len(data)-len("\n")]
	}
	if err != nil {
		t.Fatal(err)
	}
	return data
}

var drawKey = rapid.SampledFrom([]string{"a", "b", "c", "ü"})

func drawValue(depth int) *rapid.Generator[any] {
	scalar := rapid.SampledFrom([]any{nil, true, 7, "", "1.10", "yes", "it's", "a, b", "x: #y", "two\nlines\n", "é"})
	if depth == 0 {
		return scalar
	}
	inner := drawValue(depth - 1)
	return rapid.OneOf(scalar, rapid.SliceOfN(inner, 0, 2).AsAny(), rapid.MapOfN(drawKey, inner, 0, 3).AsAny())
}
