package sync

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"kedge/internal/failure"
	"kedge/internal/layout"
	"kedge/internal/revision"
)

// State is where a release stands.
type State string

// The states of a release.
const (
	Pending      State = "pending"     // not looked at yet
	Waiting      State = "waiting"     // for another release
	Syncing      State = "syncing"     // rendering, running hooks or applying
	Progressing  State = "progressing" // applied, not yet ready
	Deployed     State = "deployed"
	Failed       State = "failed"
	Held         State = "held" // by a sync window
	Suspended    State = "suspended"
	Uninstalling State = "uninstalling"
	Removed      State = "removed"
	Disowned     State = "disowned" // handed back to Helm
)

// Status is what users are told about a release. Its texts are masked.
type Status struct {
	Environment string `json:"environment"`
	Release     string `json:"release"` // the folder's name
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
	State       State  `json:"state"`
	Revision    int    `json:"revision,omitempty"`
	// Commit is the one that the state is about: the revision's, or the one that failed or waits.
	Commit string `json:"commit,omitempty"`
	// GoodCommit is that of the last revision that deployed.
	GoodCommit   string        `json:"goodCommit,omitempty"`
	Chart        string        `json:"chart,omitempty"`
	ChartVersion string        `json:"chartVersion,omitempty"`
	ChartDigest  string        `json:"chartDigest,omitempty"`
	Stage        failure.Stage `json:"stage,omitempty"`
	Message      string        `json:"message,omitempty"`
	Hint         string        `json:"hint,omitempty"`
	// Healthy says that every object is ready now.
	Healthy bool `json:"healthy"`
	// Drift counts the open findings.
	Drift int `json:"drift,omitempty"`
	// Kept lists objects that are no longer rendered and were not deleted.
	Kept []string `json:"kept,omitempty"`
	// Started is when work on Commit began, and Since when State was entered.
	Started time.Time `json:"started,omitzero"`
	Since   time.Time `json:"since,omitzero"`
}

func (s Status) key() revision.Key { return revision.Key{Namespace: s.Namespace, Name: s.Name} }

func sortStatuses(statuses []Status) {
	slices.SortFunc(statuses, func(a, b Status) int {
		return cmp.Or(cmp.Compare(a.Release, b.Release), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}

// with sets the state, and the stage, message and hint of an error that is masked already.
func (s Status) with(state State, err error) Status {
	s.State = state
	var messages []string
	for _, each := range failure.All(err) {
		s.Stage, s.Hint = cmp.Or(s.Stage, each.Stage), cmp.Or(s.Hint, each.Hint)
		messages = append(messages, each.Error())
	}
	s.Message = layout.Clip(strings.Join(messages, "\n"), maxMessage)
	return s
}

func (s Status) at(stage failure.Stage) Status {
	s.Stage = cmp.Or(s.Stage, stage)
	return s
}

// maxMessage bounds a message, which is stored and sent on.
const maxMessage = 3000
