package chart

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func TestIndexLayouts(t *testing.T) {
	const helms = `apiVersion: v1
entries:
  other: []
  web:
  - annotations:
      changes: |
        - version: 9.0.0
        urls:
      version: 9.0.0
    dependencies:
    - name: db
      version: 9.0.0
    description: "folded,
      version: 9.0.0"
    digest: abc
    urls:
    - web.tgz
    version: 1.10
  - urls: [old.tgz]
    version: 1.1
generated: "2026-01-01T00:00:00Z"
`
	for name, text := range map[string]string{
		"Helm's":         helms,
		"from Windows":   "\ufeff" + strings.ReplaceAll(helms, "\n", "\r\n"),
		"indented lists": "---\nentries:\n    \"web\":\n        # a comment\n        -\n            version: '1.10'\n            urls:\n                - web.tgz\n            digest: abc\n",
		"flow entries":   "entries:\n  web:\n  - {version: 1.1, urls: [old.tgz]}\n  - {version: 1.10,\n    name: web, urls: [web.tgz], digest: abc}\n",
		"flow lists":     "entries:\n  web: [\n    {version: 1.10, urls: [web.tgz], digest: abc}]\n",
		"flow map":       "entries: {\n  web: [{version: 1.10, urls: [web.tgz], digest: abc}]}\n",
		"JSON":           ` {"entries": {"web": [{"version": "1.10", "urls": ["web.tgz"], "digest": "abc"}]}}`,
		"a broken entry": "entries:\n  web:\n  - version: [1]\n  - version: 1.10\n    urls: [web.tgz]\n    digest: abc\n",
	} {
		t.Run(name, func(t *testing.T) {
			x := &index{charts: must(scanIndex(strings.NewReader(text)))}
			equal(t, fmt.Sprint(must(x.find("web", "1.10"))), "{1.10 abc [web.tgz]}")
			_, err := x.find("web", "9.0.0")
			equal(t, err != nil, true)
		})
	}
}

func FuzzIndex(f *testing.F) {
	f.Add("entries:\n  web:\n  - version: 1.0.0\n    urls:\n    - a\n  db: []\n")
	f.Fuzz(func(t *testing.T, text string) {
		charts, err := scanIndex(strings.NewReader(text))
		if err != nil {
			return
		}
		if entry, err := (&index{charts: charts}).find("web", "1.0.0"); err == nil && len(entry.URLs) == 0 {
			t.Error("an entry without a URL was found")
		}
	})
}

func BenchmarkLargeIndex(b *testing.B) {
	text := []byte("apiVersion: v1\nentries:\n")
	for chart := 0; len(text) < 20<<20; chart++ {
		text = fmt.Appendf(text, "  chart-%d:\n", chart)
		for version := range 200 {
			text = fmt.Appendf(text, "  - apiVersion: v2\n    description: %s\n    digest: %064d\n    keywords:\n%s    urls:\n    - https://charts.example.com/chart-%d-1.%d.0.tgz\n    version: 1.%[5]d.0\n",
				strings.Repeat("word ", 100), version, strings.Repeat("    - keyword\n", 20), chart, version)
		}
	}
	b.ReportAllocs()
	for b.Loop() {
		x := &index{charts: must(scanIndex(bytes.NewReader(text)))}
		must(x.find("chart-7", "1.7.0"))
	}
}
