package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

var separator = regexp.MustCompile(`^---(\s|#|$)`)

// Parse reads a YAML stream in order. It skips empty documents and unpacks
// lists. An object needs an apiVersion, a kind, and a name or generateName.
func Parse(stream string) ([]Object, error) {
	var objects []Object
	for _, document := range split(stream) {
		source := sourceOf(document)
		parsed, err := parseDocument(document, source)
		if err != nil {
			if source != "" {
				err = fmt.Errorf("%s: %w", source, err)
			}
			return nil, err
		}
		objects = append(objects, parsed...)
	}
	return objects, nil
}

func split(stream string) []string {
	var documents []string
	start, offset := 0, 0
	for line := range strings.Lines(stream) {
		if strings.HasPrefix(line, "---") && separator.MatchString(line) {
			documents = append(documents, stream[start:offset])
			start = offset + len("---")
		}
		offset += len(line)
	}
	return append(documents, stream[start:])
}

func sourceOf(document string) string {
	rest, found := strings.CutPrefix(strings.TrimLeft(document, " \r\n"), "# Source: ")
	if !found {
		return ""
	}
	source, _, _ := strings.Cut(rest, "\n")
	return strings.Clone(strings.TrimSpace(source))
}

func parseDocument(document, source string) ([]Object, error) {
	if strings.TrimSpace(document) == "" {
		return nil, nil
	}
	encoded, err := yaml.YAMLToJSON([]byte(document))
	if err != nil {
		return nil, err
	}
	var content any
	if err := json.Unmarshal(encoded, &content); err != nil {
		return nil, err
	}
	return unpack(content, source)
}

func unpack(content any, source string) ([]Object, error) {
	fields, isMap := content.(map[string]any)
	if content == nil || isMap && len(fields) == 0 {
		return nil, nil
	}
	if !isMap {
		return nil, errors.New("a document is not a Kubernetes object")
	}
	u := &unstructured.Unstructured{Object: fields}
	if items, has := fields["items"]; has && strings.HasSuffix(u.GetKind(), "List") {
		var objects []Object
		list, _ := items.([]any)
		for _, item := range list {
			unpacked, err := unpack(item, source)
			if err != nil {
				return nil, err
			}
			objects = append(objects, unpacked...)
		}
		return objects, nil
	}
	switch {
	case u.GetKind() == "":
		return nil, errors.New("an object has no kind")
	case u.GroupVersionKind().Version == "":
		return nil, fmt.Errorf("a %s has no valid apiVersion", u.GetKind())
	case u.GetName() == "" && u.GetGenerateName() == "":
		return nil, fmt.Errorf("a %s has no metadata.name, or one that is not a string", u.GetKind())
	}
	object, err := FromUnstructured(u, source)
	return []Object{object}, err
}
