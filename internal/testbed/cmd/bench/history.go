package main

import (
	"bytes"
	"fmt"

	"kedge/internal/testbed/gittest"
)

// measureHistory times the commands that read or extend a long history, in a work tree.
func measureHistory(w *workshop) {
	releases := numbered("app", w.options.releases)
	w.generateHistory(releases)
	w.table("3 environments of %d releases, %d commits", len(releases), w.options.commits)
	w.commandRow(0, "status --matrix")
	versions := gittest.Files{}
	for _, release := range releases {
		versions[versionPath("staging", release)] = version(w.options.commits)
	}
	w.repo.Commit("Update staging", versions)
	w.row("`promote staging prod RELEASE`", "%s", w.typical(func(i int) timing {
		return w.time(0, w.kedge("promote", "staging", "prod", releases[i]))
	}))
	w.commandRow(1, "diff prod --base HEAD~1")
	// These releases last changed thousands of commits ago.
	w.row("`rollback prod/RELEASE`", "%s", w.typical(func(i int) timing {
		return w.time(0, w.kedge("rollback", "prod/"+releases[len(releases)-1-i]))
	}))
	w.row("`promote staging prod`, which moves all", "%s", w.time(0, w.kedge("promote", "staging", "prod")))
}

func versionPath(environment, release string) string {
	return "environments/" + environment + "/" + release + "/version.yaml"
}

func version(build int) string { return fmt.Sprintf("image:\n  tag: build-%d\n", build) }

// generateHistory has each commit change one version.yaml, going round all releases of all environments.
func (w *workshop) generateHistory(releases []string) {
	w.createChart()
	files := gittest.Files{}
	var versions []string
	for _, env := range []struct{ name, config string }{
		{"dev", "namespace: dev\n"}, {"prod", "promoteFrom: staging\n"}, {"staging", "promoteFrom: dev\n"},
	} {
		dir := "environments/" + env.name + "/"
		files[dir+"environment.yaml"] = env.config
		for _, release := range releases {
			files["base/"+release+"/values.yaml"] = "fullnameOverride: " + release + "\n"
			files[dir+release+"/release.yaml"] = "chart: " + localChart + "\n"
			files[dir+release+"/values.yaml"] = fmt.Sprintf("podLabels:\n  site: %s.%s\n", release, env.name)
			files[versionPath(env.name, release)] = version(0)
			versions = append(versions, versionPath(env.name, release))
		}
	}
	parent := "from " + w.repo.Commit("Add releases", files) + "\n"
	var stream bytes.Buffer
	data := func(text string) string { return fmt.Sprintf("data %d\n%s\n", len(text), text) }
	for i := 1; i < w.options.commits; i++ {
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter Test <test@example.com> now\n%s%sM 100644 inline %s\n%s",
			data(fmt.Sprint("Deploy build ", i)), parent, versions[i%len(versions)], data(version(i)))
		parent = ""
	}
	cmd := w.command("git", "fast-import", "--quiet", "--date-format=now")
	cmd.Stdin = &stream
	w.Output(cmd)
	w.repo.Git("reset", "--quiet", "--hard")
	w.repo.Git("repack", "-adq")
}
