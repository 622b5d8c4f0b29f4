package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"kedge/internal/testbed/tools"
)

func measureRender(w *workshop) {
	releases := numbered("app", w.options.releases)
	w.createChart()
	w.writeReleases(releases, localChart)
	w.writeHelmfile(releases)
	w.repo.Commit("Add releases", valuesFiles(releases, firstTag))
	w.table("%d releases, offline", len(releases))
	rival := w.time(0, w.helmfile("template"))
	w.row("`helmfile template`", "%s", rival)
	for _, line := range []string{"render prod", "check"} {
		w.row("`"+line+"`", "%s", w.timeKedge(0, line).against(rival))
	}
}

// measureCharts renders each chart with its default values, once and as many releases.
func measureCharts(w *workshop) {
	if len(w.options.charts) == 0 {
		w.Fatalf("name a chart's folder with -chart")
	}
	const many = 20
	releases, helm := numbered("app", many), tools.Must(w, "helm")
	for _, source := range w.options.charts {
		name := filepath.Base(source)
		dir := "charts/" + name
		w.Check(os.CopyFS(filepath.Join(w.repo.Dir, dir), os.DirFS(source)))
		w.writeReleases(releases, fmt.Sprintf("{path: %q}", "/"+dir))
		w.repo.Git("add", "--force", ".") // a chart's .gitignore may name its dependencies
		w.repo.Commit("Add "+name, nil)
		template := func(releases []string) timing {
			var commands []*exec.Cmd
			for _, release := range releases {
				commands = append(commands, w.command(helm, "template", release, dir, "--namespace", namespace, "--include-crds"))
			}
			return w.time(0, commands...)
		}
		w.table("%s", name)
		rival := w.typical(func(int) timing { return template(releases[:1]) })
		w.row("`helm template`", "%s", rival)
		w.row("`render` of one release", "%s", w.timeKedge(0, "render prod/app0").against(rival))
		rival = template(releases)
		w.row(fmt.Sprintf("`helm template`, %d times in turn", many), "%s", rival)
		w.row(fmt.Sprintf("`render` of %d releases", many), "%s", w.timeKedge(0, "render prod").against(rival))
	}
}
