package health_test

import (
	"testing"

	"kedge/internal/health"
	"kedge/internal/manifest"
)

func TestOf(t *testing.T) {
	const job, pod, claim = "apiVersion: batch/v1, kind: Job", "apiVersion: v1, kind: Pod", "apiVersion: v1, kind: PersistentVolumeClaim"
	const oldPods = "apiVersion: apps/v1, kind: DaemonSet, status: {observedGeneration: 2, desiredNumberScheduled: 1, currentNumberScheduled: 1, numberAvailable: 1, numberReady: 1}"
	for name, row := range map[string]struct {
		fields, metadata string
		want             health.Phase
	}{
		"a running Job":                   {job + ", status: {active: 1}", "", health.Progressing},
		"a complete Job":                  {job + `, status: {conditions: [{type: Complete, status: "True"}]}`, "", health.Finished},
		"a failed Job":                    {job + `, status: {conditions: [{type: Failed, status: "True"}]}`, "", health.Failed},
		"a suspended Job":                 {job + ", spec: {suspend: true}", "", health.Ready},
		"a DaemonSet that is rolling":     {oldPods, "generation: 2", health.Progressing},
		"one that waits for a person":     {oldPods + ", spec: {updateStrategy: {type: OnDelete}}", "generation: 2", health.Ready},
		"a failed Pod":                    {pod + ", status: {phase: Failed}", "", health.Failed},
		"a claim that no pod uses yet":    {claim + ", status: {phase: Pending}", "", health.Ready},
		"a claim whose volume is ordered": {claim + ", status: {phase: Pending}", "annotations: {volume.kubernetes.io/storage-provisioner: disks}", health.Progressing},
		"a claim that lost its volume":    {claim + ", status: {phase: Lost}", "", health.Progressing},
	} {
		parsed, err := manifest.Parse("{" + row.fields + ", metadata: {name: x, " + row.metadata + "}}")
		if err != nil {
			t.Fatal(err)
		}
		if got := health.Of(parsed[0].Unstructured()); got.Phase != row.want {
			t.Errorf("%s: got %v, want phase %d", name, got, row.want)
		}
	}
}
