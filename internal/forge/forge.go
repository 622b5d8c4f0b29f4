// Package forge talks to the service that hosts a repository: GitHub, GitLab,
// Gitea or Forgejo. It opens pull requests, sets commit statuses and receives
// push webhooks.
package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/jenkins-x/go-scm/scm"
	"github.com/jenkins-x/go-scm/scm/driver/github"
	"github.com/jenkins-x/go-scm/scm/driver/gitlab"
)

const requestTimeout = 30 * time.Second

// Kind names a forge's API.
type Kind string

// The supported APIs. Forgejo speaks Gitea's.
const (
	GitHub Kind = "github"
	GitLab Kind = "gitlab"
	Gitea  Kind = "gitea"
)

// ParseKind reads a forge's name. The empty name means that it is to be detected.
func ParseKind(name string) (Kind, error) {
	switch kind := Kind(strings.ToLower(name)); kind {
	case "", GitHub, GitLab, Gitea:
		return kind, nil
	case "forgejo":
		return Gitea, nil
	default:
		return "", fmt.Errorf("unknown forge %q: use github, gitlab, gitea or forgejo", name)
	}
}

// Credential is an access token, or for Gitea also a user's password.
type Credential struct{ Username, Secret string }

// Options say where the repository is and how to sign in.
type Options struct {
	// Repository is the URL that Git uses, over HTTP(S) or SSH.
	Repository string
	// Kind is detected if empty.
	Kind Kind
	// URL is the forge's web address, where it doesn't follow from Repository.
	URL string
	// Credential is asked for each request, so that tokens can be rotated.
	Credential func(ctx context.Context, kind Kind, site *url.URL) (Credential, error)
	// Transport defaults to http.DefaultTransport.
	Transport http.RoundTripper
}

// Client is one repository on a forge. It is safe for concurrent use.
type Client struct {
	options Options
	site    *url.URL
	path    string

	mu  sync.Mutex
	api *api
}

// api is a client whose kind of forge is known.
type api struct {
	*scm.Client
	kind Kind
	repo string // owner/name, or GitLab's path with its groups
}

// New checks the options. It sends no request, so a forge that is down delays nothing.
func New(options Options) (*Client, error) {
	site, path, err := locate(options.Repository, options.URL)
	if err != nil {
		return nil, err
	}
	if options.Transport == nil {
		options.Transport = http.DefaultTransport
	}
	return &Client{options: options, site: site, path: path}, nil
}

func (c *Client) connect(ctx context.Context) (*api, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.api != nil {
		return c.api, nil
	}
	kind, err := c.detect(ctx)
	if err != nil {
		return nil, err
	}
	root, repo := c.apiRoot(kind)
	// For the calls made here Gitea's API is GitHub's. The library's own Gitea
	// driver takes neither a context nor a transport.
	driver := github.New
	if kind == GitLab {
		driver = gitlab.New
	}
	client, err := driver(root.String())
	if err != nil {
		return nil, err
	}
	client.Client = &http.Client{Timeout: requestTimeout, Transport: &transport{
		next: c.options.Transport, kind: kind, root: root,
		credential: func(ctx context.Context) (Credential, error) { return c.options.Credential(ctx, kind, c.site) },
	}}
	c.api = &api{Client: client, kind: kind, repo: repo}
	return c.api, nil
}

// describe says what was being done, without the URL that net/http puts in front.
func describe(doing string, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}
