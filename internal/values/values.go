// Package values reads and merges layers of Helm values, and knows where each value came from.
package values

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"kedge/internal/failure"
	"kedge/internal/yamlfile"
)

// Layer is one file of values. It is shared and must not be changed.
type Layer struct {
	File string
	// Values are what `helm -f` makes of the file.
	Values map[string]any
	// Encrypted says that it is a sops file, and SecretPaths lead to the values that were encrypted.
	Encrypted   bool
	SecretPaths [][]string

	text []byte
	// template is the file as written, if text is its expansion.
	template []byte
	// prefix is where a subchart's defaults lie in the release's values.
	prefix []string
}

// Parse reads a file of values, which must hold no sops ciphertext.
func Parse(name string, data []byte) (*Layer, error) {
	file, err := yamlfile.Parse(failure.Values, name, data)
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, document := range file.Documents {
		if document.Kind != yaml.MappingNode {
			errs = append(errs, file.Errorf(document.Line, "values must be a map of keys").WithHint(`write "key: value", with a space after the colon`))
		}
		errs = append(errs, checkScalars(file, document))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	parsed, err := loader.LoadValues(bytes.NewReader(file.Text))
	if err != nil { // its message may quote a secret
		return nil, file.Errorf(0, "Helm can't read this file as values").
			WithHint("start each document below its --- line, keep anchors within their document, and merge only maps with <<")
	}
	return &Layer{File: name, Values: parsed, text: file.Text}, nil
}

// ParseExpansion is Parse for what a template printed. Lines are those of the template.
func ParseExpansion(name string, template, expansion []byte) (*Layer, error) {
	layer, err := Parse(name, expansion)
	if err == nil {
		layer.template = template
		return layer, nil
	}
	for _, e := range failure.All(err) {
		if e.Line > 0 {
			e.Err = errors.New(e.Err.Error() + " (line " + strconv.Itoa(e.Line) + " of the template's output)")
			e.Line = templateLine(template, expansion, e.Line)
		}
	}
	return nil, err
}

// HasCiphertext reports whether text holds a value that sops encrypted, or part of one.
func HasCiphertext(text string) bool { return strings.Contains(text, "ENC[AES256_GCM,") }

// checkScalars returns an error for the first scalar that must not or cannot become a value.
func checkScalars(file *yamlfile.File, node *yaml.Node) error {
	for _, child := range node.Content {
		if err := checkScalars(file, child); err != nil {
			return err
		}
	}
	if node.Kind != yaml.ScalarNode {
		return nil
	}
	number, _ := yamlfile.Number(node)
	switch {
	case HasCiphertext(node.Value):
		return file.Errorf(node.Line, "this value is sops ciphertext that can't be decrypted here").
			WithHint("an encrypted value can't be copied between files; set it with sops in the release's secrets.yaml")
	case number == "NaN" || strings.HasSuffix(number, "Inf"):
		return file.Errorf(node.Line, "Helm takes no infinite or undefined number").WithHint("quote the value")
	case node.Style&yaml.TaggedStyle != 0 && node.Decode(new(any)) != nil:
		return file.Errorf(node.Line, "the value is not of the type that its tag names").WithHint("remove the tag")
	}
	return nil
}

// Merge merges layers as `helm -f` does. Nulls stay, to delete the chart's
// defaults later. The result shares its parts with the layers.
func Merge(layers []*Layer) map[string]any {
	merged := map[string]any{}
	for _, layer := range layers {
		merged = loader.MergeMaps(merged, layer.Values)
	}
	return merged
}

// SecretPaths returns the paths of the encrypted values that no later layer replaced, sorted.
func SecretPaths(layers []*Layer, merged map[string]any) [][]string {
	var paths [][]string
	for _, layer := range layers {
		for _, path := range layer.SecretPaths {
			secret, _ := At(layer.Values, path)
			if final, has := At(merged, path); has && reflect.DeepEqual(secret, final) {
				paths = append(paths, path)
			}
		}
	}
	slices.SortFunc(paths, slices.Compare)
	return slices.CompactFunc(paths, slices.Equal)
}

// At returns the value at a path, in which a list's index is written in decimal.
func At(value any, path []string) (any, bool) {
	for _, step := range path {
		var has bool
		switch parent := value.(type) {
		case map[string]any:
			value, has = parent[step]
		case []any:
			if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(parent) {
				value, has = parent[i], true
			}
		}
		if !has {
			return nil, false
		}
	}
	return value, true
}

// Key writes a path as `helm --set` takes it.
func Key(path []string) string {
	escaped := make([]string, len(path))
	for i, step := range path {
		escaped[i] = strings.ReplaceAll(step, ".", `\.`)
		if strings.ContainsFunc(step, unicode.IsControl) { // a key stays on its line
			escaped[i] = strconv.Quote(step)
		}
	}
	return strings.Join(escaped, ".")
}
