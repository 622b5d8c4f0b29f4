package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	discoveryv2 "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// mishaps are the ways in which a request goes wrong.
var mishaps = []struct {
	// done says that the request is carried out all the same.
	done bool
	// err is nil for no answer at all.
	err *apierrors.StatusError
}{
	{false, apierrors.NewTooManyRequests("too many requests", 1)},
	{false, apierrors.NewTooManyRequests("too many requests", 0)},
	{false, apierrors.NewInternalError(errors.New("etcdserver: leader changed"))},
	{false, nil},
	{true, apierrors.NewInternalError(errors.New("etcdserver: request timed out"))},
	{true, apierrors.NewServerTimeout(schema.GroupResource{}, "write", 1)}, // a 500 that asks to be sent again
	{true, nil},
}

func TestFaultAPIErrorsAtRandom(t *testing.T) {
	t.Parallel()
	for lane := range size(1, 4) {
		t.Run(fmt.Sprint(lane), func(t *testing.T) {
			l, dice := newLife(newScenario(t)), newDice(lane)
			var count atomic.Int64
			l.proxy.intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				mishap := mishaps[dice.roll(len(mishaps))]
				if dice.roll(size(10, 6)) > 0 {
					server.ServeHTTP(w, r)
					return
				}
				if count.Add(1); mishap.done && isWatch(r) {
					expire(w)
					return
				} else if mishap.done {
					l.proxy.dropWatches()
					server.ServeHTTP(httptest.NewRecorder(), r)
				}
				if mishap.err == nil {
					panic(http.ErrAbortHandler)
				}
				refuse(w, mishap.err)
			})
			l.proxy.startAgent()
			l.awaitRevision("bystander", 1, "deployed")
			for range size(1, 3) {
				for _, st := range stages {
					l.pass(st, func() {})
				}
			}
			t.Logf("%d requests went wrong", count.Load())
		})
	}
}

// Every request fails the first time that it is sent, after the server has carried it out.
func TestFaultEveryRequestFailsOnceAndSyncSucceeds(t *testing.T) {
	l := newLife(newScenario(t))
	var failed sync.Map
	l.proxy.intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		body, _ := io.ReadAll(r.Body) // a request that is cut off fails upstream
		r.Body = io.NopCloser(bytes.NewReader(body))
		if _, again := failed.LoadOrStore(r.Method+r.URL.String()+string(body), true); again || isWatch(r) {
			server.ServeHTTP(w, r)
			return
		}
		server.ServeHTTP(httptest.NewRecorder(), r)
		refuse(w, apierrors.NewInternalError(errors.New("etcdserver: request timed out")))
	})
	for _, st := range stages[:2] {
		l.pass(st, func() { l.expect(0, l.command(l.proxy.user, binary, "sync", "prod")) })
		l.awaitRecord("releases-0", fmt.Sprintf(`"name":"app","state":"deployed","revision":%d`, st.renders))
	}
}

// Each write of a hook or a Deployment is the last before an outage that outlasts both the lease and the timeout.
func TestFaultAPIRestartFailsNoRelease(t *testing.T) {
	const timeout = 2 * time.Second
	s := newScenario(t)
	p, written := s.newProxy(nil), make(chan struct{}, 100)
	var away atomic.Bool
	p.intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if away.Load() {
			panic(http.ErrAbortHandler)
		}
		if r.Method == http.MethodPatch && (strings.Contains(r.URL.Path, "/pods/") || strings.Contains(r.URL.Path, "/deployments/")) {
			away.Store(true)
			p.dropWatches()
			server.ServeHTTP(w, r)
			w.(http.Flusher).Flush()
			written <- struct{}{}
			return
		}
		server.ServeHTTP(w, r)
	})
	s.push(configured("edited", 1), configured("changed", 1))
	p.startAgent("--lease-duration=2s")
	s.awaitRecorded("edited", "deployed")
	outage := func(meanwhile func()) {
		s.eventually("the write has happened", func() bool { return len(written) > 0 })
		<-written
		time.Sleep(100 * time.Millisecond) // for its answer to leave
		p.stop()
		over := time.After(timeout + time.Second)
		meanwhile()
		<-over
		away.Store(false)
		p.start()
	}

	s.push(release("web", "tag: v1\nobjects:"+hookPod("name: setup", "pre-install", "ok"), fmt.Sprint("timeout: ", timeout)))
	outage(func() {
		s.await("pod/setup", ".status.phase", "Succeeded")
		s.patch("configmap/edited", "kubectl-edit", "data: {v: edited}")
	})
	outage(func() {
		s.await("deployment/web", ".status.availableReplicas", "1")
		s.push(configured("changed", 2))
	})
	s.awaitRevision("web", 1, "deployed")
	s.await("configmap/edited", ".data.v", "1")
	s.await("configmap/changed", ".data.v", "2")
	s.lacks(s.agents[0].Log(), "not ready after", "not finished after")
}

