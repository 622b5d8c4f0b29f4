package revision

import (
	"encoding/json"
	"time"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"

	"kedge/internal/manifest"
	"kedge/internal/mask"
)

// Content is the payload of a revision.
type Content struct {
	Manifest string
	// Values are the user's, merged and decrypted; Defaults are the chart's.
	Values   map[string]any
	Defaults json.RawMessage
	Hooks    []*releasev1.Hook
	Notes    string
	Metadata *chartv2.Metadata

	Description   string
	FirstDeployed time.Time
	Ledger

	// stored is the payload as it was read, whose other fields are written back unchanged.
	stored helmRelease
}

// Ledger is the part of kedge's record that is too large or too secret for annotations.
type Ledger struct {
	// SecretPaths point to the decrypted leaves of Values; SecretTexts were decrypted from manifests.
	SecretPaths [][]string `json:"secretPaths,omitempty"`
	SecretTexts []string   `json:"secretTexts,omitempty"`
	// Leftovers are objects of earlier revisions that this one has yet to prune.
	Leftovers []manifest.ID `json:"leftovers,omitempty"`
	// Reached lists the objects that a revision which failed halfway did apply.
	Reached []manifest.ID `json:"reached,omitempty"`
}

// Secrets returns the decrypted values in the revision, so that they can be masked without a key.
func (c *Content) Secrets() []string {
	return append(mask.At(c.Values, c.SecretPaths), c.SecretTexts...)
}

// Copy returns the content for a new revision: without the chart's files, and with no hook run yet.
func (c *Content) Copy() *Content {
	fresh := *c
	fresh.stored, fresh.Hooks = helmRelease{}, nil
	for _, hook := range c.Hooks {
		fresh.Hooks = append(fresh.Hooks, new(*hook))
		fresh.Hooks[len(fresh.Hooks)-1].LastRun = releasev1.HookExecution{}
	}
	return &fresh
}
