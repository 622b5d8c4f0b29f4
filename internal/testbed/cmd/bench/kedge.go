package main

import (
	"syscall"

	"kedge/internal/testbed"
	"kedge/internal/testbed/gittest"
)

// kedge is the agent with its default settings, told of each push as by a webhook.
type kedge struct {
	*arena
	process *testbed.Process
}

func newKedge(a *arena) contender {
	a.writeReleases(a.releases, localChart)
	return &kedge{arena: a}
}

const localChart = "{path: /app}"

func (w *workshop) writeReleases(releases []string, chart string) {
	files := gittest.Files{"environments/prod/environment.yaml": "namespace: " + namespace + "\n"}
	for _, release := range releases {
		files["environments/prod/"+release+"/release.yaml"] = "chart: " + chart + "\n"
	}
	w.repo.Write(files)
}

func (k *kedge) deploy([]string, string) {
	if k.process == nil {
		k.start()
	} else {
		k.process.Signal(syscall.SIGHUP)
	}
}

func (k *kedge) start() {
	k.process = k.Spawn(k.kedge("run", "prod", "--repo", k.repo.URL))
	go k.memory.follow(k.process)
}

func (k *kedge) kill() { k.process.Kill() }
