package forge

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"kedge/internal/failure"
)

const maxErrorBytes = 500

// transport signs requests to the API's own host, and turns a refusal into an
// error with the forge's explanation, which the client library would drop.
type transport struct {
	next       http.RoundTripper
	kind       Kind
	root       *url.URL
	credential func(context.Context) (Credential, error)
}

// refusal is an answer with a status of 400 or above.
type refusal struct {
	host   string
	status int
	body   string
}

func (r *refusal) Error() string {
	return fmt.Sprintf("%s answered %d %s: %s", r.host, r.status, http.StatusText(r.status), r.body)
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != t.root.Scheme || request.URL.Host != t.root.Host {
		return nil, fmt.Errorf("%s redirects to %s://%s, which gets no token", t.root.Host, request.URL.Scheme, request.URL.Host)
	}
	credential, err := t.credential(request.Context())
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	if t.kind == Gitea && credential.Username != "" {
		request.SetBasicAuth(credential.Username, credential.Secret)
	} else {
		request.Header.Set("Authorization", "Bearer "+credential.Secret)
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, failure.New(failure.Source, "reaching %s: %w", t.root.Host, err).Retry()
	}
	if response.StatusCode < http.StatusBadRequest {
		return response, nil
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // the status alone says enough
	text := strings.Join(strings.Fields(strings.ReplaceAll(string(body), credential.Secret, "…")), " ")
	return nil, explain(&refusal{host: t.root.Host, status: response.StatusCode, body: text})
}

func explain(r *refusal) error {
	err := &failure.Error{Stage: failure.Source, Err: r}
	switch {
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden, r.status == http.StatusNotFound:
		return err.WithHint("the forge's token must be valid and have write access to the repository")
	case r.status == http.StatusTooManyRequests, r.status >= http.StatusInternalServerError:
		return err.Retry()
	default:
		return err
	}
}
