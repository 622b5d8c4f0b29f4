// Package drift compares live objects with what a release last applied, says
// what differs and who did it, and puts it right. It never renders or deletes.
package drift

import (
	"time"

	"kedge/internal/manifest"
)

// Change is the way in which the cluster departs from the stored revision.
type Change string

// The kinds of change.
const (
	Changed   Change = "changed"
	Added     Change = "added"
	Removed   Change = "removed"
	Deleted   Change = "deleted"   // the whole object
	Recreated Change = "recreated" // the whole object
	Release   Change = "release"   // helm upgrade, rollback or uninstall by hand
)

// Action is what kedge did about a finding.
type Action string

// The actions. All but Reverted leave the finding open.
const (
	Reverted Action = "reverted"
	Reported Action = "reported" // it could be reverted, but the mode or the command says to look only
	Left     Action = "left"     // reverting it might lose the only copy of something
	Conflict Action = "conflict" // another system holds the field or the object
	Failed   Action = "failed"   // the repair was refused
)

// UnknownWriter stands for the author of a removal or deletion, which Kubernetes doesn't record.
const UnknownWriter = "unknown"

// Finding is one difference. Its texts are masked.
type Finding struct {
	Environment string      `json:"environment"`
	Release     string      `json:"release"`
	Object      manifest.ID `json:"object"`
	Field       string      `json:"field,omitempty"`
	Change      Change      `json:"change"`
	Stored      string      `json:"stored,omitempty"`
	Live        string      `json:"live,omitempty"`
	// Writer is a field manager, which names a tool and never a person.
	Writer  string    `json:"writer"`
	Written time.Time `json:"written,omitzero"`
	Seen    time.Time `json:"seen"`
	Action  Action    `json:"action"`
	Detail  string    `json:"detail,omitempty"`
}

// Same reports whether two findings tell of the same difference and outcome, whenever they were seen.
func (f Finding) Same(other Finding) bool {
	f.Seen, f.Written = other.Seen, other.Written
	return f == other
}
