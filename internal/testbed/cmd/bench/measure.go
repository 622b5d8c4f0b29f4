package main

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"kedge/internal/testbed"
)

const (
	firstTag, secondTag, thirdTag = "v1", "v2", "v3"

	phaseTimeout = time.Hour
	// quiet is how long a contender must send nothing before a phase's requests are counted.
	quiet = 2 * time.Second
)

// contender is one way to get the repository into the cluster.
type contender interface {
	// deploy is called after a push that gave the releases the tag. It need not wait.
	deploy(releases []string, tag string)
}

// guard is a contender that stays running and undoes drift.
type guard interface {
	start()
	kill()
}

// result holds zero where a measure doesn't apply.
type result struct {
	name                                        string
	install, upgrade, oneChange, drift, restart time.Duration
	installRequests, upgradeRequests            int
	restartWrites                               int
	peakMemory                                  int // KiB
}

func (a *arena) measure(name string, c contender) result {
	r, edited := result{name: name}, a.sampled()
	r.install, r.installRequests = a.roll(c, a.releases, firstTag)
	r.upgrade, r.upgradeRequests = a.roll(c, a.releases, secondTag)
	r.oneChange = a.oneChange(c, thirdTag)
	if g, ok := c.(guard); ok {
		r.drift = median(edited, func(release []string) time.Duration {
			took, _ := a.phase(release, thirdTag, func() { a.edit(release[0]) })
			return took
		})
		r.restart, r.restartWrites = a.restart(g, edited)
	}
	r.peakMemory = int(a.memory.peak.Load())
	return r
}

// sampled are the releases that single changes and drifts go to.
func (a *arena) sampled() []string { return a.releases[:a.options.samples] }

func (a *arena) roll(c contender, releases []string, tag string) (took time.Duration, requests int) {
	a.push(releases, tag)
	took, sent := a.phase(releases, tag, func() { c.deploy(releases, tag) })
	return took, len(sent)
}

func (a *arena) oneChange(c contender, tag string) time.Duration {
	return median(a.sampled(), func(release []string) time.Duration {
		took, _ := a.roll(c, release, tag)
		return took
	})
}

// restart times a new process until it has undone edits made while none ran.
// It counts the writes to releases beyond those repairs.
func (a *arena) restart(g guard, edited []string) (took time.Duration, writes int) {
	g.kill()
	for _, release := range edited {
		a.edit(release)
	}
	took, requests := a.phase(edited, thirdTag, g.start)
	for _, request := range requests {
		isRepair := request.Object.Resource == "configmaps" && slices.Contains(edited, request.Object.Name)
		if request.Writes() && request.Object.Namespace == namespace && request.Object.Resource != "events" && !isRepair {
			writes++
		}
	}
	return took, writes
}

func (a *arena) edit(release string) {
	_, err := a.admin.CoreV1().ConfigMaps(namespace).Patch(a.Context, release, types.MergePatchType,
		[]byte(`{"data": {"tag": "edited"}}`), metav1.PatchOptions{FieldManager: "kubectl-edit"})
	a.Check(err)
}

// phase times from begin until the API server holds the tag in every object of the releases.
func (a *arena) phase(releases []string, tag string, begin func()) (time.Duration, []testbed.Request) {
	before, began := len(a.requests()), time.Now()
	begin()
	err := wait.PollUntilContextTimeout(a.Context, 50*time.Millisecond, phaseTimeout, true, func(context.Context) (bool, error) {
		return a.arrivals.last(releases, tag).After(began), nil
	})
	if err != nil {
		a.Fatalf("tag %s did not arrive: %w", tag, err)
	}
	took := a.arrivals.last(releases, tag).Sub(began)
	for count := -1; ; {
		requests := a.requests()
		if len(requests) == count {
			return took, requests[before:]
		}
		count = len(requests)
		time.Sleep(quiet)
	}
}

func (a *arena) requests() []testbed.Request {
	requests, err := a.user.Requests()
	a.Check(err)
	return requests
}

func median(releases []string, sample func(one []string) time.Duration) time.Duration {
	var times []time.Duration
	for one := range slices.Chunk(releases, 1) {
		times = append(times, sample(one))
	}
	return middle(times)
}

func middle(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}
