package revision

import (
	"encoding/json"
	"strconv"
	"time"

	"kedge/internal/environment"
	"kedge/internal/failure"
)

// Format is the version of Record and Ledger. A revision of a newer one is left alone.
const Format = 1

// Operation says which hooks a revision runs.
type Operation string

// The operations; each is also the suffix of Helm's hook events for it.
const (
	Install  Operation = "install"
	Upgrade  Operation = "upgrade"
	Rollback Operation = "rollback"
	Delete   Operation = "delete"
)

// Retry says what makes kedge take up a failed revision again.
type Retry string

// The ways to retry; none is the empty one.
const (
	RetryLater     Retry = "later"      // after a backoff
	RetryWhenReady Retry = "when-ready" // once the objects have turned ready
)

// Record is what kedge adds to a revision. It is kept twice: in annotations,
// which are cheap to list, and in the payload, which survives when the Helm
// client rewrites the Secret, as `helm test` does.
type Record struct {
	Format       int    `json:"format"`
	Environment  string `json:"environment"`
	Folder       string `json:"folder"`
	Commit       string `json:"commit"`
	InputDigest  string `json:"inputDigest"`
	ChartName    string `json:"chartName"`
	ChartVersion string `json:"chartVersion"`
	ChartDigest  string `json:"chartDigest"`

	Settings Settings `json:"settings"`
	Progress `json:"progress"`
}

// Settings are those that the agent needs when Git is away or the folder is gone.
type Settings struct {
	Timeout   time.Duration         `json:"timeout"`
	Wait      bool                  `json:"wait"`
	Hooks     bool                  `json:"hooks"`
	Adopt     bool                  `json:"adopt,omitempty"`
	History   int                   `json:"history"`
	OnFailure environment.OnFailure `json:"onFailure"`
	Drift     environment.Drift     `json:"drift"`
	DependsOn []Key                 `json:"dependsOn,omitempty"`
}

// Progress is how far a revision got, so that whoever comes next can finish it.
type Progress struct {
	Operation Operation `json:"operation"`
	// HooksDone counts the operation's hooks that succeeded, in running order.
	HooksDone int `json:"hooksDone,omitempty"`
	// Attempt counts how often an uninstall was forced to run its hooks again.
	Attempt int `json:"attempt,omitempty"`
	// Applied says that every object was applied and the old ones pruned.
	Applied bool `json:"applied,omitempty"`

	Stage failure.Stage `json:"stage,omitempty"`
	Cause string        `json:"cause,omitempty"` // masked
	Hint  string        `json:"hint,omitempty"`
	Retry Retry         `json:"retry,omitempty"`

	// Restores is the number of the revision that this one is a copy of.
	Restores int `json:"restores,omitempty"`
	// Rejected names the inputs whose failure led to this copy, so that they aren't tried again.
	Rejected *Rejection `json:"rejected,omitempty"`
}

// Rejection is a failed revision that a later one undid.
type Rejection struct {
	Commit      string        `json:"commit"`
	InputDigest string        `json:"inputDigest"`
	Stage       failure.Stage `json:"stage"`
	Cause       string        `json:"cause"`
}

const (
	formatAnnotation   = "kedge.dev/format"
	settingsAnnotation = "kedge.dev/settings"
	progressAnnotation = "kedge.dev/progress"
)

func (r *Record) plainAnnotations() map[string]*string {
	return map[string]*string{
		"kedge.dev/environment": &r.Environment, "kedge.dev/release": &r.Folder, "kedge.dev/commit": &r.Commit,
		"kedge.dev/input-digest": &r.InputDigest, "kedge.dev/chart": &r.ChartName,
		"kedge.dev/chart-version": &r.ChartVersion, "kedge.dev/chart-digest": &r.ChartDigest,
	}
}

func (r Record) annotations() map[string]*string {
	if r.Format == 0 {
		return nil
	}
	annotations := r.plainAnnotations()
	settings, _ := json.Marshal(r.Settings) // plain data always encodes
	progress, _ := json.Marshal(r.Progress)
	annotations[formatAnnotation] = new(strconv.Itoa(r.Format))
	annotations[settingsAnnotation] = new(string(settings))
	annotations[progressAnnotation] = new(string(progress))
	return annotations
}

// recordFromAnnotations returns an empty record for damaged annotations: the payload has another copy.
func recordFromAnnotations(annotations map[string]string) Record {
	var r Record
	r.Format, _ = strconv.Atoi(annotations[formatAnnotation])
	if r.Format != Format {
		return r
	}
	for name, field := range r.plainAnnotations() {
		*field = annotations[name]
	}
	if json.Unmarshal([]byte(annotations[settingsAnnotation]), &r.Settings) != nil ||
		json.Unmarshal([]byte(annotations[progressAnnotation]), &r.Progress) != nil {
		return Record{}
	}
	return r
}
