package diff

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kedge/internal/manifest"
	"kedge/internal/mask"
)

// compareObject describes an object that is new (before is nil) or may have changed.
func compareObject(before, after *unstructured.Unstructured, masker *mask.Masker) (Object, bool) {
	object := Object{ID: manifest.IDOf(after), Action: Changed}
	var c comparison
	if before == nil {
		object.Action = Added
		if object.IsDefinition() { // thousands of lines of schema would bury the rest
			return object, true
		}
		before = &unstructured.Unstructured{Object: map[string]any{"kind": after.GetKind()}}
	}
	c.compare("", value{before.Object, masker.Object(before).Object}, value{after.Object, masker.Object(after).Object})
	for i := range c.fields {
		c.fields[i].Path = masker.Text(c.fields[i].Path)
	}
	object.Fields = c.fields
	return object, len(c.fields) > 0
}

// value is compared by what it really is, and shown by its masked copy.
type value struct{ real, shown any }

func (v value) field(key string) value {
	real := v.real.(map[string]any)[key]
	shown, _ := v.shown.(map[string]any)
	if copied, found := shown[key]; found || real == nil {
		return value{real, copied}
	}
	return value{real, mask.Hidden} // the key itself holds a secret
}

func (v value) item(i int) value {
	real := v.real.([]any)[i]
	if shown, isList := v.shown.([]any); isList {
		return value{real, shown[i]}
	}
	return value{real, mask.Hidden}
}

type comparison struct{ fields []Field }

// compare takes null for absent, as the API server does.
func (c *comparison) compare(path string, before, after value) {
	if reflect.DeepEqual(before.real, after.real) {
		return
	}
	switch was := before.real.(type) {
	case map[string]any:
		if is, same := after.real.(map[string]any); same {
			keys := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))
			slices.Sort(keys)
			for _, key := range slices.Compact(keys) {
				c.compare(joinPath(path, key), before.field(key), after.field(key))
			}
			return
		}
	case []any:
		if is, same := after.real.([]any); same && c.compareItems(path, before, after, was, is) {
			return
		}
	}
	c.record(path, before, after)
}

func (c *comparison) record(path string, before, after value) {
	field := Field{Path: path, Action: Changed, Before: before.shown, After: after.shown}
	switch {
	case before.real == nil:
		field.Action, field.Before = Added, nil
	case after.real == nil:
		field.Action, field.After = Removed, nil
	}
	c.fields = append(c.fields, field)
}

func joinPath(path, key string) string {
	switch {
	case key == "" || strings.ContainsAny(key, "./[] \n"):
		return path + "[" + strconv.Quote(key) + "]"
	case path == "":
		return key
	default:
		return path + "." + key
	}
}

// compareItems pairs the items of two lists of maps by a key that names them, or
// else by position. It reports false for lists that are better shown whole.
func (c *comparison) compareItems(path string, before, after value, was, is []any) bool {
	for _, key := range []string{"name", "mountPath", "containerPort", "port", "host", "path", "key"} {
		if oldNames, newNames := namesOf(was, key), namesOf(is, key); oldNames != nil && newNames != nil {
			c.compareNamed(path, key, before, after, oldNames, newNames)
			return true
		}
	}
	if len(was) != len(is) || slices.ContainsFunc(is, func(item any) bool { _, isMap := item.(map[string]any); return !isMap }) {
		return false
	}
	for i := range is {
		c.compare(fmt.Sprintf("%s[%d]", path, i), before.item(i), after.item(i))
	}
	return true
}

// namesOf returns each item's value for the key, or nil unless all have one of their own.
func namesOf(items []any, key string) []string {
	names, seen := []string{}, map[string]bool{}
	for _, item := range items {
		fields, _ := item.(map[string]any)
		name := fmt.Sprint(fields[key])
		if fields[key] == nil || seen[name] {
			return nil
		}
		names, seen[name] = append(names, name), true
	}
	return names
}

func (c *comparison) compareNamed(path, key string, before, after value, oldNames, newNames []string) {
	itemPath := func(item value) string { return fmt.Sprintf("%s[%s=%v]", path, key, item.field(key).shown) }
	var oldOrder, newOrder []any
	for i, name := range oldNames {
		if item := before.item(i); slices.Contains(newNames, name) {
			oldOrder = append(oldOrder, item.field(key).shown)
		} else {
			c.record(itemPath(item), item, value{})
		}
	}
	for i, name := range newNames {
		item, old := after.item(i), value{}
		if at := slices.Index(oldNames, name); at >= 0 {
			old, newOrder = before.item(at), append(newOrder, item.field(key).shown)
		}
		c.compare(itemPath(item), old, item)
	}
	if !reflect.DeepEqual(oldOrder, newOrder) { // it matters for env and initContainers
		c.fields = append(c.fields, Field{Path: path + "[*]." + key, Action: Changed, Before: oldOrder, After: newOrder})
	}
}
