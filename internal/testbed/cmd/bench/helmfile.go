package main

import (
	"context"
	"fmt"
	"strings"

	"kedge/internal/testbed/gittest"
	"kedge/internal/testbed/tools"
)

// helmfile runs in the work tree, and is told which release changed when only one did.
type helmfile struct {
	*arena
	program, helmProgram string
}

func newHelmfile(a *arena) contender {
	var file strings.Builder
	file.WriteString("helmDefaults: {createNamespace: false}\nreleases:\n")
	for _, release := range a.releases {
		fmt.Fprintf(&file, "- {name: %s, namespace: %s, chart: ./app, values: [%s]}\n", release, namespace, valuesPath(release))
	}
	a.repo.Write(gittest.Files{"helmfile.yaml": file.String()})
	return &helmfile{a, tools.Must(a, "helmfile"), tools.Must(a, "helm")}
}

func (h *helmfile) deploy(releases []string, _ string) {
	cmd := h.user.Command(h.program, "sync", "--helm-binary", h.helmProgram, "--skip-deps", fmt.Sprint("--concurrency=", workers))
	if len(releases) == 1 {
		cmd.Args = append(cmd.Args, "--selector", "name="+releases[0])
	}
	cmd.Dir, cmd.Env = h.repo.Dir, append(cmd.Env, "HELMFILE_UPGRADE_NOTICE_DISABLED=1")
	process := h.Spawn(cmd)
	go h.memory.follow(process)
	defer context.AfterFunc(h.Context, process.Kill)()
	if process.Wait() != 0 {
		h.Fatalf("helmfile failed:\n%s", process.Log())
	}
}
