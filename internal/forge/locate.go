package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	gittransport "github.com/go-git/go-git/v5/plumbing/transport"

	"kedge/internal/failure"
)

// locate splits a Git URL into the forge's web address and the repository's path below it.
func locate(repository, address string) (site *url.URL, repo string, err error) {
	endpoint, err := gittransport.NewEndpoint(repository)
	if err != nil {
		return nil, "", errors.New("the repository's URL can't be read") // err quotes it, password and all
	}
	if endpoint.Host == "" {
		return nil, "", fmt.Errorf("%s is a folder, not a repository on GitHub, GitLab, Gitea or Forgejo", repository)
	}
	repo = strings.TrimSuffix(strings.Trim(endpoint.Path, "/"), ".git")
	switch {
	case address != "":
		site, err = url.Parse(strings.TrimRight(address, "/"))
		if err != nil || site.Host == "" || site.Scheme != "http" && site.Scheme != "https" {
			return nil, "", errors.New("the forge's address must look like https://git.example.com")
		}
		site.User = nil
		return site, strings.TrimPrefix(repo, strings.Trim(site.Path, "/")+"/"), nil
	case endpoint.Protocol == "http" || endpoint.Protocol == "https":
		site = &url.URL{Scheme: endpoint.Protocol, Host: endpoint.Host}
		if endpoint.Port != 0 {
			site.Host += fmt.Sprintf(":%d", endpoint.Port)
		}
		return site, repo, nil
	default:
		return &url.URL{Scheme: "https", Host: endpoint.Host}, repo, nil
	}
}

// apiRoot returns the address that a driver starts from, and the repository's name there.
func (c *Client) apiRoot(kind Kind) (root *url.URL, repo string) {
	switch {
	case kind == GitLab:
		return c.site, c.path
	case kind == Gitea:
		// Gitea has no nested groups, so what precedes owner/name is where it is mounted.
		owner, name := path.Split(c.path)
		mount, owner := path.Split(path.Clean(owner))
		return c.site.JoinPath(mount, "api/v1"), owner + "/" + name
	case c.site.Host == "github.com" || strings.HasSuffix(c.site.Host, ".ghe.com"):
		return &url.URL{Scheme: "https", Host: "api." + c.site.Host}, c.path
	default:
		return c.site.JoinPath("api/v3"), c.path
	}
}

// detect knows the public forges by name and asks any other, without a
// credential, for an endpoint that only one of the APIs has.
func (c *Client) detect(ctx context.Context) (Kind, error) {
	switch {
	case c.options.Kind != "":
		return c.options.Kind, nil
	case c.site.Host == "github.com":
		return GitHub, nil
	case c.site.Host == "gitlab.com":
		return GitLab, nil
	}
	for _, probe := range []struct {
		kind Kind
		path string
	}{{Gitea, "version"}, {GitLab, "api/v4/version"}, {GitHub, "meta"}} {
		root, _ := c.apiRoot(probe.kind)
		found, err := c.serves(ctx, root.JoinPath(probe.path))
		if err != nil {
			return "", failure.New(failure.Source, "reaching %s: %w", c.site, err).Retry().
				WithHint("if the forge's web address is another, give it with --forge-url")
		}
		if found {
			return probe.kind, nil
		}
	}
	return "", failure.New(failure.Source, "%s answers like none of GitHub, GitLab, Gitea and Forgejo", c.site).
		WithHint("name it with --forge, and its web address with --forge-url")
}

func (c *Client) serves(ctx context.Context, endpoint *url.URL) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint.String(), nil)
	if err != nil {
		return false, err
	}
	response, err := c.options.Transport.RoundTrip(request)
	if err != nil {
		return false, err
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK, http.StatusUnauthorized, http.StatusForbidden:
		return strings.Contains(response.Header.Get("Content-Type"), "json"), nil
	default:
		return false, nil
	}
}
