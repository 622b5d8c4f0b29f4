package forge

import (
	"context"
	"errors"
	"strings"
	"unicode/utf16"

	"github.com/jenkins-x/go-scm/scm"

	"kedge/internal/layout"
)

// maxDescription is GitHub's limit, the lowest of the three.
const maxDescription = 140

// State is how a commit fares in an environment.
type State string

// The states that every forge can show.
const (
	Pending State = "pending"
	Success State = "success"
	Failure State = "failure"
)

// Status is the mark that a forge shows beside a commit.
type Status struct {
	State State
	// Name tells statuses apart, such as kedge/prod. A later one replaces an earlier one of its name.
	Name string
	// Description is cut to what forges accept. The caller masks it.
	Description string
}

// SetStatus marks a commit. failure.IsTemporary tells whether to try again.
func (c *Client) SetStatus(ctx context.Context, commit string, status Status) error {
	api, err := c.connect(ctx)
	if err != nil {
		return err
	}
	_, _, err = api.Repositories.CreateStatus(ctx, api.repo, commit, &scm.StatusInput{
		State: scm.ToState(string(status.State)), Label: status.Name, Desc: shorten(status.Description),
	})
	// GitLab refuses to set the pending state that a commit has already.
	if refused, ok := errors.AsType[*refusal](err); ok && status.State == Pending && strings.Contains(refused.body, "Cannot transition status") {
		return nil
	}
	return describe("setting the commit status", err)
}

// shorten makes one line that GitHub accepts: it refuses four-byte characters too.
func shorten(text string) string {
	var kept []rune
	for _, r := range strings.Join(strings.Fields(text), " ") {
		if utf16.RuneLen(r) == 1 {
			kept = append(kept, r)
		}
	}
	return layout.Line(string(kept), maxDescription)
}