func TestFaultExpiredWatchesMissNothing(t *testing.T) {
	s := newScenario(t)
	p := s.newProxy(nil)
	names := []string{"edited", "deleted", "uninstalled", "suspended"}
	for _, name := range names {
		s.write(configured(name, 1))
	}
	s.push()
	p.startAgent()
	for _, name := range names {
		s.awaitRecorded(name, "deployed")
	}

	var compacted atomic.Uint64 // no watch can start before this version, nor at all while it is 0
	p.intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch from, _ := strconv.ParseUint(r.URL.Query().Get("resourceVersion"), 10, 64); {
		case isWatch(r) && compacted.Load() == 0:
			refuse(w, apierrors.NewServiceUnavailable("no watches now"))
		case isWatch(r) && from < compacted.Load():
			expire(w)
		default:
			server.ServeHTTP(w, r)
		}
	})
	p.dropWatches()
	s.kedge("suspend", "prod/suspended", "--reason", "unseen")
	s.helm("uninstall", "uninstalled")
	s.delete("configmap/deleted")
	s.patch("configmap/edited", "kubectl-edit", "data: {v: edited}")
	version, err := strconv.ParseUint(s.get("configmap/edited", ".metadata.resourceVersion"), 10, 64)
	s.check(err)
	compacted.Store(version)

	for _, name := range names {
		s.await("configmap/"+name, ".data.v", "1")
	}
	s.awaitRevision("uninstalled", 1, "deployed")
	s.awaitRecorded("suspended", "suspended")
	s.patch("configmap/edited", "kubectl-edit", "data: {v: again}")
	s.await("configmap/edited", ".data.v", "1")
}

// withoutGroup shows an API group as the API server shows an aggregated one that is down.
func withoutGroup(group string) func(http.ResponseWriter, *http.Request, http.Handler) {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch {
		case strings.HasPrefix(r.URL.Path, "/apis/"+group+"/"):
			refuse(w, apierrors.NewServiceUnavailable("service unavailable"))
		case r.URL.Path == "/apis":
			r.Header.Del("If-None-Match")
			r.Header.Del("Accept-Encoding")
			answer := httptest.NewRecorder()
			server.ServeHTTP(answer, r)
			var groups discoveryv2.APIGroupDiscoveryList
			if json.Unmarshal(answer.Body.Bytes(), &groups) != nil {
				panic(http.ErrAbortHandler)
			}
			for _, each := range groups.Items {
				if each.Name == group {
					each.Versions[0].Freshness, each.Versions[0].Resources = discoveryv2.DiscoveryFreshnessStale, nil
				}
			}
			w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
			_ = json.NewEncoder(w).Encode(groups)
		default:
			server.ServeHTTP(w, r)
		}
	}
}

func TestFaultAggregatedAPIDownLosesNothing(t *testing.T) {
	const budget = `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: {{ .Release.Name }} }, spec: {minAvailable: 1}}`
	objects := map[string]string{
		"apart":   "",
		"renders": budget,
		"asks":    `{{ if .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" }}` + budget + `{{ end }}`,
		"depends": `{{ if .Capabilities.APIVersions.Has "policy/v1" }}{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}{{ end }}`,
		"looks":   `{apiVersion: v1, kind: ConfigMap, metadata: {name: seen}, data: {v: "{{ lookup "policy/v1" "PodDisruptionBudget" "$NS" "" | empty }}"}}`,
	}
	s := newScenario(t)
	p := s.newProxy(nil)
	push := func(version int) {
		for name, object := range objects {
			s.write(release(name, fmt.Sprintf("config: {v: %d}\nobjects: [%q]", version, object)))
		}
		s.push()
	}
	push(1)
	a := p.startAgent()
	for name := range objects {
		s.awaitRecorded(name, "deployed")
	}

	p.intercept(withoutGroup("policy"))
	a.Kill()
	p.startAgent()
	push(2)
	s.awaitRevision("apart", 2, "deployed")
	s.awaitRevision("depends", 2, "deployed")
	s.exist("configmap/extra")
	for _, name := range []string{"renders", "asks", "looks"} {
		s.awaitRecorded(name, "failed")
		s.gone(revisionRef(name, 2))
		s.patch("configmap/"+name, "kubectl-edit", "data: {v: edited}")
		s.await("configmap/"+name, ".data.v", "1")
	}
	s.awaitRecord("releases-0", "the aggregated API policy is down")

	p.intercept(nil)
	for name := range objects {
		s.awaitRevision(name, 2, "deployed")
	}
	s.exist("poddisruptionbudget/renders", "poddisruptionbudget/asks")
	s.has("configmap/seen", ".data.v", "false")
}

func TestFaultLeaderPausedInMidRolloutWritesNoMore(t *testing.T) {
	s := newScenario(t)
	p := s.newProxy(nil)
	s.push(release("web", "{config: {v: 1}, secret: {v: one}}"))
	leader := p.startAgent("--lease-duration=2s")
	s.awaitRecorded("web", "deployed")

	// It wakes to the answer for the Secret, and has the ConfigMap to write next.
	var paused, late atomic.Bool
	p.intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if paused.Load() && s.changes(r) {
			late.Store(true)
		}
		if s.changes(r) && strings.HasSuffix(r.URL.Path, "/secrets/web") && !paused.Swap(true) {
			leader.Signal(syscall.SIGSTOP)
		}
		server.ServeHTTP(w, r)
	})
	s.push(release("web", "{config: {v: 2}, secret: {v: two}}"))
	s.eventually("the leader is paused", paused.Load)
	s.startAgent("prod")
	s.awaitRevision("web", 2, "deployed")
	s.push(release("web", "{config: {v: 3}, secret: {v: three}}"))
	s.awaitRevision("web", 3, "deployed")

	leader.Signal(syscall.SIGCONT)
	s.awaitLog(leader, "standing by")
	s.equal("whether the former leader wrote", late.Load(), false)
	s.has("configmap/web", ".data.v", "3")
}
