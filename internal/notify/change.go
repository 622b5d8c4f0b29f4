package notify

import (
	"fmt"
	"time"

	"kedge/internal/failure"
)

// Change is a change of state, as a generic webhook receives it. Its texts are masked.
type Change struct {
	Format      int    `json:"format"`
	Type        string `json:"type"`
	ID          string `json:"id"`
	Environment string `json:"environment"`
	Cluster     string `json:"cluster,omitempty"`
	// Release is empty for a change to the whole environment.
	Release  string        `json:"release,omitempty"`
	State    string        `json:"state"`
	Revision int           `json:"revision,omitempty"`
	Commit   string        `json:"commit,omitempty"`
	Stage    failure.Stage `json:"stage,omitempty"`
	Message  string        `json:"message,omitempty"`
	Hint     string        `json:"hint,omitempty"`
	// Warning marks a change that needs a person.
	Warning bool      `json:"warning"`
	Time    time.Time `json:"time"`
}

// String reads as "prod/web failed (revision 3, commit 9fceb02): the cause".
func (c Change) String() string {
	text := c.Environment
	if c.Release != "" {
		text += "/" + c.Release
	}
	if c.Cluster != "" {
		text += " in " + c.Cluster
	}
	text += " " + c.State
	switch {
	case c.Revision > 0 && c.Commit != "":
		text += fmt.Sprintf(" (revision %d, commit %.7s)", c.Revision, c.Commit)
	case c.Commit != "":
		text += fmt.Sprintf(" (commit %.7s)", c.Commit)
	}
	if c.Message != "" {
		text += ": " + c.Message
	}
	return text
}
