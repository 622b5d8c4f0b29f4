package yamlfile

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kedge/internal/failure"
)

func aliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	return text
}

func TestFaultsHaveTheirLine(t *testing.T) {
	for name, row := range map[string]struct{ text, want string }{
		"tab":                  {"a:\n  b: 1\n\tc: 2\n", "f:3: a tab is used"},
		"tab at the start":     {"\ta: 1\n", "f:1: a tab is used"},
		"tab in a list, CRLF":  {"a:\r\n  - 1\r\n\t- 2\r\n", "f:3: a tab is used"},
		"JSON with tabs":       {"{\n\t\"a\": \"\\q\"\n}", "f:2: invalid YAML: found unknown escape"},
		"indentation":          {"a:\n  b:\n    c: 1\n    d: 2\n   e: 3\nf: 4\n", "f:5: invalid YAML"},
		"colon in a value":     {"a: 1\nb: c: d\ne: 1\n", "f:2: invalid YAML: mapping values"},
		"open quote":           {"a: \"x\n  y\"\nb: \"open\nc: 1\n", "f:3: invalid YAML"},
		"open bracket":         {"a: 1\nb: [1, 2\nc: 3\n", "f:2: invalid YAML"},
		"missing colon":        {"a: 1\nb\nc: 3\n", "f:2: invalid YAML"},
		"in a later document":  {"a: 1\n---\nb: @x\n", "f:3: invalid YAML"},
		"unknown anchor":       {"a: 1\nb: *hunter2\nc: 1\n", "f:2: invalid YAML: an alias names an unknown anchor"},
		"Latin-1":              {"a: 1\nb: caf\xe9\nc: 1\n", "f:2: the text is not UTF-8"},
		"control character":    {"a: 1\nb: \x01\nc: 1\n", "f:2: invalid YAML: control characters"},
		"conflict":             {"a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> x\n", "f:2: a merge-conflict marker"},
		"half-mended conflict": {"a: 1\r\n=======\r\n", "f:2: a merge-conflict marker"},
		"duplicates":           {"a:\n  b: 1\n  \"b\": 2\na: 3\n", "f:3: duplicate key \"b\", first set on line 2\nf:4: duplicate key \"a\""},
		"duplicate for Helm":   {"yes: 1\non: 2\n", `f:2: duplicate key "true"`},
		"template":             {"a: 1\nb: {{ .Vars.x }}\n", "f:2: a key must be text"},
		"alias of itself":      {"a: &a [*a]\n", "f:1: an alias refers to a value that contains it"},
		"alias bomb":           {aliasBomb(), "f:6: the file is too large with its aliases expanded"},
		"repeated long text":   {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 20) + "]", "f:2: the file is too large"},
		"nesting":              {"a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "f:1: values are nested"},
		"size":                 {strings.Repeat("#", maxBytes+1), "f: the file is larger than 4 MiB"},
		"items":                {"[" + strings.Repeat("1,", 600_000) + "]", "f: the file has more than"},
	} {
		if _, err := Parse(failure.Values, "f", []byte(row.text)); err == nil || !strings.HasPrefix(err.Error(), row.want) {
			t.Errorf("%s: got %v, want %s", name, err, row.want)
		}
	}
}

func TestANoBreakSpaceIsNamed(t *testing.T) {
	for _, text := range []string{"version:\u00a01\ncount: 1\n", "vars:\n  a:\u00a01\n"} {
		if _, err := decode(text); !strings.Contains(failure.Describe("", err), "no-break space") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestLine(t *testing.T) {
	file, err := Parse(failure.Values, "f", []byte("base: &b\n  x: 1\na:\n  <<: *b\n  list:\n    - one\n    - k: v\non: 1\n---\nbase:\n  z: 2\n"))
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]int{"a.x": 2, "a.list.1.k": 7, "a.absent": 3, "true": 8, "base.x": 2, "base.z": 11, "absent": 0} {
		if got := file.Line(strings.Split(path, ".")...); got != want {
			t.Errorf("%s: line %d, want %d", path, got, want)
		}
	}
}

type sample struct {
	Version string         `yaml:"version"`
	Wait    *bool          `yaml:"wait"`
	Timeout time.Duration  `yaml:"timeout"`
	Count   int            `yaml:"count"`
	Items   []string       `yaml:"items"`
	Vars    map[string]any `yaml:"vars"`
}

func decode(text string) (sample, error) {
	var s sample
	file, err := Parse(failure.Config, "f", []byte(text))
	if err == nil {
		err = file.Decode(&s)
	}
	return s, err
}

func TestDecodeReadsTextAsTyped(t *testing.T) {
	got, err := decode("---\n# none\n---\nversion: 1.10\nwait: no\ntimeout: 90s\nitems: [007, yes]\n" +
		"vars: {v: 1.10, n: 1000000, f: 0.5, b: off, d: 2024-01-02, <<: {n: 1, z: ~}}\n")
	want := sample{
		Version: "1.10", Wait: new(false), Timeout: 90 * time.Second, Items: []string{"007", "yes"},
		Vars: map[string]any{"v": "1.10", "n": int64(1000000), "f": 0.5, "b": false, "d": "2024-01-02", "z": nil},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestDecodeReportsEveryError(t *testing.T) {
	got, err := decode("versi0n: 1\nwait: maybe\ntimeout: 5\ncount: -1\nitems: one\nvars: {a: 1}\n---\nmore: 1\n")
	var lines []int
	for _, e := range failure.All(err) {
		lines = append(lines, e.Line)
	}
	if diff := cmp.Diff([]int{1, 2, 3, 4, 5, 8}, lines); diff != "" || len(got.Vars) != 1 || failure.All(err)[0].Hint != "did you mean version?" {
		t.Error(err, diff)
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"vars: &a {b: [1, .inf, ~]}\n<<: [*a]\n", "\xff\xfea\x00:\x00", "items: [a\n\t", "? [a]\n: !!int x\n--- &n\n--- *n", "wait: |\n  y\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := decode(text)
		for _, e := range failure.All(err) {
			if e.File != "f" || e.Line < 0 {
				t.Errorf("an error without a position: %v", e)
			}
		}
	})
}
