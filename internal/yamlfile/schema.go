package yamlfile

import (
	"encoding/json"
	"reflect"
	"strings"
	"sync"
	"time"
)

// field is a struct field that a file can set.
type field struct {
	reflect.StructField
	key string
}

var fieldsByType sync.Map

// fieldsOf lists the fields with a yaml name, those of embedded structs too.
func fieldsOf(t reflect.Type) []field {
	if known, has := fieldsByType.Load(t); has {
		return known.([]field)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(f.Tag.Get("yaml"), ","); key != "" {
			fields = append(fields, field{f, key})
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}

func keysOf(t reflect.Type) []string {
	var keys []string
	for _, f := range fieldsOf(t) {
		keys = append(keys, f.key)
	}
	return keys
}

type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        any                `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Minimum     int                `json:"minimum,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Additional  any                `json:"additionalProperties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	OneOf       []*schema          `json:"oneOf,omitempty"`
}

// Schema returns the JSON Schema of what Decode accepts for T. A field's doc
// tag is its description. Its schema tag may say "required", "either" (exactly
// one such field must be set) or "numeric" (text that may look like a number).
func Schema[T any](title string) ([]byte, error) {
	root := schemaOf(reflect.TypeFor[T]())
	root.Dialect, root.Title = "http://json-schema.org/draft-07/schema#", title
	encoded, err := json.MarshalIndent(root, "", "  ")
	return append(encoded, '\n'), err
}

func schemaOf(t reflect.Type) *schema {
	switch value := reflect.New(t).Elem().Interface().(type) {
	case time.Duration:
		return &schema{Type: "string", Pattern: `^([0-9]*\.?[0-9]+(ns|us|ms|s|m|h))+$`}
	case Choice:
		if t.Kind() == reflect.String {
			return &schema{Type: "string", Enum: value.Choices()}
		}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Struct:
		return structSchema(t)
	case reflect.Map:
		return &schema{Type: "object", Additional: schemaOf(t.Elem())}
	case reflect.Slice:
		return &schema{Type: "array", Items: schemaOf(t.Elem())}
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.Int:
		return &schema{Type: "integer", Minimum: 1}
	case reflect.String:
		return &schema{Type: "string"}
	}
	return &schema{}
}

func structSchema(t reflect.Type) *schema {
	s := &schema{Type: []string{"object", "null"}, Properties: map[string]*schema{}, Additional: false}
	for _, f := range fieldsOf(t) {
		property := schemaOf(f.Type)
		property.Description = f.Tag.Get("doc")
		s.Properties[f.key] = property
		switch f.Tag.Get("schema") {
		case "required":
			s.Required = append(s.Required, f.key)
		case "either":
			s.OneOf = append(s.OneOf, &schema{Required: []string{f.key}})
		case "numeric":
			property.Type = []string{"string", "number"}
		}
	}
	return s
}
