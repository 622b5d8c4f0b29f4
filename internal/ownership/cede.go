package ownership

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"kedge/internal/environment"
	"kedge/internal/manifest"
)

// Ignored returns the paths of the rules that match an object.
func Ignored(rules []environment.Ignore, id manifest.ID) []string {
	fits := func(pattern, actual string) bool { return pattern == "" || pattern == actual }
	var pointers []string
	for _, rule := range rules {
		if fits(rule.Group, id.Group) && fits(rule.Kind, id.Kind) && fits(rule.Namespace, id.Namespace) && fits(rule.Name, id.Name) {
			pointers = append(pointers, rule.Paths...)
		}
	}
	return pointers
}

// Cedes reports whether the object has fields that are left to another writer,
// so that it can't be applied without a look at the live one.
func Cedes(desired *unstructured.Unstructured, terms Terms) bool {
	return len(cededPointers(desired, terms)) > 0
}

func cededPointers(desired *unstructured.Unstructured, terms Terms) []string {
	pointers := slices.Clone(terms.Ignore)
	if terms.Autoscaled {
		pointers = append(pointers, "/spec/replicas")
	}
	if desired.GetKind() == "ClusterRole" && desired.Object["aggregationRule"] != nil {
		pointers = append(pointers, "/rules")
	}
	for pointer, holder := range BundleHolders(desired) {
		if holder["caBundle"] == nil {
			pointers = append(pointers, pointer+"/caBundle")
		}
	}
	return pointers
}

// BundleHolders returns, by JSON pointer, the maps in an object into which a caBundle may be injected.
func BundleHolders(object *unstructured.Unstructured) map[string]map[string]any {
	holders := map[string]map[string]any{}
	add := func(pointer string, root any, names ...string) {
		holder, _ := lookup(root, fieldPath(names...))
		if fields, isMap := holder.(map[string]any); isMap {
			holders[pointer+"/"+strings.Join(names, "/")] = fields
		}
	}
	switch object.GetKind() {
	case "APIService":
		add("", object.Object, "spec")
	case "CustomResourceDefinition":
		add("", object.Object, "spec", "conversion", "webhook", "clientConfig")
	case "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration":
		webhooks, _ := object.Object["webhooks"].([]any)
		for i, webhook := range webhooks {
			add(fmt.Sprint("/webhooks/", i), webhook, "clientConfig")
		}
	}
	return holders
}

// cede copies the live values at the pointers into desired. It returns those of
// their paths that a manager can give up; a part of an atomic value it can't.
func cede(desired, live map[string]any, pointers []string, managed *fieldpath.Set) []Path {
	var c cession
	for _, pointer := range pointers {
		c.copy(desired, live, strings.Split(strings.TrimPrefix(pointer, "/"), "/"), place{managed: managed})
	}
	return c.paths
}

type cession struct{ paths []Path }

// place is a position in an object, with the managed fields below it.
type place struct {
	path    Path
	managed *fieldpath.Set
	// atomic says that the position is inside a value that is written as a whole; whole, that it is one.
	atomic, whole bool
}

func (p place) step(element fieldpath.PathElement, addressable bool) place {
	managed := p.managed.WithPrefix(element)
	return place{
		path: extend(p.path, element), managed: managed,
		atomic: p.atomic || p.whole || !addressable, whole: p.managed.Members.Has(element) && managed.Empty(),
	}
}

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")

// copy returns desired with the live value at the end of the steps, which may be none.
func (c *cession) copy(desired, live any, steps []string, at place) any {
	if len(steps) == 0 {
		if !at.atomic {
			c.paths = append(c.paths, at.path)
		}
		return runtime.DeepCopyJSONValue(live)
	}
	if _, isList := desired.([]any); isList {
		return c.copyItems(desired, live, steps, at)
	}
	if _, isList := live.([]any); isList {
		return c.copyItems(desired, live, steps, at)
	}
	return c.copyFields(desired, live, steps, at)
}

func (c *cession) copyFields(desired, live any, steps []string, at place) any {
	fields, isMap := desired.(map[string]any)
	liveFields, _ := live.(map[string]any)
	if !isMap && (desired != nil || liveFields == nil) {
		return desired
	}
	if !isMap {
		fields = map[string]any{}
	}
	names := []string{unescapePointer.Replace(steps[0])}
	if steps[0] == "*" {
		names = slices.Concat(slices.Collect(maps.Keys(fields)), slices.Collect(maps.Keys(liveFields)))
		slices.Sort(names)
		names = slices.Compact(names) // or each further * would double the work
	}
	for _, name := range names {
		fields[name] = c.copy(fields[name], liveFields[name], steps[1:], at.step(fieldpath.PathElement{FieldName: &name}, true))
		if fields[name] == nil {
			delete(fields, name)
		}
	}
	if !isMap && len(fields) == 0 {
		return nil
	}
	return fields
}

// copyItems counts positions in the desired list, and finds each item in the live one by its key.
func (c *cession) copyItems(desired, live any, steps []string, at place) any {
	items, _ := desired.([]any)
	liveItems, _ := live.([]any)
	if steps[0] == "*" && len(steps) == 1 {
		return c.copy(desired, live, nil, at)
	}
	for i, item := range items {
		if steps[0] != "*" && steps[0] != strconv.Itoa(i) {
			continue
		}
		element, keyed := elementFor(item, at.managed)
		liveAt := i
		if keyed {
			liveAt = indexOf(liveItems, element)
		}
		if liveAt >= 0 && liveAt < len(liveItems) {
			items[i] = c.copy(item, liveItems[liveAt], steps[1:], at.step(element, keyed))
		}
	}
	// A pointer past the desired items names one that another writer appended.
	if i, err := strconv.Atoi(steps[0]); err == nil && len(steps) == 1 && i >= len(items) && i < len(liveItems) {
		element, keyed := elementFor(liveItems[i], at.managed)
		if !keyed || indexOf(items, element) < 0 {
			return append(items, c.copy(nil, liveItems[i], nil, at.step(element, keyed)))
		}
	}
	return desired
}
