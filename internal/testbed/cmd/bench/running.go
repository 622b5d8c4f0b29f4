package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kedge/internal/testbed/gittest"
)

// measureRunning goes on from measure, with all releases deployed.
func (k *kedge) measureRunning() {
	k.table("%d deployed releases", len(k.releases))
	k.measureRest()
	for _, line := range []string{"status prod", "history prod/app0", "drift prod", "diff prod", "sync prod"} {
		k.commandRow(0, line)
	}
	k.row("`ui`, from its start to the first full answer", "%.3f s", k.timeUI().Seconds())
	k.stop()
	k.row("`sync prod` with no agent", "%s", k.time(0, k.kedge("sync", "prod")))
	if k.options.foreign > 0 {
		k.measureForeign()
	}
	if k.options.stuck > 0 {
		k.measureStuck()
	}
}

// stop lets the agent give up its lease.
func (k *kedge) stop() {
	k.process.Signal(syscall.SIGTERM)
	k.process.Wait()
	k.process = nil
}

func (k *kedge) measureRest() {
	sent, used := len(k.requests()), cpuTime(k.process)
	select {
	case <-time.After(k.options.rest):
	case <-k.Context.Done():
	}
	used = cpuTime(k.process) - used
	others := 0
	for _, request := range k.requests()[sent:] {
		if request.Verb != "watch" {
			others++
		}
	}
	k.row(fmt.Sprint("at rest for ", k.options.rest), "%d requests but watches and the lease, %.2f%% of a core", others, 100*float64(used)/float64(k.options.rest))
}

func (k *kedge) timeUI() time.Duration {
	began, address := time.Now(), regexp.MustCompile(`http://127\S+/`)
	ui := k.Spawn(k.kedge("ui"))
	defer ui.Kill()
	k.Check(ui.Await(k.Context, func() bool {
		response, err := http.Get(address.FindString(ui.Log()) + "api/overview")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		var overview struct {
			Problems []string
			Rows     []struct{}
		}
		return json.NewDecoder(response.Body).Decode(&overview) == nil && len(overview.Problems) == 0 && len(overview.Rows) == len(k.releases)
	}))
	return time.Since(began)
}

// measureForeign compares agents of the same age, and leaves out render workers, which come and go.
func (k *kedge) measureForeign() {
	started := func() int64 {
		k.phase(k.releases[:1], thirdTag, func() {
			k.edit(k.releases[0])
			k.start()
		})
		return ownSize(fmt.Sprint(k.process.PID())) / 1024
	}
	before := started()
	k.addForeign()
	after := ownSize(fmt.Sprint(k.process.PID())) / 1024
	k.stop()
	k.row(fmt.Sprintf("the agent's process and %d foreign Secrets and ConfigMaps", k.options.foreign),
		"%d MiB before, %d MiB after, %d MiB when started among them", before, after, started())
}

func (k *kedge) addForeign() {
	data := map[string]string{"text": strings.Repeat("x", 1000)}
	var group errgroup.Group
	group.SetLimit(workers)
	for i, name := range numbered("foreign", k.options.foreign) {
		group.Go(func() (err error) {
			meta := metav1.ObjectMeta{Name: name}
			if i%2 == 0 {
				_, err = k.admin.CoreV1().Secrets(namespace).Create(k.Context, &corev1.Secret{ObjectMeta: meta, StringData: data}, metav1.CreateOptions{})
			} else {
				_, err = k.admin.CoreV1().ConfigMaps(namespace).Create(k.Context, &corev1.ConfigMap{ObjectMeta: meta, Data: data}, metav1.CreateOptions{})
			}
			return err
		})
	}
	k.Check(group.Wait())
}

func (k *kedge) measureStuck() {
	const neverStarts = "hang"
	stuck, files := numbered("stuck", k.options.stuck), gittest.Files{}
	k.writeReleases(stuck, localChart)
	for _, release := range stuck {
		files[valuesPath(release)] = strings.Replace(values(release, neverStarts), "replicaCount: 0", "replicaCount: 1", 1)
	}
	k.repo.Push("Add releases that never become ready", files)
	k.phase(stuck, neverStarts, func() { k.deploy(stuck, neverStarts) })
	k.row(fmt.Sprintf("one change beside %d releases that never become ready", len(stuck)), "%.3f s", k.oneChange(k, "v4").Seconds())
}
