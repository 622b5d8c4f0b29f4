package ownership

import (
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"kedge/internal/cluster"
)

// Write is how to bring an object to its desired state within the rule.
type Write struct {
	// Managers, if any, must replace the object's managedFields first. An apply
	// removes exactly the fields that kedge holds and leaves out, so a field to
	// remove becomes kedge's here, and one to leave alone stops being so.
	Managers []metav1.ManagedFieldsEntry
	// Object is then to be applied with force. It has no field that is in conflict.
	Object *unstructured.Unstructured
}

// WriteOptions modify a Write.
type WriteOptions struct {
	// KeepAdded leaves the fields that people added.
	KeepAdded bool
	// Clear names defaulted fields, as the server does in errors, that must go for the desired object to be valid.
	Clear []string
}

// Wanted returns the live object as a write would leave it, if nothing were in conflict.
func (j *Judgement) Wanted(options WriteOptions) *unstructured.Unstructured {
	return j.undo(func(d Difference) bool { return d.Outcome != Leave && (!d.extra() || !options.KeepAdded) })
}

// Write plans the write.
func (j *Judgement) Write(options WriteOptions) Write {
	object := runtime.DeepCopyJSON(j.desired)
	all := make(managers, len(j.managers))
	for i, m := range j.managers {
		all[i] = new(*m)
	}
	own := all.with(cluster.Manager, metav1.ManagedFieldsOperationApply, j.Live.GetAPIVersion())
	omit := func(path Path) {
		assign(object, path, nil)
		own.fields = own.fields.RecursiveDifference(fieldpath.NewSet(path))
	}
	remove := func(path Path) {
		taken := all.take(path)
		eachField(path, j.Live.Object, taken.Insert)
		own.fields = own.fields.Union(taken)
	}
	for _, path := range j.ceded {
		omit(path)
	}
	copyMarks(object, j.desired)
	for _, d := range j.Differences {
		switch {
		case d.Outcome != Revert:
			omit(d.Path)
		case d.extra() && !options.KeepAdded:
			remove(d.Path)
		case d.Desired == nil && d.stillOwn && slices.ContainsFunc(all, func(m *manager) bool { return m.byHand() && m.touches(d.Path) }):
			remove(d.Path) // a manual apply of the same value would keep it
		}
	}
	if j.Live.GetLabels()[KeptLabel] != "" {
		remove(fieldPath("metadata", "labels", KeptLabel))
	}
	for _, field := range options.Clear {
		if path := dottedPath(field); j.isDefaulted(path) {
			remove(path)
		}
	}
	write := Write{Object: &unstructured.Unstructured{Object: object}}
	if entries := all.entries(); j.adopted || !reflect.DeepEqual(entries, j.managers.entries()) {
		write.Managers = entries
	}
	return write
}

// eachField visits the live fields in the maps below a path, defaulted ones too, which nobody holds.
func eachField(path Path, root map[string]any, visit func(Path)) {
	field, _ := lookup(root, path)
	fields, _ := field.(map[string]any)
	for name := range fields {
		here := extend(path, fieldpath.PathElement{FieldName: &name})
		visit(here)
		eachField(here, root, visit)
	}
}

func (j *Judgement) isDefaulted(path Path) bool {
	_, isLive := lookup(j.Live.Object, path)
	_, isDesired := lookup(j.desired, path)
	return isLive && !isDesired && !slices.ContainsFunc(j.managers, func(m *manager) bool { return m.role == applier && m.touches(path) })
}
