package ownership

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Path names a field as managedFields does: list items by their keys, not their positions.
type Path = fieldpath.Path

func fieldPath(names ...string) Path {
	path := make(Path, len(names))
	for i := range names {
		path[i].FieldName = &names[i]
	}
	return path
}

// dottedPath reads a field's name as the server gives it, such as spec.strategy.
func dottedPath(field string) Path { return fieldPath(strings.Split(field, ".")...) }

func extend(path Path, element fieldpath.PathElement) Path { return append(slices.Clip(path), element) }

func hasPrefix(path, prefix Path) bool {
	return len(path) >= len(prefix) && path[:len(prefix)].Equals(prefix)
}

// describe reads as spec.template.spec.containers[name=web].image.
func describe(path Path) string {
	var text strings.Builder
	for _, element := range path {
		switch {
		case element.FieldName != nil:
			text.WriteString("." + *element.FieldName)
		case element.Key != nil:
			var keys []string
			for _, key := range *element.Key {
				keys = append(keys, fmt.Sprintf("%s=%v", key.Name, key.Value.Unstructured()))
			}
			text.WriteString("[" + strings.Join(keys, ",") + "]")
		case element.Value != nil:
			fmt.Fprintf(&text, "[%v]", (*element.Value).Unstructured())
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// keyField reads a key of a list item. Of the keys that have a default, only a port's protocol is commonly left out.
func keyField(item any, name string) (any, bool) {
	fields, _ := item.(map[string]any)
	field, has := fields[name]
	if !has && name == "protocol" {
		return "TCP", true
	}
	return field, has
}

func indexOf(list []any, element fieldpath.PathElement) int {
	return slices.IndexFunc(list, func(item any) bool {
		if element.Value != nil {
			return value.Equals(*element.Value, value.NewValueInterface(item))
		}
		return element.Key != nil && !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
			field, has := keyField(item, key.Name)
			return has && !value.Equals(key.Value, value.NewValueInterface(field))
		})
	})
}

// elementFor names a list item as its siblings in managedFields are named. It
// fails for a list that is written as a whole, or that nobody manages.
func elementFor(item any, siblings *fieldpath.Set) (fieldpath.PathElement, bool) {
	for _, sibling := range elements(siblings) {
		switch {
		case sibling.Value != nil:
			return fieldpath.PathElement{Value: new(value.NewValueInterface(item))}, true
		case sibling.Key != nil:
			if indexOf([]any{item}, sibling) == 0 {
				return sibling, true
			}
		}
	}
	for _, sibling := range elements(siblings) {
		if sibling.Key == nil {
			continue
		}
		var keys value.FieldList
		for _, key := range *sibling.Key {
			if field, has := keyField(item, key.Name); has {
				keys = append(keys, value.Field{Name: key.Name, Value: value.NewValueInterface(field)})
			}
		}
		return fieldpath.PathElement{Key: &keys}, true
	}
	return fieldpath.PathElement{}, false
}

// elements returns the first steps of the paths in a set.
func elements(set *fieldpath.Set) []fieldpath.PathElement {
	var all []fieldpath.PathElement
	set.Members.Iterate(func(element fieldpath.PathElement) { all = append(all, element) })
	set.Children.Iterate(func(element fieldpath.PathElement) {
		if !set.Members.Has(element) {
			all = append(all, element)
		}
	})
	return all
}

// child returns the value one step down; null counts as absent.
func child(parent any, element fieldpath.PathElement) (any, bool) {
	switch typed := parent.(type) {
	case map[string]any:
		if element.FieldName != nil {
			found := typed[*element.FieldName]
			return found, found != nil
		}
	case []any:
		if at := indexOf(typed, element); at >= 0 {
			return typed[at], true
		}
	}
	return nil, false
}

func lookup(root any, path Path) (any, bool) {
	found := root != nil
	for _, element := range path {
		if root, found = child(root, element); !found {
			break
		}
	}
	return root, found
}

// assign sets a field in place, with the maps and lists above it, or removes it for a nil value.
func assign(parent any, path Path, field any) any {
	if len(path) == 0 {
		return field
	}
	current, exists := child(parent, path[0])
	if !exists && field == nil {
		return parent
	}
	next := assign(current, path[1:], field)
	if name := path[0].FieldName; name != nil {
		fields, isMap := parent.(map[string]any)
		if !isMap {
			fields = map[string]any{}
		}
		if fields[*name] = next; next == nil {
			delete(fields, *name)
		}
		return fields
	}
	list, _ := parent.([]any)
	switch at := indexOf(list, path[0]); {
	case at < 0:
		return append(list, next)
	case next == nil:
		return slices.Delete(list, at, at+1)
	default:
		list[at] = next
		return list
	}
}
