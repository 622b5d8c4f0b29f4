// Package remote fetches and pushes packs with go-git's HTTP(S) and SSH clients.
// It adds credentials that can be rotated, time limits, and errors that name the fix.
package remote

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"golang.org/x/net/proxy"

	"kedge/internal/failure"
)

// Remote is a repository on a server. It serves one session at a time.
type Remote struct {
	endpoint    *transport.Endpoint
	credentials Credentials
	web         webClient
}

var setUpGoGit = sync.OnceFunc(func() {
	// Azure DevOps insists on multi_ack, which go-git can read as long as all haves go in one request.
	transport.UnsupportedCapabilities = []capability.Capability{capability.ThinPack}
	proxy.RegisterDialerType(dialScheme, findDialer)
})

// IsURL tells the address of a remote from the path of a folder, as Git does.
func IsURL(address string) bool {
	before, _, hasColon := strings.Cut(address, ":")
	return hasColon && !strings.Contains(before, "/") && before != "file"
}

// New checks an address without contacting it.
func New(address string, credentials Credentials) (*Remote, error) {
	endpoint, err := transport.NewEndpoint(address)
	// An @ in the path is the sign of a misread password, which the parser's error would show as well.
	if err != nil || endpoint.Host == "" || endpoint.User == "" && strings.Contains(endpoint.Path, "@") {
		return nil, failure.New(failure.Source, "the repository's URL is not valid").
			WithHint("write https://host/path, ssh://user@host/path or user@host:path, and percent-encode a password in it")
	}
	if endpoint.Protocol == "git+ssh" {
		endpoint.Protocol = "ssh"
	}
	if endpoint.Protocol != "https" && endpoint.Protocol != "http" && endpoint.Protocol != "ssh" {
		return nil, failure.New(failure.Source, "the repository's URL must start with https://, http:// or ssh://, not %s://", endpoint.Protocol)
	}
	setUpGoGit()
	return &Remote{endpoint: endpoint, credentials: credentials}, nil
}

// String returns the address without user and password.
func (r *Remote) String() string {
	path, _, _ := strings.Cut(r.endpoint.Path, "?")
	return (&transport.Endpoint{Protocol: r.endpoint.Protocol, Host: r.endpoint.Host, Port: r.endpoint.Port, Path: path}).String()
}

// Close drops idle connections.
func (r *Remote) Close() { r.web.close() }

func hostPort(host string, port int) string {
	return net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(port))
}

// explain names the remote in an error, and takes out secrets that the server may have echoed.
func (r *Remote) explain(doing string, err error, secrets []string) *failure.Error {
	text := err.Error()
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	explained := &failure.Error{Stage: failure.Source, Err: &scrubbed{fmt.Sprintf("%s %s: %s", doing, r, text), err}, Temporary: true}
	if cause, ok := errors.AsType[*failure.Error](err); ok {
		explained.Hint = cause.Hint
	}
	return explained
}

// scrubbed matches the errors that its cause does, but never gives away that one's text.
type scrubbed struct {
	text  string
	cause error
}

func (s *scrubbed) Error() string        { return s.text }
func (s *scrubbed) Is(target error) bool { return errors.Is(s.cause, target) }
