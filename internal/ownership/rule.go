package ownership

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"kedge/internal/cluster"
	"kedge/internal/manifest"
)

// Outcome is what may be done about a difference.
type Outcome int

// The outcomes. Ceded fields and those of controllers are no differences at all.
const (
	Revert   Outcome = iota
	Leave            // report it, for it may be the only copy
	Conflict         // report it, and don't force
)

// Verdict is an outcome and, unless it is Revert, the reason.
type Verdict struct {
	Outcome Outcome
	Reason  string
}

// Terms are what the rule needs to know beyond the two objects.
type Terms struct {
	// Ignore holds JSON pointers, in which * stands for every key or item.
	Ignore     []string
	Autoscaled bool
	// Contested lists fields that another writer keeps putting back.
	Contested []string
	// Adopt allows taking the fields of whichever tool deployed the object before.
	Adopt bool
}

// Judgement is the rule applied to one live object.
type Judgement struct {
	Differences []Difference
	Live        *unstructured.Unstructured

	// desired holds the live values of the ceded fields.
	desired  map[string]any
	ceded    []Path
	managers managers
	adopted  bool
}

// Judge compares a live object with the desired one, and changes neither.
func Judge(desired, live *unstructured.Unstructured, terms Terms) *Judgement {
	j := &Judgement{Live: live, desired: desired.Object, managers: readManagers(live)}
	if pointers := cededPointers(desired, terms); len(pointers) > 0 {
		j.desired = runtime.DeepCopyJSON(desired.Object)
		j.ceded = cede(j.desired, live.Object, pointers, j.managers.union())
		copyMarks(j.desired, desired.Object)
	}
	if terms.Adopt && j.managers.own() == nil {
		j.adopt()
	}
	j.Differences = compare(j.desired, live.Object, j.managers)
	for i, d := range j.Differences {
		j.Differences[i].Verdict = verdictOn(d, live, terms)
	}
	return j
}

var (
	finalizers  = fieldPath("metadata", "finalizers")
	secretData  = fieldPath("data")
	storageSize = fieldPath("spec", "resources", "requests", "storage")
)

// verdictOn is the table of who may write a field; the first row that fits decides.
func verdictOn(d Difference, live *unstructured.Unstructured, terms Terms) Verdict {
	kind := live.GroupVersionKind().GroupKind()
	extra := d.extra()
	switch {
	case extra && kind == cluster.Secrets.GroupKind() && hasPrefix(d.Path, secretData):
		return Verdict{Leave, "a key that was added to a Secret may be the only copy"}
	case extra && hasPrefix(d.Path, finalizers):
		return Verdict{Leave, "an added finalizer guards against deletion"}
	case kind == cluster.Claims.GroupKind() && d.Path.Equals(storageSize) && grew(d):
		return Verdict{Leave, "a volume can't shrink"}
	case extra && d.writer.role == inherited:
		return Verdict{Leave, "it dates from before adoption"}
	case extra && d.inForeignItem:
		return Verdict{Leave, "it is part of an item that a controller added"}
	case extra && isImmutable(d.Path, live):
		return Verdict{Leave, "it is immutable"}
	case d.ByPerson():
		return Verdict{Outcome: Revert}
	case d.writer != nil && d.writer.role == applier:
		return Verdict{Conflict, d.writer.Manager + " applies another value"}
	case slices.Contains(terms.Contested, d.Field):
		return Verdict{Conflict, "it keeps being changed back"}
	default:
		return Verdict{Outcome: Revert}
	}
}

func isImmutable(path Path, live *unstructured.Unstructured) bool {
	return slices.ContainsFunc(manifest.ImmutableFields(live), func(field string) bool { return hasPrefix(path, dottedPath(field)) })
}

func grew(d Difference) bool {
	desired, desiredIsSize := quantity(d.Desired)
	live, liveIsSize := quantity(d.Live)
	return desiredIsSize && liveIsSize && live.Cmp(desired) > 0
}

// extra reports a field that another writer added.
func (d Difference) extra() bool { return d.Desired == nil && d.writer != nil }

// ByPerson reports a field that a person's tool wrote.
func (d Difference) ByPerson() bool { return d.writer != nil && d.writer.role == person }

// Writer returns the field manager that wrote the live value and when, as far as that is recorded.
func (d Difference) Writer() (string, time.Time) {
	switch {
	case d.writer == nil:
		return "", time.Time{}
	case d.writer.Time == nil:
		return d.writer.Manager, time.Time{}
	default:
		return d.writer.Manager, d.writer.Time.Time
	}
}

// Conflicts returns the differences that must not be forced.
func (j *Judgement) Conflicts() []Difference {
	return slices.DeleteFunc(slices.Clone(j.Differences), func(d Difference) bool { return d.Outcome != Conflict })
}

// Creator names the tool that made an object which kedge has never applied, and reports whether it is one.
func (j *Judgement) Creator() (string, bool) {
	if j.managers.own() != nil {
		return "", false
	}
	for _, m := range j.managers {
		if m.Subresource == "" {
			return m.Manager, true
		}
	}
	return "", true
}
