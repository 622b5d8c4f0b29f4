package forge

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/jenkins-x/go-scm/scm"
)

const (
	pageSize = 100
	// maxBodyBytes keeps a description below GitHub's 65,536 characters.
	maxBodyBytes = 60_000
)

// PullRequest is what GitLab calls a merge request.
type PullRequest struct {
	Number int    `json:"number"`
	URL    string `json:"url"`
	Branch string `json:"branch"`
	Open   bool   `json:"-"`
}

// Proposal is the content of a pull request. Its Topic is the same whenever the
// same thing is proposed; its Branch is the Topic, a slash and any suffix.
type Proposal struct {
	Topic, Branch, Base string
	Title, Body         string
}

// marker identifies a topic's pull request after its branch was deleted.
func marker(topic string) string { return "<!-- " + topic + " -->" }

func (p Proposal) input() *scm.PullRequestInput {
	body := p.Body
	if len(body) > maxBodyBytes {
		body = body[:strings.LastIndexByte(body[:maxBodyBytes], '\n')+1] + "\nThe commit message has the rest.\n"
	}
	// The marker goes first, so that trailers stay last when a squash merge takes the description.
	return &scm.PullRequestInput{Title: p.Title, Body: marker(p.Topic) + "\n" + body}
}

// Create opens a pull request for a branch that has been pushed.
func (c *Client) Create(ctx context.Context, proposal Proposal) (*PullRequest, error) {
	api, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	input := proposal.input()
	input.Head, input.Base = proposal.Branch, proposal.Base
	created, _, err := api.PullRequests.Create(ctx, api.repo, input)
	if err != nil {
		return nil, describe("opening the pull request", err)
	}
	return &PullRequest{Number: created.Number, URL: created.Link, Branch: proposal.Branch, Open: true}, nil
}

// Update replaces a pull request's title and description.
func (c *Client) Update(ctx context.Context, number int, proposal Proposal) error {
	api, err := c.connect(ctx)
	if err != nil {
		return err
	}
	_, _, err = api.PullRequests.Update(ctx, api.repo, number, proposal.input())
	return describe("updating the pull request", err)
}

// FindOpen returns the topic's open pull request against base, or nil.
func (c *Client) FindOpen(ctx context.Context, topic, base string) (*PullRequest, error) {
	return c.find(ctx, topic, base, true)
}

// FindClosed returns the topic's pull request if it is among those lately merged or declined, or nil.
func (c *Client) FindClosed(ctx context.Context, topic, base string) (*PullRequest, error) {
	return c.find(ctx, topic, base, false)
}

func (c *Client) find(ctx context.Context, topic, base string, open bool) (*PullRequest, error) {
	api, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	list := api.listPulls
	if api.kind == GitLab {
		list = api.listMergeRequests
	}
	for page := 1; page != 0 && (open || page <= 3); {
		var found []listed
		if found, page, err = list(ctx, page, open); err != nil {
			return nil, describe("listing pull requests", err)
		}
		for _, pull := range found {
			if pull.Open == open && pull.base == base && pull.isAbout(topic) {
				return &pull.PullRequest, nil
			}
		}
	}
	return nil, nil
}

// listed is a pull request with what is needed to recognise it.
type listed struct {
	PullRequest
	base, body string
	fromFork   bool
}

// isAbout never takes a fork's pull request for ours, since anyone can open one.
func (l listed) isAbout(topic string) bool {
	suffix, ours := strings.CutPrefix(l.Branch, topic+"/")
	return !l.fromFork && (ours && !strings.Contains(suffix, "/") || !l.Open && strings.Contains(l.body, marker(topic)))
}

func (a *api) listPulls(ctx context.Context, page int, open bool) (found []listed, next int, err error) {
	pulls, response, err := a.PullRequests.List(ctx, a.repo, &scm.PullRequestListOptions{Page: page, Size: pageSize, Open: open, Closed: !open})
	if err != nil {
		return nil, 0, err
	}
	for _, pull := range pulls {
		found = append(found, listed{
			Number: pull.Number, URL: pull.Link, Branch: pull.Source, Open: !pull.Closed,
			base: pull.Target, body: pull.Body, fromFork: pull.Head.Repo.ID != pull.Base.Repo.ID,
		})
	}
	return found, response.Page.Next, nil
}

// listMergeRequests is one request a page, where the library's List adds two for each entry.
func (a *api) listMergeRequests(ctx context.Context, page int, open bool) (found []listed, next int, err error) {
	state := "all" // GitLab's "closed" leaves out the merged ones
	if open {
		state = "opened"
	}
	response, err := a.Do(ctx, &scm.Request{Method: http.MethodGet, Path: fmt.Sprintf(
		"api/v4/projects/%s/merge_requests?state=%s&page=%d&per_page=%d", url.PathEscape(a.repo), state, page, pageSize)})
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = response.Body.Close() }()
	var requests []struct {
		Number        int    `json:"iid"`
		State         string `json:"state"`
		URL           string `json:"web_url"`
		Description   string `json:"description"`
		Source        string `json:"source_branch"`
		Target        string `json:"target_branch"`
		SourceProject int    `json:"source_project_id"`
		TargetProject int    `json:"target_project_id"`
	}
	if err := json.NewDecoder(response.Body).Decode(&requests); err != nil {
		return nil, 0, err
	}
	for _, r := range requests {
		found = append(found, listed{
			Number: r.Number, URL: r.URL, Branch: r.Source, Open: r.State == "opened",
			base: r.Target, body: r.Description, fromFork: r.SourceProject != r.TargetProject,
		})
	}
	return found, response.Page.Next, nil
}
