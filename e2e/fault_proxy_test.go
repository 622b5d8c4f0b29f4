package e2e

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"kedge/internal/testbed"
	"kedge/internal/testbed/gittest"
)

// soaking asks for the fault tests at full length.
var soaking = os.Getenv("KEDGE_SOAK") != ""

// size picks the quick or the full length.
func size[T any](quick, full T) T {
	if soaking {
		return full
	}
	return quick
}

// dice are seeded by KEDGE_SEED, and safe for concurrent use.
type dice struct {
	mu     sync.Mutex
	random *rand.Rand
}

func newDice(stream int) *dice {
	seed, _ := strconv.ParseUint(os.Getenv("KEDGE_SEED"), 10, 64) // unset, it is 0
	return &dice{random: rand.New(rand.NewPCG(seed, uint64(stream)))}
}

// roll returns a number from 0 to n-1.
func (d *dice) roll(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.random.IntN(n)
}

// proxy stands between one user and the API server, and speaks HTTP/2 over TLS like it.
type proxy struct {
	s        *scenario
	user     *testbed.User
	address  string
	server   *httptest.Server
	upstream http.Handler
	fault    atomic.Pointer[gittest.Interceptor]

	mu sync.Mutex
	// watches ends with the watches that are open now.
	watches    context.Context
	endWatches context.CancelFunc
}

// newProxy makes a user whose kubeconfig names the proxy. seen, if set, is given each answer to a write.
func (s *scenario) newProxy(seen func(code int, body []byte)) *proxy {
	p := &proxy{s: s, user: s.newUser("proxied"), address: s.freeAddress()}
	transport, err := rest.TransportFor(p.user.Config)
	s.check(err)
	target, err := url.Parse(p.user.Config.Host)
	s.check(err)
	forward := &httputil.ReverseProxy{
		Transport: transport, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target); r.Out.Header.Del("Accept-Encoding") },
	}
	p.upstream = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if seen == nil || !isWrite(r) {
			forward.ServeHTTP(w, r)
			return
		}
		// A write that has arrived is carried out, whatever becomes of its sender.
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		answer := httptest.NewRecorder()
		forward.ServeHTTP(answer, r.WithContext(ctx))
		seen(answer.Code, answer.Body.Bytes())
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes())
	})
	p.watches, p.endWatches = context.WithCancel(s.Context())
	p.start()
	s.Cleanup(func() { p.stop() })

	config, err := clientcmd.LoadFromFile(p.user.Kubeconfig)
	s.check(err)
	for _, cluster := range config.Clusters {
		cluster.Server = p.server.URL
		cluster.CertificateAuthorityData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	}
	s.check(clientcmd.WriteToFile(*config, p.user.Kubeconfig))
	return p
}

// startAgent starts an agent of prod behind the proxy, on the same host each time.
func (p *proxy) startAgent(args ...string) *agent {
	return p.s.restart(&agent{user: p.user}, append([]string{"prod"}, args...)...)
}

func (p *proxy) start() {
	p.server = httptest.NewUnstartedServer(p)
	p.s.check(p.server.Listener.Close())
	p.s.eventually("the proxy's port is free", func() bool {
		listener, err := net.Listen("tcp", p.address)
		p.server.Listener = listener
		return err == nil
	})
	p.server.EnableHTTP2, p.server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	p.server.StartTLS()
}

// stop cuts every connection and refuses new ones until start.
func (p *proxy) stop() {
	_ = p.server.Config.Close() // it may be closed already
}

func (p *proxy) intercept(fault gittest.Interceptor) { p.fault.Store(&fault) }

func (p *proxy) dropWatches() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endWatches()
	p.watches, p.endWatches = context.WithCancel(p.s.Context())
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if isWatch(r) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		p.mu.Lock()
		stop := context.AfterFunc(p.watches, cancel)
		p.mu.Unlock()
		defer stop()
		r = r.WithContext(ctx)
	}
	if fault := p.fault.Load(); fault != nil && *fault != nil {
		(*fault)(w, r, p.upstream)
		return
	}
	p.upstream.ServeHTTP(w, r)
}

func isWatch(r *http.Request) bool { return r.URL.Query().Has("watch") }

func isWrite(r *http.Request) bool { return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") }

// changes reports a write to the scenario's namespace other than an event, or a push.
func (s *scenario) changes(r *http.Request) bool {
	path := r.URL.Path
	return isWrite(r) && (strings.Contains(path, "/namespaces/"+s.ns+"/") && !strings.Contains(path, "/events") || strings.HasSuffix(path, "/git-receive-pack"))
}

// refuse answers as the API server does when it fails.
func refuse(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", "0")
	}
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status)
}

// expire answers a watch as the API server does when it no longer has the version asked for.
func expire(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "status": "Failure",
		"code": 410, "reason": "Expired", "message": "too old resource version"}}`)
}
