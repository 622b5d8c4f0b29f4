package chart

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"kedge/internal/failure"
)

const (
	downloadTimeout = 5 * time.Minute
	// stallTimeout ends a request that makes no progress.
	stallTimeout = 20 * time.Second
	maxRedirects = 10
)

var errStalled = fmt.Errorf("the server sent nothing for %s", stallTimeout)

// access is the network as one download sees it: with the operator's files as they are now.
// It is the transport of its own client, and is used by one goroutine.
type access struct {
	options    Options
	logins     []login
	transports map[string]*http.Transport // by the login's URL
}

func newAccess(options Options) (*access, error) {
	logins, err := readLogins(options.CredentialsFile)
	if err != nil {
		return nil, err
	}
	a := &access{options: options, logins: logins, transports: map[string]*http.Transport{}}
	if _, err := a.transport(login{}); err != nil {
		return nil, failure.New(failure.Source, "%w", err).Retry()
	}
	return a, nil
}

func (a *access) close() {
	for _, transport := range a.transports {
		transport.CloseIdleConnections()
	}
}

func (a *access) client() *http.Client {
	return &http.Client{Transport: a, CheckRedirect: checkRedirect}
}

// checkRedirect is stricter than net/http, which hands credentials on to other ports and to subdomains.
func checkRedirect(request *http.Request, via []*http.Request) error {
	from, to := via[0].URL, request.URL
	switch {
	case len(via) > maxRedirects:
		return errors.New("too many redirects")
	case from.Scheme == "https" && to.Scheme != "https":
		return errors.New("refusing a redirect from https to plain http")
	case origin(from.Scheme, from) != origin(to.Scheme, to):
		request.Header.Del("Authorization")
	}
	return nil
}

func (a *access) transport(l login) (*http.Transport, error) {
	if a.transports[l.URL] == nil {
		config, err := l.tlsConfig(a.options.CAFile)
		if err != nil {
			return nil, err
		}
		a.transports[l.URL] = &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, ForceAttemptHTTP2: true}
	}
	return a.transports[l.URL], nil
}

// RoundTrip gives each request, after a redirect too, the credentials of its own origin.
// A registry's are left to the client that answers its challenge.
func (a *access) RoundTrip(request *http.Request) (*http.Response, error) {
	target := request.URL
	l := closest(a.logins, target.Path, func(l login) bool { return origin(l.scheme(), l.address) == origin(target.Scheme, target) })
	transport, err := a.transport(l)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	request = request.Clone(ctx)
	request.Header.Set("User-Agent", "kedge")
	switch {
	case l.address == nil || l.address.Scheme == "oci" || request.Header.Get("Authorization") != "":
	case l.Token != "":
		request.Header.Set("Authorization", "Bearer "+l.Token)
	case l.Username != "":
		request.SetBasicAuth(l.Username, l.Password)
	}
	body := &watchedBody{cancel: cancel, timer: time.AfterFunc(stallTimeout, func() { cancel(errStalled) })}
	response, err := transport.RoundTrip(request)
	if err != nil {
		body.stop()
		return nil, err
	}
	body.ReadCloser, response.Body = response.Body, body
	return response, nil
}

// watchedBody cancels its request when reading stalls.
type watchedBody struct {
	io.ReadCloser
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

func (b *watchedBody) Read(into []byte) (int, error) {
	b.timer.Reset(stallTimeout)
	return b.ReadCloser.Read(into)
}

func (b *watchedBody) Close() error {
	defer b.stop()
	return b.ReadCloser.Close()
}

func (b *watchedBody) stop() {
	b.timer.Stop()
	b.cancel(nil)
}
