package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"kedge/internal/testbed/gittest"
	"kedge/internal/testbed/tools"
)

// helmfile runs in the work tree, and is told which release changed when only one did.
type helmfile struct {
	*arena
}

func newHelmfile(a *arena) contender {
	a.writeHelmfile(a.releases)
	return helmfile{a}
}

func (w *workshop) writeHelmfile(releases []string) {
	var file strings.Builder
	file.WriteString("helmDefaults: {createNamespace: false}\nreleases:\n")
	for _, release := range releases {
		fmt.Fprintf(&file, "- {name: %s, namespace: %s, chart: ./app, values: [%s]}\n", release, namespace, valuesPath(release))
	}
	w.repo.Write(gittest.Files{"helmfile.yaml": file.String()})
}

func (w *workshop) helmfile(verb string) *exec.Cmd {
	cmd := w.command(tools.Must(w, "helmfile"), verb, "--helm-binary", tools.Must(w, "helm"), "--skip-deps", fmt.Sprint("--concurrency=", workers))
	cmd.Env = append(cmd.Env, "HELMFILE_UPGRADE_NOTICE_DISABLED=1")
	return cmd
}

func (h helmfile) deploy(releases []string, _ string) {
	cmd := h.helmfile("sync")
	if len(releases) == 1 {
		cmd.Args = append(cmd.Args, "--selector", "name="+releases[0])
	}
	process := h.Spawn(cmd)
	go h.memory.follow(process)
	defer context.AfterFunc(h.Context, process.Kill)()
	if process.Wait() != 0 {
		h.Fatalf("helmfile failed:\n%s", process.Log())
	}
}
