package apply

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kedge/internal/cluster"
	"kedge/internal/failure"
	"kedge/internal/manifest"
	"kedge/internal/ownership"
)

// ReplaceAnnotation with the value "true" lets a sync delete and recreate an object whose immutable fields change.
const ReplaceAnnotation = "kedge.dev/replace"

// The server has no code for an immutable field, only these wordings.
var immutableWordings = []string{"immutable", "may not change", "may not be changed", "cannot change", "updates to "}

func isImmutable(cause metav1.StatusCause) bool {
	// A message may quote the refused value first, which is the user's text.
	message := cause.Message[max(0, strings.LastIndex(cause.Message, `}: `)):]
	return slices.ContainsFunc(immutableWordings, func(wording string) bool { return strings.Contains(message, wording) })
}

// Immutable is a write that was refused for immutable fields, and for nothing else.
type Immutable struct {
	ID     manifest.ID
	Fields []string
	answer error
}

// Unwrap returns the server's answer, without which the refusal would pass for a failure of the network.
func (e *Immutable) Unwrap() error { return e.answer }

func (e *Immutable) Error() string {
	return fmt.Sprintf("%s: %s is immutable", e.ID, strings.Join(e.Fields, ", "))
}

// Explain turns the server's refusal of a write into a failure that names the object. The judgement may be nil.
func Explain(id manifest.ID, err error, judgement *ownership.Judgement) error {
	if _, explained := errors.AsType[*failure.Error](err); explained || err == nil {
		return err
	}
	if fields := immutableFields(err, judgement); len(fields) > 0 {
		refusal := &failure.Error{Stage: failure.API, Err: &Immutable{id, fields, err}, Temporary: true}
		if ownership.Indelible(id) {
			return refusal.WithHint("keep the old value, or give the object a new name")
		}
		return refusal.WithHint(`keep the old value, or annotate the object with %s: "true" to have it deleted and made anew`, ReplaceAnnotation)
	}
	if id.GroupKind() == cluster.Secrets.GroupKind() {
		if before, _, quotesData := strings.Cut(err.Error(), ", got "); quotesData {
			return failure.New(failure.API, "%s: %s", id, before)
		}
	}
	return failure.New(failure.API, "%s: %w", id, err).Retry()
}

func immutableFields(err error, judgement *ownership.Judgement) []string {
	var fields []string
	for _, cause := range cluster.Causes(err) {
		if !apierrors.IsInvalid(err) || !isImmutable(cause) {
			return nil
		}
		fields = append(fields, cause.Field)
	}
	// Of a StatefulSet or a claim the server only says that the spec changed.
	if slices.Contains(fields, "spec") && judgement != nil {
		if known := manifest.ImmutableChanges(judgement.Live, judgement.Wanted(ownership.WriteOptions{})); len(known) > 0 {
			return known
		}
	}
	return slices.Compact(fields)
}

// Conflict returns the refusal of an object in which another system holds rendered fields, or nil.
func Conflict(id manifest.ID, judgement *ownership.Judgement) error {
	var conflicts []error
	for _, d := range judgement.Conflicts() {
		manager, _ := d.Writer()
		conflicts = append(conflicts, failure.New(failure.Ownership, "%s: conflict over %s, which %s applies with another value", id, d.Field, manager).
			WithHint("stop rendering the field, list it in drift.ignore, or make %s give it up", manager).Retry())
	}
	return errors.Join(conflicts...)
}
