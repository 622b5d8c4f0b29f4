package render

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"helm.sh/helm/v4/pkg/chart/common"

	"kedge/internal/values"
)

// validation is one chart's values against its schema.
type validation struct {
	schema       *schema
	values       map[string]any
	prefix       []string // of the chart's values in the release's
	placeholders [][]string
}

func (v validation) run() []*Violation {
	failed, ok := errors.AsType[*jsonschema.ValidationError](v.schema.compiled.Validate(v.values))
	if !ok {
		return nil
	}
	violations := v.violations(failed)
	slices.SortFunc(violations, func(a, b *Violation) int { return cmp.Compare(a.Message, b.Message) })
	return slices.CompactFunc(violations, func(a, b *Violation) bool { return a.Message == b.Message })
}

// violations flattens the validator's tree of errors, without those that a placeholder may have caused.
func (v validation) violations(e *jsonschema.ValidationError) []*Violation {
	if v.excused(e) {
		return nil
	}
	at := e.InstanceLocation
	var found []*Violation
	switch problem := e.ErrorKind.(type) {
	case *kind.Required:
		for _, key := range problem.Missing {
			found = append(found, v.plain(at, key, "is missing; the chart's schema requires it"))
		}
		return found
	case *kind.AdditionalProperties:
		for _, key := range problem.Properties {
			found = append(found, v.plain(at, key, "is a key that the chart's schema does not allow"))
		}
		return found
	case *kind.PropertyNames:
		return []*Violation{v.plain(at, problem.Property, "is a key that the chart's schema does not allow")}
	case *kind.AnyOf, *kind.OneOf:
		if len(e.Causes) > 0 {
			return v.alternatives(e)
		}
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			found = append(found, v.violations(cause)...)
		}
		return found
	}
	return []*Violation{v.refusal(at, v.wanted(e))}
}

// alternatives reports the form that the value comes nearest to: the one that fails deepest.
func (v validation) alternatives(e *jsonschema.ValidationError) []*Violation {
	var nearest []*Violation
	var wanted []string
	depth := len(v.path(e.InstanceLocation))
	for _, form := range e.Causes {
		found := v.violations(form)
		if len(found) == 0 {
			return nil
		}
		if len(found[0].Path) > depth {
			nearest, depth = found, len(found[0].Path)
		}
		for len(form.Causes) > 0 {
			form = form.Causes[0]
		}
		wanted = append(wanted, v.wanted(form))
	}
	if nearest != nil {
		return nearest
	}
	return []*Violation{v.refusal(e.InstanceLocation, strings.Join(slices.Compact(wanted), " or "))}
}

// excused reports whether the true value of a placeholder might have passed.
func (v validation) excused(e *jsonschema.ValidationError) bool {
	paths := [][]string{v.path(e.InstanceLocation), slices.Concat(v.prefix, e.InstanceLocation)}
	judgesContent := false
	switch e.ErrorKind.(type) {
	case *kind.Not, *kind.Enum, *kind.Const, *kind.UniqueItems, *kind.Contains, *kind.MinContains, *kind.MaxContains:
		judgesContent = true
	case *kind.OneOf:
		judgesContent = len(e.Causes) == 0 // more than one form fits
	}
	conditions := v.conditions(e.SchemaURL)
	return slices.ContainsFunc(v.placeholders, func(placeholder []string) bool {
		return len(placeholder) > 0 && strings.Contains(conditions, values.JSON(placeholder[len(placeholder)-1])) ||
			slices.ContainsFunc(paths, func(path []string) bool {
				inside := len(placeholder) >= len(path) && slices.Equal(placeholder[:len(path)], path)
				return inside && (judgesContent || len(placeholder) == len(path))
			})
	})
}

// conditions returns the text of each "if" that led to a part of the schema.
func (v validation) conditions(location string) string {
	text := ""
	steps := strings.Split(location, "/")
	for i, step := range steps {
		if step == "then" || step == "else" {
			text += values.JSON(v.schema.at(strings.Join(steps[:i], "/"), "if"))
		}
	}
	return text
}

// wanted words a rule from the schema alone. The validator's own messages quote parts of values.
func (v validation) wanted(e *jsonschema.ValidationError) string {
	switch problem := e.ErrorKind.(type) {
	case *kind.Type:
		names := map[string]string{"object": "a map", "array": "a list", "integer": "an integer", "null": "null"}
		var types []string
		for _, name := range problem.Want {
			types = append(types, cmp.Or(names[name], "a "+name))
		}
		return strings.Join(types, " or ")
	case *kind.Enum:
		return "one of " + values.JSON(problem.Want)
	case *kind.Const:
		return values.JSON(problem.Want)
	case *kind.FalseSchema:
		return "no such key"
	case *kind.Not:
		return "anything but " + values.JSON(v.schema.at(e.SchemaURL, "not"))
	}
	keywords := e.ErrorKind.KeywordPath()
	if rule := v.schema.at(e.SchemaURL, keywords...); rule != nil && isScalar(rule) {
		return strings.Join(keywords, ".") + " " + values.JSON(rule)
	}
	return "a value that passes its rule " + strings.Join(keywords, ".")
}

func (v validation) refusal(at []string, wanted string) *Violation {
	path := v.path(at)
	name := cmp.Or(strings.Join(path, "."), "the top level")
	bare := fmt.Sprintf("%s is not valid; the chart's schema wants %s", name, wanted)
	violation := &Violation{Path: path, Message: bare, Bare: bare}
	const longestQuoted = 80 // longer ones are left out, for masking would miss one that was cut
	if value, _ := values.At(v.values, at); isScalar(value) && len(values.JSON(value)) <= longestQuoted {
		violation.Message = fmt.Sprintf("%s is %s; the chart's schema wants %s", name, values.JSON(value), wanted)
	}
	return violation
}

func (v validation) plain(at []string, key, problem string) *Violation {
	path := v.path(append(slices.Clip(at), key))
	message := strings.Join(path, ".") + " " + problem
	return &Violation{Path: path, Message: message, Bare: message}
}

// path gives the place in the release's values. A subchart's globals come from the top.
func (v validation) path(at []string) []string {
	if len(at) > 0 && at[0] == common.GlobalKey {
		return at
	}
	return slices.Concat(v.prefix, at)
}

func isScalar(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return false
	}
	return true
}
