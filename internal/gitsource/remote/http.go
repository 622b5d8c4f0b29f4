package remote

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"kedge/internal/failure"
)

const maxRedirects = 5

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
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM([]byte(ca)) {
			return fmt.Errorf("%s holds no PEM certificate", caFile)
		}
	}
	w.close()
	// HTTP/1.1 alone: giving up on a request then also drops its connection, which may be dead.
	w.transport, w.ca = &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, IdleConnTimeout: 90 * time.Second}, ca
	return nil
}

// httpConnection speaks Git's smart HTTP protocol.
type httpConnection struct {
	ctx            context.Context
	service        string
	transport      http.RoundTripper
	home           *url.URL
	base           string // after redirects
	user, password string
	body           io.Closer
}

func (r *Remote) dialHTTP(ctx context.Context, service string) (_ connection, secrets []string, err error) {
	c := &httpConnection{ctx: ctx, service: service, base: strings.TrimSuffix(r.String(), "/")}
	if c.user, c.password, err = r.BasicAuth(); err != nil {
		return nil, nil, err
	}
	if c.home, err = url.Parse(c.base); err != nil {
		return nil, nil, err
	}
	if err := r.web.trust(r.credentials.CAFile); err != nil {
		return nil, nil, err
	}
	c.transport = r.web.transport
	if c.password != "" {
		secrets = []string{base64.StdEncoding.EncodeToString([]byte(c.user + ":" + c.password)), c.password}
	} else if c.user != "" { // a token can stand in the user's place
		secrets = []string{base64.StdEncoding.EncodeToString([]byte(c.user + ":")), c.user}
	}
	return c, secrets, nil
}

// RoundTrip adds the credentials to requests for the repository's own host and port, and to no others.
func (c *httpConnection) RoundTrip(request *http.Request) (*http.Response, error) {
	if c.home.Scheme == "https" && request.URL.Scheme != "https" {
		return nil, errors.New("refusing a redirect from HTTPS to HTTP")
	}
	if c.user != "" && strings.EqualFold(request.URL.Host, c.home.Host) {
		request = request.Clone(request.Context())
		request.SetBasicAuth(c.user, c.password)
	}
	return c.transport.RoundTrip(request)
}

func (c *httpConnection) advertisement() (io.Reader, error) {
	request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, c.base+"/info/refs?service="+c.service, nil)
	if err != nil {
		return nil, err
	}
	response, err := c.send(request, "advertisement")
	if err != nil {
		return nil, err
	}
	c.base, _, _ = strings.Cut(response.Request.URL.String(), "/info/refs")
	return response.Body, nil
}

func (c *httpConnection) request(body []byte) (io.Reader, error) {
	request, err := http.NewRequestWithContext(c.ctx, http.MethodPost, c.base+"/"+c.service, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-"+c.service+"-request")
	request.Header.Set("Accept", "application/x-"+c.service+"-result")
	request.Header.Set("Accept-Encoding", "identity") // a pack is compressed already
	response, err := c.send(request, "result")
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func (c *httpConnection) send(request *http.Request, kind string) (*http.Response, error) {
	c.close(false)
	request.Header.Set("User-Agent", "git/kedge") // some hosts serve Git only to agents named so
	request.Header.Set("Cache-Control", "no-cache")
	client := http.Client{Transport: c, CheckRedirect: func(_ *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects {
			return errors.New("too many redirects")
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
			return nil, failure.New(failure.Source, "%w", errors.Unwrap(err)).WithHint("name the server's CA with --git-ca-file")
		}
		return nil, errors.Unwrap(err) // without the URL, which the caller adds
	}
	c.body = response.Body
	if response.StatusCode != http.StatusOK {
		return nil, c.refusal(response)
	}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-"+c.service+"-"+kind) {
		return nil, failure.New(failure.Source, "the answer is not Git's smart HTTP protocol").
			WithHint("use the URL that git clone takes, and check that no login page stands in front of it")
	}
	return response, nil
}

func (c *httpConnection) refusal(response *http.Response) error {
	err := failure.New(failure.Source, "the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		err.Err = denied{err.Err}
	default:
		return err
	}
	switch host := response.Request.URL.Host; {
	case !strings.EqualFold(host, c.home.Host):
		return err.WithHint("the repository has moved to %s, which gets no credentials; update --repo", host)
	case c.service == receivePack:
		return err.WithHint("pushing needs a token with write access, in --git-token-file or KEDGE_GIT_TOKEN")
	case c.user == "":
		return err.WithHint("check the URL; a private repository needs --git-token-file or KEDGE_GIT_TOKEN")
	default:
		return err.WithHint("check the URL, and that the token is valid and may read the repository")
	}
}

func (c *httpConnection) close(bool) string {
	if c.body != nil {
		_ = c.body.Close()
		c.body = nil
	}
	return ""
}

// Transport trusts the same CAs as Git does, for other requests to the same server. It adds no credentials.
func (r *Remote) Transport() (http.RoundTripper, error) {
	err := r.web.trust(r.credentials.CAFile)
	return r.web.transport, err
}
