// Package ui serves one read-only page on loopback: releases by environments,
// what waits for promotion, each release's history, and the drift timeline.
// It reads Git and the cluster only while a page is asking, and needs no sops key.
package ui

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"kedge/internal/cluster"
	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/mask"
	"kedge/internal/revision"
)

//go:embed page
var page embed.FS

// Options say what to show. One of Source and Config may be nil.
type Options struct {
	Source *gitsource.Source
	// Root is the folder in the repository that holds environments/.
	Root           string
	Config         *rest.Config
	StateNamespace string
	Masker         *mask.Masker
}

type server struct {
	Options
	revisions *revision.Store
	git       *recent[gitView]
	records   *recent[[]records]
}

// Listen opens an address, which must be on loopback: the page has no login, and shows what its user may see.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	if err != nil || !isLoopback(host) {
		return nil, failure.New("", "%s is not a loopback address with a port", address).
			WithHint("give one such as 127.0.0.1:8080; from another machine, use ssh -L")
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// Serve answers requests until ctx ends.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	s := &server{Options: options}
	if s.Config != nil {
		client, err := cluster.New(s.Config, cluster.Options{})
		if err != nil {
			return err
		}
		s.revisions = revision.NewStore(client)
	}
	s.git, s.records = s.followGit(ctx), s.followRecords(ctx)

	files, err := fs.Sub(page, "page")
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(files))
	routes.Handle("GET /api/overview", s.api(s.overview))
	routes.Handle("GET /api/history", s.api(s.history))
	routes.Handle("GET /api/diff", s.api(s.diff))
	httpServer := &http.Server{Handler: guard(routes), ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = httpServer.Close() })() // no request has anything to lose
	if err := httpServer.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// guard keeps other web sites out, also those whose name has been pointed at loopback.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		fromOtherSite := strings.HasSuffix(r.Header.Get("Sec-Fetch-Site"), "-site") && r.URL.Path != "/"
		if !isLoopback((&url.URL{Host: r.Host}).Hostname()) || fromOtherSite {
			http.Error(w, "this page is served to localhost alone", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// errBadRequest marks a query that names nothing.
var errBadRequest = errors.New("bad request")

// api sends what read returns as JSON, or its error as text. Both are masked.
func (s *server) api(read func(context.Context, url.Values) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result, err := read(r.Context(), r.URL.Query())
		if err == nil {
			result, err = s.Masker.JSON(result)
		}
		if err != nil {
			status := http.StatusBadGateway
			if errors.Is(err, errBadRequest) {
				status = http.StatusBadRequest
			}
			http.Error(w, s.Masker.Text(failure.Describe("", err)), status)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // the page has gone
	})
}

func badRequest(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errBadRequest, fmt.Sprintf(format, args...))
}
