// Package kubelet simulates one node, with its scheduler, storage and load
// balancer. No container runs; a pod's fate follows from its image tags:
//
//	fail     exits with code 1: the pod fails, or crash-loops if it always restarts
//	hang     never starts
//	missing  can't be pulled
//	slow     starts after about three seconds
//
// Any other pod turns ready, or succeeds if it doesn't always restart. The pod
// annotation testbed/tag replaces its tags, so that a test can end a hang. A
// container's log is one line that names it, then its variable LOG if it has one.
package kubelet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

const nodeName = "testbed"

type node struct{ client kubernetes.Interface }

// Start registers the node and a default StorageClass, and acts for them until stop is called.
func Start(ctx context.Context, config *rest.Config) (stop func(), err error) {
	config = rest.CopyConfig(config)
	config.UserAgent = "kubelet"
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	n := node{client}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", n.serveLog)
	logs := httptest.NewTLSServer(routes)
	if err := n.register(ctx, logs.Listener.Addr().(*net.TCPAddr)); err != nil {
		logs.Close()
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	follow(ctx, client, "pods", &corev1.Pod{}, n.runPod)
	follow(ctx, client, "persistentvolumeclaims", &corev1.PersistentVolumeClaim{}, n.bindClaim)
	follow(ctx, client, "services", &corev1.Service{}, n.assignAddress)
	return func() { cancel(); logs.Close() }, nil
}

func (n node) register(ctx context.Context, logs *net.TCPAddr) error {
	_, nodeErr := n.client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		Name: nodeName, Labels: map[string]string{corev1.LabelOSStable: "linux"},
		Status: corev1.NodeStatus{
			Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: logs.IP.String()}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(logs.Port)}},
		},
	}, metav1.CreateOptions{})
	_, classErr := n.client.StorageV1().StorageClasses().Create(ctx, &storagev1.StorageClass{
		Name: "standard", Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		Provisioner:          "testbed.invalid/volume",
		AllowVolumeExpansion: new(true),
	}, metav1.CreateOptions{})
	return errors.Join(nodeErr, classErr)
}

// follow calls step with each version of each object, and again every second.
// That is the retry of a failed step, so its error needs no handling.
func follow[T runtime.Object](ctx context.Context, client kubernetes.Interface, resource string, kind T, step func(context.Context, T) error) {
	handle := func(object any) { _ = step(ctx, object.(T)) }
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.CoreV1().RESTClient(), resource, metav1.NamespaceAll, fields.Everything()),
		ObjectType:    kind,
		ResyncPeriod:  time.Second,
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: handle, UpdateFunc: func(_, object any) { handle(object) }},
	})
	go informer.RunWithContext(ctx)
}

func (n node) bindClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) (err error) {
	claims := n.client.CoreV1().PersistentVolumeClaims(claim.Namespace)
	options := metav1.UpdateOptions{FieldManager: "kube-controller-manager"}
	switch {
	case claim.Spec.VolumeName == "":
		claim = claim.DeepCopy()
		claim.Spec.VolumeName = "pvc-" + string(claim.UID)
		_, err = claims.Update(ctx, claim, options)
	case !claim.Status.Capacity.Storage().Equal(*claim.Spec.Resources.Requests.Storage()):
		claim = claim.DeepCopy()
		claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests}
		_, err = claims.UpdateStatus(ctx, claim, options)
	}
	return err
}

func (n node) assignAddress(ctx context.Context, service *corev1.Service) error {
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer || len(service.Status.LoadBalancer.Ingress) > 0 {
		return nil
	}
	service = service.DeepCopy()
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "127.0.0.1"}}
	_, err := n.client.CoreV1().Services(service.Namespace).UpdateStatus(ctx, service, metav1.UpdateOptions{})
	return err
}

func (n node) serveLog(w http.ResponseWriter, request *http.Request) {
	pod, err := n.client.CoreV1().Pods(request.PathValue("namespace")).Get(request.Context(), request.PathValue("pod"), metav1.GetOptions{})
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	for _, container := range pod.Spec.Containers {
		if container.Name != request.PathValue("container") {
			continue
		}
		fmt.Fprintf(w, "%s started from %s\n", container.Name, container.Image)
		for _, variable := range container.Env {
			if variable.Name == "LOG" {
				fmt.Fprintln(w, variable.Value)
			}
		}
	}
}
