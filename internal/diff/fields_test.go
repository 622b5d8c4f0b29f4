package diff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"kedge/internal/manifest"
	"kedge/internal/mask"
)

func object(t *testing.T, kind, fields string) *unstructured.Unstructured {
	t.Helper()
	objects, err := manifest.Parse(fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: web}, %s}", kind, fields))
	if err != nil {
		t.Fatal(err)
	}
	return objects[0].Unstructured()
}

func TestFieldsAsPrinted(t *testing.T) {
	masker := mask.New()
	masker.Set("test", []string{"old-password", "new-password"})
	for name, c := range map[string]struct{ kind, before, after, want string }{
		"null is absent":      {"Pod", "a: null", "b: null", ""},
		"a type changes":      {"Pod", "a: 1", `a: "1"`, "- a: 1|+ a: \"1\""},
		"false and empty":     {"Pod", `a: false, b: ""`, "c: {}", `- a: false|- b: ""|+ c: {}`},
		"a key with dots":     {"Pod", "a: {x.y/z: one}", "a: {x.y/z: two}", `- a["x.y/z"]: one|+ a["x.y/z"]: two`},
		"an item is inserted": {"Pod", "a: [{name: b, v: 1}]", "a: [{name: a}, {name: b, v: 2}]", "+ a[name=a]:|+   name: a|- a[name=b].v: 1|+ a[name=b].v: 2"},
		"items swap":          {"Pod", "a: [{name: a}, {name: b}]", "a: [{name: b}, {name: a}]", "  a[*].name:|-   - a|    - b|+   - a"},
		"a name twice":        {"Pod", "a: [{name: a, v: 1}, {name: a}]", "a: [{name: a, v: 2}, {name: a}]", "- a[0].v: 1|+ a[0].v: 2"},
		"a list of words":     {"Pod", "a: [b, c]", "a: [b, d, c]", "  a:|    - b|+   - d|    - c"},
		"a long text":         {"Pod", `a: "1\n2\n3\n4\n5\n6\n"`, `a: "1\n2\n3\n4\n5\nsix\n"`, "  a:|    …|    4|    5|-   6|+   six"},
		"control characters":  {"Pod", "a: b", `a: "\e[2Jb\u202e"`, `- a: b|+ a: \x1b[2Jb\u202e`},
		"Secret data":         {"Secret", "data: {a: b25l, b: c2FtZQ==}", "data: {a: dHdv, b: c2FtZQ==}, stringData: {c: d}", "- data.a: ***|+ data.a: *** (changed)|+ stringData:|+   c: '***'"},
		"a secret in a word":  {"Pod", "a: db://old-password@host", "a: db://new-password@host", "- a: db://***@host|+ a: db://***@host (changed)"},
		"a secret in a text":  {"Pod", `a: "b\nold-password\n"`, `a: "b\nnew-password\n"`, "- a: (a text with a secret)|+ a: (the secret in it changed)"},
		"a secret as a key":   {"Pod", "a: {old-password: 1}", "a: {old-password: 2}", "- a.***: ***|+ a.***: *** (changed)"},
	} {
		changed, _ := compareObject(object(t, c.kind, c.before), object(t, c.kind, c.after), masker)
		var lines []string
		for _, line := range changed.Lines() {
			lines = append(lines, string(line.Sign)+" "+line.Text)
		}
		if difference := cmp.Diff(c.want, strings.Join(lines, "|")); difference != "" {
			t.Errorf("%s: %s", name, difference)
		}
	}
}

func TestNoiseLeavesWhatIsAroundIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringMatching(`[a-zA-Z0-9]{1,20}`)
		words := rapid.SliceOfNDistinct(word, 2, 2, rapid.ID).Draw(t, "words")
		frame := rapid.SampledFrom([]string{"%s", "job-%s", "a: 1\nkey: \"%s\" # b\nc: 2\n", "db://user:%s@host/name", "key=%s,other=1"}).Draw(t, "frame")
		if got := steadyText(fmt.Sprintf(frame, words[0]), fmt.Sprintf(frame, words[1])); got != fmt.Sprintf(frame, random) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestATickOfTheClockIsNoChange(t *testing.T) {
	for _, times := range [][4]string{{"1", "2", "2", "2"}, {"1", "1", "2", "2"}, {"1", "1", "1", "2"}, {"1", "2", "2", "3"}, {"1", "2", "3", "4"}} {
		after := steady(times[1], times[3], steady(times[0], times[2], nil))
		if before := steady(times[0], times[2], after); before != after {
			t.Errorf("at the times %v, %v changes to %v", times, before, after)
		}
	}
}

func TestMarkdownFitsACommentAndStaysText(t *testing.T) {
	var releases []*Release
	for i := range 2000 {
		releases = append(releases, &Release{Environment: "prod", Release: fmt.Sprint("app", i), Action: Changed, Objects: []Object{
			{Kind: "ConfigMap", Name: "<img>@all", Action: Removed},
			{Kind: "ConfigMap", Name: "b", Action: Changed, Fields: []Field{{Path: "a", Action: Added, After: "```\n" + strings.Repeat("é", 9000)}}},
		}})
	}
	text := newReport("", releases).Markdown()
	for _, want := range []string{"2000 changed", `\<img\>@&#8288;all will be deleted`, "more risks", "````diff\n", "more releases"} {
		if !strings.Contains(text, want) {
			t.Errorf("the comment lacks %q", want)
		}
	}
	if len(text) > 65_536 || strings.Count(text, "\n````")%2 != 0 {
		t.Errorf("the comment has %d bytes and %d fences", len(text), strings.Count(text, "\n````"))
	}
}
