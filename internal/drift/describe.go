package drift

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"kedge/internal/cluster"
	"kedge/internal/layout"
	"kedge/internal/manifest"
	"kedge/internal/mask"
	"kedge/internal/ownership"
)

// maxValueLength bounds the values in a finding, which is stored and sent.
const maxValueLength = 200

// Describe turns a difference into a finding with masked values, as yet without its release.
func Describe(masker *mask.Masker, id manifest.ID, d ownership.Difference) Finding {
	writer, written := d.Writer()
	stored, live := show(masker, id, d.Field, d.Desired), show(masker, id, d.Field, d.Live)
	if live != "" && mask.Replaces(live, stored) {
		live = mask.Hidden
	}
	finding := Finding{
		Object: id, Field: masker.Text(d.Field), Change: Changed, Writer: orUnknown(writer), Written: written, Seen: time.Now(),
		Stored: layout.Clip(stored, maxValueLength), Live: layout.Clip(live, maxValueLength), Detail: d.Reason,
		Action: map[ownership.Outcome]Action{ownership.Revert: Reported, ownership.Leave: Left, ownership.Conflict: Conflict}[d.Outcome],
	}
	switch {
	case d.Desired == nil:
		finding.Change = Added
	case d.Live == nil:
		finding.Change = Removed
	case strings.Contains(finding.Stored, mask.Hidden) && !strings.Contains(finding.Live, mask.Hidden):
		finding.Live = mask.Hidden // what stands in a secret's place is likely one too
	}
	return finding
}

func orUnknown(writer string) string { return cmp.Or(writer, UnknownWriter) }

func show(masker *mask.Masker, id manifest.ID, field string, value any) string {
	if value == nil {
		return ""
	}
	if id.GroupKind() == cluster.Secrets.GroupKind() && !strings.HasPrefix(field, "metadata.") {
		return mask.Hidden
	}
	masked := masker.Value(value)
	text, isText := masked.(string)
	if !isText || text == "" {
		encoded, _ := json.Marshal(masked) // it was decoded from JSON
		text = string(encoded)
	}
	return text
}
