package e2e

import (
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"kedge/internal/testbed"
)

// outage is a way for a server to be away. It strikes the requests that carry content.
type outage struct {
	kind   string
	struck atomic.Int64
	over   chan struct{}
}

func eachOutage(t *testing.T, test func(*scenario, *outage)) {
	t.Parallel()
	for _, kind := range []string{"fails", "cuts off", "hangs"} {
		t.Run(kind, func(t *testing.T) { test(newScenario(t), &outage{kind: kind, over: make(chan struct{})}) })
	}
}

func (o *outage) intercept(w http.ResponseWriter, r *http.Request, server http.Handler) {
	isContent := strings.HasSuffix(r.URL.Path, "/git-upload-pack") || strings.HasSuffix(r.URL.Path, ".tgz") || strings.Contains(r.URL.Path, "/blobs/")
	select {
	case <-o.over:
		isContent = false
	default:
	}
	if !isContent {
		server.ServeHTTP(w, r)
		return
	}
	if o.struck.Add(1); o.kind == "fails" {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	whole := httptest.NewRecorder()
	server.ServeHTTP(whole, r)
	maps.Copy(w.Header(), whole.Header())
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	if w.(http.Flusher).Flush(); o.kind == "hangs" {
		select {
		case <-r.Context().Done():
		case <-size(o.over, nil): // at full length the agent must give up by itself
		}
	}
	panic(http.ErrAbortHandler)
}

// outlast shows that web stays at its first revision and is repaired while the outage lasts, also by
// an agent that starts with no cache, and that the second revision follows with no further commit.
func (o *outage) outlast(s *scenario, first *agent) {
	s.Helper()
	repaired := func(since int64) {
		s.eventually("the outage has struck", func() bool { return o.struck.Load() > since })
		s.patch("configmap/web", "kubectl-edit", "data: {v: edited}")
		s.await("configmap/web", ".data.v", "1")
	}
	repaired(0)
	first.Kill()
	s.check(os.RemoveAll(filepath.Join(first.user.Home, ".cache")))
	since := o.struck.Load()
	second := s.restart(first, "prod")
	repaired(since)
	s.lacks(first.Log()+second.Log(), "sent nothing") // no repair had to wait for a request to time out
	s.gone(revisionRef("web", 2))

	close(o.over)
	s.awaitRevision("web", 2, "deployed")
	s.has("configmap/web", ".data.v", "2")
}

func TestFaultGitAway(t *testing.T) {
	eachOutage(t, func(s *scenario, o *outage) {
		s.push(configured("web", 1))
		a := s.startAgent("prod")
		s.awaitRecorded("web", "deployed")
		s.repo.Intercept(o.intercept)
		s.push(configured("web", 2))
		o.outlast(s, a)
	})
}

func TestFaultRegistryAway(t *testing.T) {
	eachOutage(t, func(s *scenario, o *outage) {
		archives, faulty := s.TempDir(), new(atomic.Bool)
		charts := http.NewServeMux()
		charts.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
		charts.Handle("/", http.FileServer(http.Dir(archives)))
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if faulty.Load() {
				o.intercept(w, r, charts)
			} else {
				charts.ServeHTTP(w, r)
			}
		}))
		s.Cleanup(func() { _ = server.Config.Close() })
		oci := "oci://" + server.Listener.Addr().String()
		s.helm("package", "charts/app", "--destination", archives)
		s.helm("push", filepath.Join(archives, "app-1.0.0.tgz"), oci, "--plain-http")
		s.helm("repo", "index", archives)
		from := func(repo, name string) files {
			return files{"environments/prod/" + name + "/release.yaml": fmt.Sprintf("chart: {repo: %q, name: app, version: 1.0.0}\n", repo)}
		}

		s.push(configured("web", 1))
		a := s.startAgent("prod")
		s.awaitRecorded("web", "deployed")
		faulty.Store(true)
		s.push(configured("web", 2), from(oci, "web"), from(server.URL, "listed"), configured("local", 1))
		s.awaitRevision("local", 1, "deployed")
		o.outlast(s, a)
		s.awaitRevision("listed", 1, "deployed")
	})
}

// smallDisk returns a folder on a file system of 1 MiB and 64 files, which is mounted in a namespace of its own.
func (s *scenario) smallDisk() string {
	dir := s.TempDir()
	if err := testbed.Command("unshare", "--map-root-user", "--mount", "true").Run(); err != nil {
		s.Skipf("needs a user namespace: %v", err)
	}
	holder, err := testbed.Spawn(testbed.Command("unshare", "--map-root-user", "--mount", "sh", "-c",
		`mount -t tmpfs -o size=1m,nr_inodes=64 small "$0" && echo mounted && exec sleep 1d`, dir), filepath.Join(s.TempDir(), "log"))
	s.check(err)
	s.Cleanup(holder.Kill)
	s.check(holder.Await(s.Context(), func() bool { return holder.Log() == "mounted\n" }))
	return fmt.Sprintf("/proc/%d/root%s", holder.PID(), dir)
}

// fill uses up the room for bytes and for files, and returns how to free it.
func (s *scenario) fill(disk string) (free func()) {
	ballast := filepath.Join(disk, "ballast")
	s.check(os.MkdirAll(ballast, 0o700))
	full := os.WriteFile(filepath.Join(ballast, "bytes"), make([]byte, 2<<20), 0o600)
	s.equal("whether the disk is full", errors.Is(full, syscall.ENOSPC), true)
	for i := 0; os.Mkdir(filepath.Join(ballast, fmt.Sprint(i)), 0o700) == nil; {
		i++
	}
	return func() { s.check(os.RemoveAll(ballast)) }
}

func TestFaultFullCacheDisk(t *testing.T) {
	s := newScenario(t)
	disk := s.smallDisk()
	args := []string{"prod", "--cache-dir", filepath.Join(disk, "cache")}
	s.push(configured("web", 1))
	a := s.startAgent(args...)
	s.awaitRecorded("web", "deployed")
	holdsOut := func(version int, free func()) {
		s.push(configured("web", version+1))
		s.awaitLog(a, "no space left on device")
		s.awaitRecord("status", "no space left on device")
		s.patch("configmap/web", "kubectl-edit", "data: {v: edited}")
		s.await("configmap/web", ".data.v", fmt.Sprint(version))
		free()
		a.hup()
		s.awaitRevision("web", version+1, "deployed")
	}
	holdsOut(1, s.fill(disk))

	a.Kill()
	s.check(os.RemoveAll(filepath.Join(disk, "cache")))
	free := s.fill(disk)
	a = s.restart(a, args...)
	holdsOut(2, free)
}
