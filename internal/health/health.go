// Package health tells whether an object is ready, and if it isn't, why.
package health

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Phase is how far an object is from ready.
type Phase uint8

// The phases.
const (
	Progressing Phase = iota
	Ready
	// Finished is a Job or Pod that ran to its end.
	Finished
	// Stalled has given up for now, and may recover.
	Stalled
	// Failed is a Job or Pod that ended badly, for good.
	Failed
)

// Health is a phase and, short of ready, the reason.
type Health struct {
	Phase  Phase
	Reason string
}

// Good reports an object that nobody needs to wait for.
func (h Health) Good() bool { return h.Phase == Ready || h.Phase == Finished }

// Ended reports a Job or Pod that will run no more.
func (h Health) Ended() bool { return h.Phase == Finished || h.Phase == Failed }

// Of judges an object by its status. It follows kstatus, except that a Job is
// ready only when it has finished, a failed Pod never is, a claim need not be bound before it is used,
// and pods that are updated only on deletion may be old.
func Of(object *unstructured.Unstructured) Health {
	paused, _, _ := unstructured.NestedBool(object.Object, "spec", "paused")
	switch object.GroupVersionKind().GroupKind().String() {
	case "Job.batch":
		return ofJob(object)
	case "Pod":
		switch text(object.Object, "status", "phase") {
		case "Succeeded":
			return Health{Phase: Finished}
		case "Failed":
			return Health{Failed, cmp.Or(podTrouble(object).reason, "the pod failed")}
		}
	case "Deployment.apps":
		if paused {
			return Health{Phase: Ready}
		}
	case "DaemonSet.apps":
		if text(object.Object, "spec", "updateStrategy", "type") == "OnDelete" {
			object = asUpdated(object)
		}
	case "PersistentVolumeClaim":
		if awaitsPod(object) {
			return Health{Phase: Ready}
		}
	}
	result, err := status.Compute(object)
	switch {
	case err != nil:
		return Health{Phase: Ready} // a status that follows no convention can't be awaited
	case result.Status == status.CurrentStatus:
		return Health{Phase: Ready}
	case result.Status == status.FailedStatus:
		return Health{Stalled, result.Message}
	default:
		return Health{Progressing, result.Message}
	}
}

// asUpdated counts a DaemonSet's old pods as new ones, for when only a person will replace them.
func asUpdated(daemonSet *unstructured.Unstructured) *unstructured.Unstructured {
	updated := daemonSet.DeepCopy()
	if status, has := updated.Object["status"].(map[string]any); has {
		status["updatedNumberScheduled"] = status["desiredNumberScheduled"]
	}
	return updated
}

// awaitsPod reports a claim for which no volume has been ordered. Most classes
// order one only for the first pod, which may be a later hook's or a CronJob's.
func awaitsPod(claim *unstructured.Unstructured) bool {
	return text(claim.Object, "status", "phase") == "Pending" && claim.GetDeletionTimestamp() == nil &&
		text(claim.Object, "metadata", "annotations", "volume.kubernetes.io/storage-provisioner") == ""
}

func ofJob(job *unstructured.Unstructured) Health {
	for _, condition := range items(job.Object, "status", "conditions") {
		switch {
		case condition["status"] != "True":
		case condition["type"] == "Complete":
			return Health{Phase: Finished}
		case condition["type"] == "Failed":
			return Health{Failed, explain(condition)}
		}
	}
	if suspended, _, _ := unstructured.NestedBool(job.Object, "spec", "suspend"); suspended {
		return Health{Phase: Ready}
	}
	return Health{Progressing, "it has not finished"}
}

// RunsToEnd reports a Job, or a Pod that isn't restarted, whose going away is its normal end.
func RunsToEnd(object *unstructured.Unstructured) bool {
	switch object.GroupVersionKind().GroupKind().String() {
	case "Job.batch":
		return true
	case "Pod":
		return cmp.Or(text(object.Object, "spec", "restartPolicy"), "Always") != "Always"
	default:
		return false
	}
}

// explain joins the reason and message of a condition, a container state or an event.
func explain(fields map[string]any) string {
	return strings.Trim(fmt.Sprintf("%s: %s", text(fields, "reason"), text(fields, "message")), ": \n")
}

func text(fields map[string]any, path ...string) string {
	value, _, _ := unstructured.NestedString(fields, path...)
	return value
}

func items(fields map[string]any, path ...string) []map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(fields, path...)
	list, _ := value.([]any)
	var maps []map[string]any
	for _, item := range list {
		if each, isMap := item.(map[string]any); isMap {
			maps = append(maps, each)
		}
	}
	return maps
}
