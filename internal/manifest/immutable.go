package manifest

import (
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var immutableFields = map[string][]string{
	"Deployment.apps": {"spec.selector"},
	"DaemonSet.apps":  {"spec.selector"},
	"ReplicaSet.apps": {"spec.selector"},
	"StatefulSet.apps": {
		"spec.selector", "spec.serviceName", "spec.volumeClaimTemplates", "spec.podManagementPolicy",
	},
	"Job.batch": {"spec.selector", "spec.template", "spec.completions", "spec.completionMode"},
	"Service":   {"spec.clusterIP", "spec.loadBalancerClass"},
	"Secret":    {"type"},
	"PersistentVolumeClaim": {
		"spec.accessModes", "spec.storageClassName", "spec.volumeMode", "spec.volumeName", "spec.selector", "spec.dataSource",
		"spec.dataSourceRef",
	},
	"RoleBinding.rbac.authorization.k8s.io":         {"roleRef"},
	"ClusterRoleBinding.rbac.authorization.k8s.io":  {"roleRef"},
	"StorageClass.storage.k8s.io":                   {"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"},
	"PriorityClass.scheduling.k8s.io":               {"value", "preemptionPolicy"},
	"IngressClass.networking.k8s.io":                {"spec.controller"},
	"CustomResourceDefinition.apiextensions.k8s.io": {"spec.scope"},
}

// ImmutableFields names the fields of an object that Kubernetes is known not to update.
func ImmutableFields(object *unstructured.Unstructured) []string {
	fields := immutableFields[object.GroupVersionKind().GroupKind().String()]
	if sealed, _, _ := unstructured.NestedBool(object.Object, "immutable"); sealed {
		return append([]string{"data", "stringData", "binaryData", "immutable"}, fields...)
	}
	return fields
}

// ImmutableChanges names the fields that differ between two versions of an
// object and that Kubernetes is known not to update. Only the API server can
// say for sure, since a field may have been set to its default.
func ImmutableChanges(before, after *unstructured.Unstructured) []string {
	var changed []string
	for _, field := range ImmutableFields(before) {
		path := strings.Split(field, ".")
		was, _, _ := unstructured.NestedFieldNoCopy(before.Object, path...)
		is, _, _ := unstructured.NestedFieldNoCopy(after.Object, path...)
		if !reflect.DeepEqual(was, is) {
			changed = append(changed, field)
		}
	}
	return changed
}
