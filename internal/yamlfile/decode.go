package yamlfile

import (
	"cmp"
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"kedge/internal/failure"
	"kedge/internal/spelling"
)

// Choice is a string type with a fixed set of values.
type Choice interface{ Choices() []string }

// Advisor is a struct that knows where keys that it lacks belong.
type Advisor interface {
	// Advice returns the fix for an unknown key, or "".
	Advice(key string) string
}

// Decode fills the struct that out points to from the file's one document, by
// its yaml tags. Strings are read as typed and null leaves a field alone. It
// decodes all that it can, and returns every unknown key and wrong type. A
// field's shape tag is the hint for a value that is not the map or list it should be.
func (f *File) Decode(out any) error {
	if len(f.Documents) == 0 {
		return nil
	}
	d := decoder{file: f}
	d.decode(Child{Name: "the file", Line: f.Documents[0].Line, Value: resolve(f.Documents[0])}, reflect.ValueOf(out).Elem())
	if len(f.Documents) > 1 {
		d.fail(f.Documents[1].Line, "a second YAML document starts here").WithHint("keep one document: remove the --- line above")
	}
	return errors.Join(d.errs...)
}

type decoder struct {
	file *File
	path []string
	errs []error
}

// Misread reports whether Decode failed at, above or below path, or met a
// misspelling of its last key. What was decoded there can't be trusted.
func (f *File) Misread(path ...string) bool {
	return slices.ContainsFunc(f.misread, func(failed []string) bool {
		shorter := min(len(failed), len(path))
		return slices.Equal(failed[:shorter], path[:shorter])
	})
}

// below runs decode one level further down the path.
func (d *decoder) below(name string, decode func()) {
	d.path = append(d.path, name)
	decode()
	d.path = d.path[:len(d.path)-1]
}

func (d *decoder) fail(line int, format string, args ...any) failure.Noted {
	d.file.misread = append(d.file.misread, slices.Clone(d.path))
	return failure.Note(&d.errs, d.file.Errorf(line, format, args...))
}

func (d *decoder) decode(c Child, out reflect.Value) {
	if isNull(c.Value) {
		return
	}
	switch kind := out.Kind(); {
	case kind == reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		d.decode(c, out.Elem())
	case kind == reflect.Interface:
		out.Set(reflect.ValueOf(freeForm(c.Value)))
	case kind == reflect.Struct || kind == reflect.Map:
		d.decodeMap(c, out)
	case kind == reflect.Slice:
		d.decodeList(c, out)
	case c.Value.Kind != yaml.ScalarNode:
		d.fail(c.Line, "%s must be a single value, not a map or a list", c.Name)
	default:
		d.decodeScalar(c, out)
	}
}

func (d *decoder) decodeMap(c Child, out reflect.Value) {
	if c.Value.Kind != yaml.MappingNode {
		d.fail(c.Line, "%s must be a map", c.Name).WithHint("%s", mapHint(c, out.Type()))
		return
	}
	if out.Kind() == reflect.Map {
		out.Set(reflect.MakeMap(out.Type()))
	}
	for _, entry := range entries(c.Value) {
		if out.Kind() == reflect.Struct {
			d.decodeField(entry, out)
			continue
		}
		value := reflect.New(out.Type().Elem()).Elem()
		d.below(entry.Name, func() { d.decode(entry, value) })
		out.SetMapIndex(reflect.ValueOf(entry.Name), value)
	}
}

func mapHint(c Child, t reflect.Type) string {
	const hint = `write "key: value" pairs, with a space after each colon`
	switch {
	case strings.Contains(c.Value.Value, noBreakSpace):
		return noBreakSpaceHint
	case c.shape != "":
		return c.shape
	case t.Kind() == reflect.Struct:
		return hint + "; the keys are " + strings.Join(keysOf(t), ", ")
	}
	return hint
}

