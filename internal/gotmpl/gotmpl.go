// Package gotmpl expands values layers that are Go templates. The same input
// always gives the same output, and nothing but readFile reaches outside it.
package gotmpl

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// Template is a layer's text and what its dot holds.
type Template struct {
	Name string
	Text string
	Data json.RawMessage
}

// unrepeatable are the functions that sprig's hermetic set keeps though they
// depend on chance, the clock or the machine.
var unrepeatable = []string{
	"ago", "toDate", "mustToDate", "durationRound", "randInt", "shuffle", "bcrypt", "htpasswd", "encryptAES",
	"genPrivateKey", "genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey",
	"genSignedCert", "genSignedCertWithKey",
}

const maxOutput = 4 << 20

// Execute expands t; a missing key is an error. A template can loop or
// allocate without end, so call this only in a process that may be killed.
func Execute(t Template, readFile func(path string) ([]byte, error)) ([]byte, error) {
	var data map[string]any
	if err := kjson.Unmarshal(t.Data, &data); err != nil { // keeps integers from printing as 1e+06
		return nil, err
	}
	parsed, err := template.New(t.Name).Option("missingkey=error").Funcs(functions(readFile)).Parse(t.Text)
	if err != nil {
		return nil, err
	}
	var out output
	if err := parsed.Execute(&out, data); err != nil {
		return nil, err
	}
	return out.text, nil
}

func functions(readFile func(path string) ([]byte, error)) template.FuncMap {
	all := sprig.HermeticTxtFuncMap()
	for _, name := range unrepeatable {
		delete(all, name)
	}
	maps.Copy(all, template.FuncMap{
		"keys": sortedKeys, "values": sortedValues,
		"toYaml": toYAML, "fromYaml": fromYAML, "required": required,
		"readFile": func(path string) (string, error) {
			content, err := readFile(path)
			return string(content), err
		},
	})
	return all
}

// sortedKeys and sortedValues replace sprig's, whose order changes from run to run.
func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}

func toYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

func fromYAML(text string) (value any, err error) {
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = kjson.Unmarshal(encoded, &value)
	}
	return value, err
}

func required(message string, value any) (any, error) {
	if value == nil || value == "" {
		return nil, errors.New(message)
	}
	return value, nil
}

// output bounds the text, and refuses what text/template prints for a null or
// for a key that index did not find.
type output struct{ text []byte }

func (o *output) Write(p []byte) (int, error) {
	if bytes.Equal(p, []byte("<no value>")) {
		return 0, errors.New("the template prints a value that is missing or null")
	}
	if len(o.text)+len(p) > maxOutput {
		return 0, errors.New("the template's output is larger than 4 MiB")
	}
	o.text = append(o.text, p...)
	return len(p), nil
}
