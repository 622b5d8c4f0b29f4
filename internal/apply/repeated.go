package apply

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

// mergeRepeatedItems rewrites pods that name a variable, a port, a pull secret or
// a host twice. The API takes that in a create, but not in a server-side apply.
func mergeRepeatedItems(objects []*unstructured.Unstructured) {
	for _, object := range objects {
		eachPod(object.Object, func(pod, spec map[string]any) {
			mergeBy(spec, "imagePullSecrets", fieldOf("name"), func(_, _ map[string]any) {})
			mergeBy(spec, "hostAliases", fieldOf("ip"), func(first, again map[string]any) {
				first["hostnames"] = slices.Concat(listAt(first, "hostnames"), listAt(again, "hostnames"))
			})
			for _, container := range slices.Concat(mapsAt(spec, "containers"), mapsAt(spec, "initContainers")) {
				mergeVariables(container)
				if numbers := mergePorts(container); len(numbers) > 0 {
					numberPorts(container, "port", numbers)
					for _, service := range servicesOf(pod, object.GetNamespace(), objects) {
						numberPorts(service.Object, "targetPort", numbers)
					}
				}
			}
		})
	}
}

// eachPod visits the pod and pod templates in an object, which in a custom resource may be anywhere.
func eachPod(fields map[string]any, visit func(pod, spec map[string]any)) {
	if spec, has := fields["spec"].(map[string]any); has && len(listAt(spec, "containers")) > 0 {
		visit(fields, spec)
		return
	}
	for _, field := range fields {
		if nested, isMap := field.(map[string]any); isMap {
			eachPod(nested, visit)
		}
	}
}

// mergeBy keeps the first of the items that share a key, and lets merge see each later one.
func mergeBy(parent map[string]any, list string, keyOf func(map[string]any) string, merge func(first, again map[string]any)) {
	items := listAt(parent, list)
	if len(items) < 2 {
		return
	}
	firsts := map[string]map[string]any{}
	parent[list] = slices.DeleteFunc(items, func(item any) bool {
		fields, isMap := item.(map[string]any)
		first, repeated := firsts[keyOf(fields)]
		if isMap && repeated {
			merge(first, fields)
		} else if isMap {
			firsts[keyOf(fields)] = fields
		}
		return isMap && repeated
	})
}

func fieldOf(name string) func(map[string]any) string {
	return func(fields map[string]any) string { return fmt.Sprint(fields[name]) }
}

// mergeVariables keeps the last of each name, as the kubelet does. References
// that the kubelet would have resolved to an earlier one get its value.
func mergeVariables(container map[string]any) {
	variables, name := mapsAt(container, "env"), fieldOf("name")
	for i, variable := range variables {
		next := slices.IndexFunc(variables[i+1:], func(later map[string]any) bool { return name(later) == name(variable) })
		value, isLiteral := variable["value"].(string)
		if next < 0 || !isLiteral {
			continue
		}
		for _, later := range variables[i+1 : i+next+2] {
			if text, has := later["value"].(string); has {
				later["value"] = strings.ReplaceAll(text, "$("+name(variable)+")", value)
			}
		}
	}
	slices.Reverse(listAt(container, "env"))
	mergeBy(container, "env", name, func(_, _ map[string]any) {})
	slices.Reverse(listAt(container, "env"))
}

// mergePorts keeps one entry for each port, and returns the numbers of the names that were lost.
func mergePorts(container map[string]any) map[string]any {
	numbers := map[string]any{}
	mergeBy(container, "ports", func(port map[string]any) string {
		protocol, _ := port["protocol"].(string)
		return fmt.Sprint(port["containerPort"], cmp.Or(protocol, "TCP"))
	}, func(first, again map[string]any) {
		for field, value := range again {
			if first[field] == nil {
				first[field] = value
			}
		}
		if name, named := again["name"].(string); named && name != first["name"] {
			numbers[name] = again["containerPort"]
		}
	})
	return numbers
}

// numberPorts replaces, at any depth, port names in the given field by their numbers.
func numberPorts(value any, field string, numbers map[string]any) {
	switch typed := value.(type) {
	case []any:
		for _, item := range typed {
			numberPorts(item, field, numbers)
		}
	case map[string]any:
		if name, _ := typed[field].(string); numbers[name] != nil {
			typed[field] = numbers[name]
		}
		for _, nested := range typed {
			numberPorts(nested, field, numbers)
		}
	}
}

func servicesOf(pod map[string]any, namespace string, objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	podLabels, _, _ := unstructured.NestedStringMap(pod, "metadata", "labels")
	return slices.DeleteFunc(slices.Clone(objects), func(object *unstructured.Unstructured) bool {
		selector, _, _ := unstructured.NestedStringMap(object.Object, "spec", "selector")
		return object.GetKind() != "Service" || object.GetNamespace() != namespace || len(selector) == 0 ||
			!labels.SelectorFromSet(selector).Matches(labels.Set(podLabels))
	})
}

func listAt(fields map[string]any, name string) []any {
	list, _ := fields[name].([]any)
	return list
}

func mapsAt(fields map[string]any, name string) []map[string]any {
	var maps []map[string]any
	for _, item := range listAt(fields, name) {
		if each, isMap := item.(map[string]any); isMap {
			maps = append(maps, each)
		}
	}
	return maps
}
