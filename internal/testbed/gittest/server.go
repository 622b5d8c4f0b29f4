package gittest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"sync/atomic"
)

// Interceptor stands before the Git server, to count, delay or refuse requests, or to pass them to git.
type Interceptor func(w http.ResponseWriter, request *http.Request, git http.Handler)

type server struct {
	backend     *cgi.Handler
	interceptor atomic.Pointer[Interceptor]
}

func (r *Repo) serve() (url string) {
	git, err := exec.LookPath("git")
	r.check(err)
	r.server = &server{backend: &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{
		"GIT_PROJECT_ROOT=" + filepath.Dir(r.Bare), "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1",
	}}}
	listening := httptest.NewServer(r.server)
	r.t.Cleanup(func() {
		listening.CloseClientConnections()
		listening.Close()
	})
	return listening.URL
}

// Intercept sends later requests through interceptor; nil ends that.
func (r *Repo) Intercept(interceptor Interceptor) { r.server.interceptor.Store(&interceptor) }

// Handler serves the repository at /repo.git, for a test that wants a server of its own, such as one with TLS.
func (r *Repo) Handler() http.Handler { return r.server }

func (s *server) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if interceptor := s.interceptor.Load(); interceptor != nil && *interceptor != nil {
		(*interceptor)(w, request, http.HandlerFunc(s.git))
		return
	}
	s.git(w, request)
}

// git reads the whole body first, because CGI takes no chunked requests.
func (s *server) git(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request = request.Clone(request.Context())
	request.Body, request.ContentLength, request.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	s.backend.ServeHTTP(w, request)
}
