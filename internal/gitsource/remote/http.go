package remote

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"kedge/internal/cafile"
	"kedge/internal/failure"
)

// webClient keeps connections open between polls, until the CA changes.
type webClient struct {
	transport *http.Transport
	ca        string
}

func (w *webClient) close() {
	if w.transport != nil {
		w.transport.CloseIdleConnections()
	}
}

func (w *webClient) trust(caFile string) error {
	ca, err := fileOrValue("CA", caFile, "")
	if err != nil || w.transport != nil && ca == w.ca {
		return err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile != "" {
		if err := cafile.Trust(config, caFile, []byte(ca)); err != nil {
			return err
		}
	}
	w.close()
	// HTTP/1.1 alone: giving up on a request then also drops its connection, which may be dead.
	w.transport, w.ca = &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, IdleConnTimeout: 90 * time.Second}, ca
	return nil
}

// httpClient relies on go-git to keep credentials from other hosts and ports, and HTTPS from falling back to HTTP.
func (s *Session) httpClient() (client, error) {
	user, password, err := s.remote.BasicAuth()
	if err != nil {
		return client{}, err
	}
	next, err := s.remote.Transport()
	if err != nil {
		return client{}, err
	}
	endpoint, err := transport.NewEndpoint(strings.TrimSuffix(s.remote.String(), "/"))
	if err != nil {
		return client{}, err
	}
	c := client{Transport: githttp.NewClient(&http.Client{Transport: inspector{next, s}}), endpoint: *endpoint}
	if user != "" {
		c.auth = &githttp.BasicAuth{Username: user, Password: password}
		// A token can stand in the user's place.
		s.secrets = []string{base64.StdEncoding.EncodeToString([]byte(user + ":" + password)), cmp.Or(password, user)}
	}
	return c, nil
}

// inspector watches the answers, and turns those that aren't Git's into errors with a hint.
type inspector struct {
	next    http.RoundTripper
	session *Session
}

func (i inspector) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "git/kedge") // some hosts serve Git only to agents named so
	request.Header.Set("Cache-Control", "no-cache")
	response, err := i.next.RoundTrip(request)
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return nil, failure.New(failure.Source, "%w", err).WithHint("name the server's CA with --git-ca-file")
	} else if err != nil {
		return nil, err
	}
	switch {
	case response.StatusCode >= http.StatusBadRequest:
		err = i.refusal(request, response.StatusCode)
	case response.StatusCode == http.StatusOK && !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-git-"):
		err = failure.New(failure.Source, "the answer is not Git's smart HTTP protocol").
			WithHint("use the URL that git clone takes, and check that no login page stands in front of it")
	default:
		response.Body = watched{response.Body, i.session}
		return response, nil
	}
	_ = response.Body.Close()
	return nil, err
}

func (i inspector) refusal(request *http.Request, status int) error {
	err := failure.New(failure.Source, "the server answered %d %s", status, http.StatusText(status))
	if status != http.StatusUnauthorized && status != http.StatusForbidden && status != http.StatusNotFound {
		return err
	}
	err.Err = denied{err.Err}
	switch hasCredentials := len(i.session.secrets) > 0; {
	case hasCredentials && request.Header.Get("Authorization") == "":
		return err.WithHint("the repository has moved to %s, which gets no credentials; update --repo", request.URL.Host)
	case i.session.pushing:
		return err.WithHint("pushing needs a token with write access, in --git-token-file or KEDGE_GIT_TOKEN")
	case !hasCredentials:
		return err.WithHint("check the URL; a private repository needs --git-token-file or KEDGE_GIT_TOKEN")
	default:
		return err.WithHint("check the URL, and that the token is valid and may read the repository")
	}
}

// withoutRequest digs out why a request failed. The URL is left for the caller to add.
func withoutRequest(err error) error {
	if unexpected, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		err = unexpected.Err
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

// Transport trusts the same CAs as Git does, for other requests to the same server. It adds no credentials.
func (r *Remote) Transport() (http.RoundTripper, error) {
	err := r.web.trust(r.credentials.CAFile)
	return r.web.transport, err
}
