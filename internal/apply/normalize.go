package apply

import (
	"encoding/base64"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/cluster"
	"kedge/internal/ownership"
)

// normalize rewrites what Helm's create and patch accept and server-side apply takes otherwise.
func normalize(object *unstructured.Unstructured) {
	for _, field := range []string{"creationTimestamp", "resourceVersion", "uid", "generation", "managedFields", "selfLink"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	if IsCustom(object.GroupVersionKind().Group) {
		dropNulls(object.Object["metadata"], "") // elsewhere in a custom resource a null may be meant
	} else {
		dropNulls(object.Object, "")
		delete(object.Object, "status")
		eachPod(object.Object, nameAccountTwice)
	}
	if object.GroupVersionKind() == cluster.Secrets.GroupVersionKind {
		foldStringData(object.Object)
	}
	for _, holder := range ownership.BundleHolders(object) {
		if holder["caBundle"] == "" || holder["caBundle"] == "Cg==" { // a lone newline is the usual placeholder
			delete(holder, "caBundle")
		}
	}
}

// nameAccountTwice also sets the old name of serviceAccountName. Otherwise the
// server would, and would restore the account from it when a chart drops the field.
func nameAccountTwice(_, spec map[string]any) {
	if name, _ := spec["serviceAccountName"].(string); name != "" {
		spec["serviceAccount"] = name
	}
}

// IsCustom reports an API group that isn't part of Kubernetes.
func IsCustom(group string) bool {
	return strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
}

// In these maps of strings the server reads a null as an empty string, and pods may rely on the key.
var stringMaps = []string{"data", "stringData", "binaryData", "labels", "annotations", "matchLabels", "nodeSelector"}

// dropNulls changes a value in place and returns it; name is the field that holds it.
func dropNulls(value any, name string) any {
	switch typed := value.(type) {
	case map[string]any:
		for key, field := range typed {
			switch {
			case field != nil:
				typed[key] = dropNulls(field, key)
			case slices.Contains(stringMaps, name):
				typed[key] = ""
			default:
				delete(typed, key)
			}
		}
	case []any:
		if name == "enum" { // in a CRD, where it lets a nullable field be null
			return value
		}
		for i, item := range typed {
			if item == nil && (name == "args" || name == "command" || name == "apiGroups") {
				typed[i] = ""
			}
			typed[i] = dropNulls(typed[i], "")
		}
		return slices.DeleteFunc(typed, func(item any) bool { return item == nil })
	}
	return value
}

// foldStringData moves a Secret's stringData to data. The server would do it
// too, but without tracking the keys, so that one dropped later would stay.
func foldStringData(secret map[string]any) {
	plain, _ := secret["stringData"].(map[string]any)
	data, has := secret["data"].(map[string]any)
	if !has {
		data = map[string]any{}
	}
	for key, value := range data {
		if text, isText := value.(string); isText {
			data[key] = strings.NewReplacer("\n", "", "\r", "").Replace(text) // as the server stores wrapped base64
		}
	}
	for key, value := range plain {
		if text, isText := value.(string); isText { // anything else stays, for the server to refuse
			data[key], secret["data"] = base64.StdEncoding.EncodeToString([]byte(text)), data
			delete(plain, key)
		}
	}
	if len(plain) == 0 {
		delete(secret, "stringData")
	}
}
