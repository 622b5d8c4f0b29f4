package environment

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kedge/internal/testbed/gittest"
)

func encrypted(data string) string {
	return "a: ENC[AES256_GCM,data:" + data + ",iv:x,tag:x,type:str]\n"
}

func TestAPinCoversSharedFilesButNoSopsFile(t *testing.T) {
	r := gittest.New(t)
	symlink(t, r, web+"version.yaml", "../../../linked.yaml")
	pin := r.Commit("old", files{
		"charts/app/Chart.yaml": "old", "charts/app/gone.yaml": "old", "charts/app/files/key.yaml": encrypted("old"), "charts/other/Chart.yaml": "old",
		"linked.yaml": "old", "revoked.yaml": encrypted("old"), web + "values.yaml": "old", web + "release.yaml": source,
	})
	r.Commit("new", files{
		"charts/app/Chart.yaml": "new", "charts/app/gone.yaml": gittest.Deleted, "charts/app/templates/a.yaml": "new", "charts/other/Chart.yaml": "new",
		"linked.yaml": "new", "revoked.yaml": gittest.Deleted, "base/web/values.yaml": "new", "added/key.yaml": encrypted("new"),
		web + "values.yaml": "new", web + "release.yaml": source + "pin: " + pin[:10],
	})
	s, loader := open(t, r.Dir, false), NewLoader()
	env, before := load(t, loader, fetch(t, s), "")
	if got := paths(before.Layers); before.Err != nil || got != "values.yaml version.yaml" {
		t.Fatalf("layers %s: %v", got, before.Err)
	}
	held := []string{"base/web/values.yaml", "charts/app/Chart.yaml", "charts/app/gone.yaml", "charts/app/templates/a.yaml", "linked.yaml"}
	if diff := cmp.Diff(held, env.HeldBack(before)); diff != "" {
		t.Error(diff)
	}
	recorder := Record(before.Files)
	if entries, err := recorder.ReadDir("charts/app"); err != nil || len(entries) != 3 {
		t.Errorf("the chart lists as %v, %v", entries, err)
	}

	r.Commit("held back", files{"charts/app/Chart.yaml": "newer"})
	if _, after := load(t, loader, fetch(t, s), ""); !recorder.Footprint().Unchanged(after.Files) {
		t.Error("a change that the pin holds back shows in the chart's id")
	}
	r.Commit("rotate", files{"charts/app/files/key.yaml": encrypted("new")})
	_, after := load(t, loader, fetch(t, s), "")
	if recorder.Footprint().Unchanged(after.Files) {
		t.Error("a rotated secret doesn't show in its folder's id")
	}
	for name, want := range map[string]string{
		"charts/app/Chart.yaml": "old", "charts/app/gone.yaml": "old", web + "version.yaml": "old", web + "values.yaml": "new",
		"charts/app/files/key.yaml": encrypted("new"), "added/key.yaml": encrypted("new"), "revoked.yaml": "", "charts/app/templates/a.yaml": "",
	} {
		if got, err := after.Files.ReadFile(name); string(got) != want {
			t.Errorf("%s: got %q (%v), want %q", name, got, err, want)
		}
	}
}

func TestAPinMustStayAnAncestor(t *testing.T) {
	r := gittest.New(t)
	root := r.Commit("root", files{"charts/app/Chart.yaml": ""})
	pinned := files{web + "release.yaml": source + "pin: " + r.Commit("pinned", files{"a": ""})}
	r.Commit("pin", pinned)
	s, loader := open(t, r.Dir, false), NewLoader()
	if _, release := load(t, loader, fetch(t, s), ""); release.Err != nil {
		t.Fatal(release.Err)
	}
	r.Git("reset", "--hard", root)
	r.Commit("rewritten", pinned)
	if _, release := load(t, loader, fetch(t, s), ""); release.Err == nil || !strings.Contains(release.Err.Error(), "not an ancestor") {
		t.Errorf("after a force-push: %v", release.Err)
	}
}
