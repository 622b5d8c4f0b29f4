package ownership

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Undone returns the live object with its differences undone. Sent as a dry
// run, it comes back as the server would store it, after defaults and admission.
func (j *Judgement) Undone() *unstructured.Unstructured { return j.undo(Difference.testable) }

func (j *Judgement) undo(chosen func(Difference) bool) *unstructured.Unstructured {
	undone := j.Live.DeepCopy()
	for _, d := range j.Differences {
		if chosen(d) {
			assign(undone.Object, d.Path, d.Desired)
		}
	}
	return undone
}

// testable leaves out what the server would refuse to undo, such as the growth of a volume.
func (d Difference) testable() bool {
	return d.Outcome != Leave || d.Desired == nil && !d.inForeignItem
}

// Confirm drops the differences that undoing would not change.
func (j *Judgement) Confirm(undone *unstructured.Unstructured) {
	j.Differences = slices.DeleteFunc(j.Differences, func(d Difference) bool {
		predicted, _ := lookup(undone.Object, d.Path)
		return d.testable() && equal(predicted, d.Live)
	})
}

// TrustManagers is for when no dry run is to be had: it drops the differences
// in fields that kedge still holds, which only admission is likely to have caused.
func (j *Judgement) TrustManagers() {
	j.Differences = slices.DeleteFunc(j.Differences, func(d Difference) bool { return d.stillOwn && d.writer == nil })
}
