package health

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"kedge/internal/cluster"
	"kedge/internal/manifest"
)

const logLines = 20

// Diagnosis is the root of an object's trouble, as far as the cluster tells.
type Diagnosis struct {
	Reason string
	pod    manifest.ID
	// container is the one whose log may say more.
	container string
}

// Diagnose looks behind an object that isn't ready: at its pods, or else at
// its conditions and events. It does its best and finds nothing on an error.
func Diagnose(ctx context.Context, client *cluster.Client, resource cluster.Resource, id manifest.ID) Diagnosis {
	object, err := client.Read(ctx, resource, id.Namespace, id.Name)
	if object == nil || err != nil {
		return Diagnosis{}
	}
	var diagnosis Diagnosis
	for _, pod := range podsOf(ctx, client, object) {
		trouble := podTrouble(pod)
		if trouble.reason != "" {
			return Diagnosis{fmt.Sprintf("pod %s: %s", pod.GetName(), trouble.reason), manifest.IDOf(pod), trouble.container}
		}
		if !Of(pod).Good() && diagnosis.Reason == "" {
			diagnosis = Diagnosis{fmt.Sprintf("pod %s is %s", pod.GetName(), text(pod.Object, "status", "phase")), manifest.IDOf(pod), trouble.container}
			if warning := lastWarning(ctx, client, pod); warning != "" {
				diagnosis.Reason += ": " + warning
			}
		}
	}
	if diagnosis.Reason != "" {
		return diagnosis
	}
	for _, condition := range items(object.Object, "status", "conditions") {
		if condition["type"] == "ReplicaFailure" && condition["status"] == "True" {
			return Diagnosis{Reason: explain(condition)}
		}
	}
	return Diagnosis{Reason: lastWarning(ctx, client, object)}
}

// LogTail returns the end of the troubled container's log, or nothing if there is none to be had.
func (d Diagnosis) LogTail(ctx context.Context, client *cluster.Client) string {
	if d.container == "" {
		return ""
	}
	tail, _ := client.LogTail(ctx, d.pod.Namespace, d.pod.Name, d.container, logLines)
	return strings.TrimSpace(tail)
}

// podsOf returns the pods that an object selects, newest first.
func podsOf(ctx context.Context, client *cluster.Client, object *unstructured.Unstructured) []*unstructured.Unstructured {
	if object.GetKind() == cluster.Pods.Kind {
		return []*unstructured.Unstructured{object}
	}
	fields, _, _ := unstructured.NestedMap(object.Object, "spec", "selector")
	var written metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &written) != nil {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(&written)
	if err != nil || selector.Empty() {
		return nil
	}
	var pods []*unstructured.Unstructured
	_ = client.List(ctx, cluster.Query{Resource: cluster.Pods, Namespace: object.GetNamespace(), Labels: selector.String()},
		func(pod *unstructured.Unstructured) {
			if pod.GetDeletionTimestamp() == nil {
				pods = append(pods, pod)
			}
		})
	slices.SortStableFunc(pods, func(a, b *unstructured.Unstructured) int {
		return b.GetCreationTimestamp().Compare(a.GetCreationTimestamp().Time)
	})
	return pods
}

type trouble struct{ reason, container string }

func podTrouble(pod *unstructured.Unstructured) trouble {
	for _, container := range slices.Concat(items(pod.Object, "status", "initContainerStatuses"), items(pod.Object, "status", "containerStatuses")) {
		name := text(container, "name")
		waiting, _, _ := unstructured.NestedMap(container, "state", "waiting")
		terminated, _, _ := unstructured.NestedMap(container, "state", "terminated")
		if reason := text(waiting, "reason"); reason != "" && reason != "ContainerCreating" && reason != "PodInitializing" {
			return trouble{fmt.Sprintf("container %s: %s", name, explain(waiting)), name}
		}
		if code, _ := terminated["exitCode"].(int64); code != 0 {
			return trouble{fmt.Sprintf("container %s exited with code %d (%s)", name, code, explain(terminated)), name}
		}
	}
	var found trouble
	if containers := items(pod.Object, "spec", "containers"); len(containers) > 0 {
		found.container = text(containers[0], "name")
	}
	for _, condition := range items(pod.Object, "status", "conditions") {
		if condition["type"] == "PodScheduled" && condition["status"] == "False" {
			return trouble{reason: explain(condition)}
		}
	}
	status, _ := pod.Object["status"].(map[string]any)
	found.reason = explain(status)
	return found
}

func lastWarning(ctx context.Context, client *cluster.Client, object *unstructured.Unstructured) string {
	var last *unstructured.Unstructured
	_ = client.List(ctx, cluster.Query{
		Resource: cluster.Events, Namespace: object.GetNamespace(), Fields: "type=Warning,involvedObject.uid=" + string(object.GetUID()),
	}, func(event *unstructured.Unstructured) {
		if last == nil || cluster.VersionOf(event) > cluster.VersionOf(last) {
			last = event
		}
	})
	if last == nil {
		return ""
	}
	return explain(last.Object)
}