// entries returns a map's entries, each name once. The map's own win over merged ones.
func entries(mapping *yaml.Node) []Child {
	var all []Child
	position := map[string]int{}
	for child := range Children(mapping) {
		if i, seen := position[child.key]; !seen {
			position[child.key] = len(all)
			all = append(all, child)
		} else if all[i].merged {
			all[i] = child
		}
	}
	for i := range all {
		all[i].Name = all[i].key
	}
	return all
}

func (d *decoder) decodeField(entry Child, out reflect.Value) {
	for _, field := range fieldsOf(out.Type()) {
		if field.key == entry.Name {
			entry.shape = field.Tag.Get("shape")
			d.below(entry.Name, func() { d.decode(entry, out.FieldByIndex(field.Index)) })
			return
		}
	}
	var advice string
	if advisor, is := out.Interface().(Advisor); is {
		advice = advisor.Advice(entry.Name)
	}
	keys := keysOf(out.Type())
	d.below(cmp.Or(spelling.Nearest(entry.Name, keys), entry.Name), func() {
		d.fail(entry.Line, "unknown key %q", entry.Name).WithHint("%s", cmp.Or(advice, spelling.Hint(entry.Name, keys)))
	})
}

func (d *decoder) decodeList(c Child, out reflect.Value) {
	if c.Value.Kind != yaml.SequenceNode {
		d.fail(c.Line, "%s must be a list", c.Name).WithHint("%s", cmp.Or(c.shape, `start each item with "- ", or write `+c.Name+": [first, second]"))
		return
	}
	out.Set(reflect.MakeSlice(out.Type(), len(c.Value.Content), len(c.Value.Content)))
	for i, item := range c.Value.Content {
		d.below(strconv.Itoa(i), func() {
			d.decode(Child{Name: "an item of " + c.Name, Line: item.Line, Value: resolve(item)}, out.Index(i))
		})
	}
}

func (d *decoder) decodeScalar(c Child, out reflect.Value) {
	text := c.Value.Value
	switch target := out.Addr().Interface().(type) {
	case *time.Duration:
		var err error
		if *target, err = time.ParseDuration(text); err != nil || *target <= 0 {
			d.fail(c.Line, "%s is %q, which is not a duration above zero", c.Name, text).WithHint("give a number and its unit, such as 90s, 5m or 8h")
		}
	case *bool:
		var is bool
		if *target, is = boolean(text); !is {
			d.fail(c.Line, "%s is %q; it must be true or false", c.Name, text)
		}
	case *int:
		var err error
		if *target, err = strconv.Atoi(text); err != nil || *target < 1 {
			*target = 1
			d.fail(c.Line, "%s is %q; it must be a whole number above zero", c.Name, text)
		}
	case Choice:
		if !slices.Contains(target.Choices(), text) {
			d.fail(c.Line, "%s is %q; it must be one of %s", c.Name, text, strings.Join(target.Choices(), ", "))
		}
		out.SetString(text)
	default:
		out.SetString(text)
	}
}

// freeForm converts a node without a declared type. A number that would print
// otherwise than it was typed, such as 1.10 or 007, stays text.
func freeForm(node *yaml.Node) any {
	switch node.Kind {
	case yaml.MappingNode:
		fields := map[string]any{}
		for _, entry := range entries(node) {
			fields[entry.Name] = freeForm(entry.Value)
		}
		return fields
	case yaml.SequenceNode:
		items := []any{}
		for item := range Children(node) {
			items = append(items, freeForm(item.Value))
		}
		return items
	}
	if isNull(node) {
		return nil
	}
	if truth, is := boolean(node.Value); is && node.Style == 0 {
		return truth
	}
	if text, is := Number(node); is && text == node.Value {
		if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
			return whole
		}
		if fraction, err := strconv.ParseFloat(text, 64); err == nil && !math.IsInf(fraction, 0) {
			return fraction
		}
	}
	return node.Value
}
