package main

import (
	"syscall"

	"kedge/internal/testbed"
	"kedge/internal/testbed/gittest"
)

// kedge is the agent with its default settings, told of each push as by a webhook.
type kedge struct {
	*arena
	binary  string
	process *testbed.Process
}

func newKedge(a *arena, binary string) contender {
	files := gittest.Files{"environments/prod/environment.yaml": "namespace: " + namespace + "\n"}
	for _, release := range a.releases {
		files["environments/prod/"+release+"/release.yaml"] = "chart:\n  path: /app\n"
	}
	a.repo.Write(files)
	return &kedge{arena: a, binary: binary}
}

func (k *kedge) deploy([]string, string) {
	if k.process == nil {
		k.start()
	} else {
		k.process.Signal(syscall.SIGHUP)
	}
}

func (k *kedge) start() {
	k.process = k.Spawn(k.user.Command(k.binary, "run", "prod", "--repo", k.repo.URL))
	go k.memory.follow(k.process)
}

func (k *kedge) kill() { k.process.Kill() }
