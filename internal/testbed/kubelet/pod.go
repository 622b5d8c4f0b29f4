package kubelet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const slowStart = 3 * time.Second

func (n node) runPod(ctx context.Context, pod *corev1.Pod) error {
	pods := n.client.CoreV1().Pods(pod.Namespace)
	switch {
	case pod.DeletionTimestamp != nil:
		if *pod.DeletionGracePeriodSeconds == 0 {
			return nil
		}
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
	case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		return nil
	case pod.Spec.NodeName == "":
		return pods.Bind(ctx, &corev1.Binding{
			Name: pod.Name, UID: pod.UID,
			Target: corev1.ObjectReference{Kind: "Node", Name: nodeName},
		}, metav1.CreateOptions{})
	}
	status := statusOf(pod)
	if equality.Semantic.DeepEqual(status.ContainerStatuses, pod.Status.ContainerStatuses) {
		return nil
	}
	pod = pod.DeepCopy()
	pod.Status = status
	_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// statusOf takes the pod's phase from the container that is worst off.
func statusOf(pod *corev1.Pod) corev1.PodStatus {
	worstLast := []corev1.PodPhase{corev1.PodSucceeded, corev1.PodRunning, corev1.PodFailed, corev1.PodPending}
	status := corev1.PodStatus{QOSClass: pod.Status.QOSClass, StartTime: &pod.CreationTimestamp}
	ready := corev1.ConditionTrue
	for _, container := range pod.Spec.Containers {
		state, phase := stateOf(pod, container)
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, State: state, Ready: state.Running != nil,
		})
		if slices.Index(worstLast, phase) > slices.Index(worstLast, status.Phase) {
			status.Phase = phase
		}
		if state.Running == nil {
			ready = corev1.ConditionFalse
		}
	}
	status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: pod.CreationTimestamp},
		{Type: corev1.PodReady, Status: ready, LastTransitionTime: metav1.Now()},
	}
	return status
}

func stateOf(pod *corev1.Pod, container corev1.Container) (corev1.ContainerState, corev1.PodPhase) {
	created := pod.CreationTimestamp
	waiting := func(reason, message string) corev1.ContainerState {
		return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	}
	exited := func(code int32, reason string) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, StartedAt: created, FinishedAt: created}}
	}
	tag := cmp.Or(pod.Annotations["testbed/tag"], container.Image[strings.LastIndex(container.Image, ":")+1:])
	restarts := pod.Spec.RestartPolicy == corev1.RestartPolicyAlways
	switch {
	case tag == "hang", tag == "slow" && time.Since(created.Time) < slowStart:
		return waiting("ContainerCreating", ""), corev1.PodPending
	case tag == "missing":
		return waiting("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q", container.Image)), corev1.PodPending
	case tag == "fail" && restarts:
		return waiting("CrashLoopBackOff", "back-off 10s restarting failed container="+container.Name), corev1.PodRunning
	case tag == "fail":
		return exited(1, "Error"), corev1.PodFailed
	case restarts:
		return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: created}}, corev1.PodRunning
	default:
		return exited(0, "Completed"), corev1.PodSucceeded
	}
}
