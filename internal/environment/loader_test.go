package environment

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"kedge/internal/testbed/gittest"
)

func describe(env *Environment, err error) string {
	if err != nil {
		return err.Error()
	}
	var text string
	for _, r := range env.Releases {
		text += fmt.Sprintln(r.Folder, r.Name, r.Namespace, r.Err, r.Layers, r.Patches, r.Settings, r.Fingerprint)
	}
	return text
}

func TestALoaderThatRemembersAgreesWithAFreshOne(t *testing.T) {
	r := gittest.New(t)
	symlink(t, r, web+"version.yaml", "../../../shared.yaml")
	symlink(t, r, prod+"linked", "../../elsewhere")
	r.Commit("links", nil)
	releases := []string{
		source, source + "name: db", source + "dependsOn: [db]", source + "values: [/shared.yaml]", source + "values: [../db/extra.yaml]",
		source + "patches: [{path: /shared.yaml}]", "broken: [",
	}
	plain := []string{"a: 1", "a: 2", `a: {{ readFile "extra.yaml" }}`}
	choices := []struct {
		name  string
		texts []string
	}{
		{web + "release.yaml", releases}, {prod + "db/release.yaml", releases}, {"elsewhere/release.yaml", releases},
		{prod + "environment.yaml", []string{"namespace: a", "timeout: 1m", "vars: {a: 1}"}},
		{"charts/app/Chart.yaml", plain}, {"shared.yaml", plain}, {"base/web/values.yaml", plain}, {"base/db/values.yml", plain},
		{web + "values.yaml", plain}, {prod + "db/extra.yaml", plain}, {prod + "db/values.yaml.gotmpl", plain}, {"elsewhere/values.yaml", plain},
	}
	random := rand.New(rand.NewPCG(1, 2))
	base, loader, state := fetch(t, open(t, r.Dir, false)), NewLoader(), files{}
	for step := range 2000 {
		choice := choices[random.IntN(len(choices))]
		if state[choice.name] = choice.texts[random.IntN(len(choice.texts))]; random.IntN(4) == 0 {
			delete(state, choice.name)
		}
		repo := with(base, state)
		if got, want := describe(loader.Load(repo, "prod", "")), describe(NewLoader().Load(repo, "prod", "")); got != want {
			t.Fatalf("step %d, after a change to %s:\n%s\nwant:\n%s", step, choice.name, got, want)
		}
	}
}

// BenchmarkOneChange loads, in turn, two commits that differ in one release.
func BenchmarkOneChange(b *testing.B) {
	for _, count := range []int{200, 5000} {
		for _, base := range []bool{false, true} {
			b.Run(fmt.Sprintf("releases=%d/base=%t", count, base), func(b *testing.B) {
				all := files{"charts/app/Chart.yaml": "", web + "release.yaml": source}
				for i := range count {
					all[fmt.Sprintf("%sr%d/release.yaml", prod, i)] = source
					all[fmt.Sprintf("%sr%d/values.yaml", prod, i)] = "a: 1"
					if base {
						all[fmt.Sprintf("base/r%d/values.yaml", i)] = "a: 1"
					}
				}
				r := gittest.New(b)
				r.Commit("all", all)
				s, loader := open(b, r.Dir, false), NewLoader()
				first := fetch(b, s)
				r.Commit("one", files{web + "values.yaml": "a: 2"})
				commits := []Repository{fetch(b, s), first}
				load(b, loader, first, "")
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					load(b, loader, commits[i%2], "")
				}
			})
		}
	}
}
