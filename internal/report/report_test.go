package report_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kedge/internal/drift"
	"kedge/internal/manifest"
	"kedge/internal/report"
	"kedge/internal/suspension"
)

func sample() *report.Report {
	noon := time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)
	web := manifest.ID{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}
	r := report.New(
		[]drift.Finding{
			{Environment: "prod", Release: "web", Object: web, Field: "spec.replicas", Change: drift.Changed, Stored: "2", Live: "5", Writer: "keda", Written: noon, Action: drift.Conflict},
			{Environment: "prod", Release: "web", Object: web, Field: "note", Change: drift.Added, Live: "a|`b`\n\x1b[2J", Writer: "<b>@all", Written: noon, Action: drift.Left},
		},
		[]drift.Finding{{Environment: "prod", Release: "web", Object: web, Change: drift.Deleted, Seen: noon, Action: drift.Reverted}}, 3,
		suspension.List{{Release: "db", By: "ada", Reason: "a *restore*", Since: noon}},
	)
	r.ID, r.Environment, r.Time = "shop-prod", "prod", noon
	return r
}

func printed(t *testing.T, format string) string {
	t.Helper()
	var text strings.Builder
	if err := report.Write(&text, format, sample()); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestEachFormatHasEverythingAndKeepsTextAsText(t *testing.T) {
	for format, parts := range map[string][]string{
		report.Table: {
			"1 in conflict, 1 open, 3 repaired, 1 suspended", "Repaired (1 of 3)", "a|`b` [2J",
			"prod/web  Deployment shop/web  spec.replicas  changed  2       5     keda    2030-01-07T12:00:00Z  conflict",
			"unknown  seen 2030-01-07T12:00:00Z  reverted", "prod/db: suspended by ada: a *restore*",
		},
		report.Markdown: {
			"# Drift report for prod", "## Conflicts", "| `spec.replicas` | changed | `2` | `5` | keda |",
			"| ``a\\|`b` [2J`` | \\<b\\>@&#8288;all |", `| a \*restore\* |`,
		},
	} {
		text := printed(t, format)
		for _, part := range parts {
			if !strings.Contains(text, part) {
				t.Errorf("%q is missing from:\n%s", part, text)
			}
		}
	}
}

func TestSavedJSONReadsBack(t *testing.T) {
	dir := t.TempDir()
	if err := report.Save(dir, sample()); err != nil {
		t.Fatal(err)
	}
	base := filepath.Join(dir, "shop-prod-20300107T120000Z")
	if names, _ := filepath.Glob(filepath.Join(dir, "*")); !cmp.Equal(names, []string{base + ".json", base + ".md"}) {
		t.Fatalf("saved %v", names)
	}
	data, _ := os.ReadFile(base + ".json")
	var got *report.Report
	if err := json.Unmarshal(data, &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(sample(), got); diff != "" {
		t.Error(diff)
	}
}

func TestNoFindings(t *testing.T) {
	for format, want := range map[string]string{report.Table: "No drift.\n", report.JSON: "[]\n"} {
		var text strings.Builder
		if err := report.WriteFindings(&text, format, nil); err != nil || text.String() != want {
			t.Errorf("%s: got %q, %v", format, text.String(), err)
		}
	}
}
