package render

import (
	"bytes"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"

	"kedge/internal/failure"
	"kedge/internal/values"
)

// schemaURL is where a chart's schema seems to lie: "file:///" is the chart's folder.
const schemaURL = "file:///values.schema.json"

// schema is a chart's values.schema.json.
type schema struct {
	compiled *jsonschema.Schema
	document any
}

// validate checks the values of c, which lie at prefix, and those of its subcharts.
func (l *loadedChart) validate(c *chartv2.Chart, values map[string]any, prefix []string, placeholders [][]string) error {
	var errs []error
	if len(c.Schema) > 0 {
		s, err := l.schemaOf(c)
		if err != nil {
			return err
		}
		check := validation{schema: s, values: values, prefix: prefix, placeholders: placeholders}
		for _, violation := range check.run() {
			errs = append(errs, &failure.Error{Stage: failure.Values, Err: violation})
		}
	}
	for _, sub := range c.Dependencies() {
		if own, ok := values[sub.Name()].(map[string]any); ok {
			errs = append(errs, l.validate(sub, own, append(slices.Clip(prefix), sub.Name()), placeholders))
		}
	}
	return errors.Join(errs...)
}

func (l *loadedChart) schemaOf(c *chartv2.Chart) (*schema, error) {
	key := contentOf(c.Schema)
	if s, ok := l.schemas[key]; ok {
		return s, nil
	}
	origin := l.origins[key]
	s, err := compile(c, origin == "")
	if err != nil {
		return nil, failure.New(failure.Source, "the schema of chart %s is unusable: %w", c.Name(), err).At(origin, 0)
	}
	l.schemas[key] = s
	return s, nil
}

// compile never leaves the chart. A reference to a URL is an error, except in
// a packed chart, which its user cannot mend: there it accepts any value.
func compile(c *chartv2.Chart, packed bool) (*schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(c.Schema))
	if err != nil {
		return nil, err
	}
	if packed {
		dropRemoteReferences(document)
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(chartFiles{c})
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(schemaURL)
	return &schema{compiled: compiled, document: document}, err
}

type chartFiles struct{ chart *chartv2.Chart }

func (f chartFiles) Load(location string) (any, error) {
	if strings.HasPrefix(location, "urn:") {
		return true, nil // as in Helm
	}
	for _, file := range f.chart.Files {
		if location == "file:///"+file.Name {
			return jsonschema.UnmarshalJSON(bytes.NewReader(file.Data))
		}
	}
	return nil, errors.New("a $ref cannot reach outside the chart; copy the schema into it and use a relative path")
}

func dropRemoteReferences(document any) {
	own := map[string]bool{}
	base, _ := url.Parse(schemaURL)
	eachSubschema(document, base, func(_ map[string]any, base *url.URL) { own[withoutFragment(base)] = true })
	eachSubschema(document, base, func(subschema map[string]any, base *url.URL) {
		reference, _ := subschema["$ref"].(string)
		if target, err := base.Parse(reference); err == nil && strings.HasPrefix(target.Scheme, "http") && !own[withoutFragment(target)] {
			delete(subschema, "$ref")
		}
	})
}

func withoutFragment(u *url.URL) string {
	location, _, _ := strings.Cut(u.String(), "#")
	return location
}

// eachSubschema visits every object with the URL that its references are relative to.
func eachSubschema(node any, base *url.URL, visit func(map[string]any, *url.URL)) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			eachSubschema(item, base, visit)
		}
	case map[string]any:
		if id, ok := node["$id"].(string); ok {
			if resolved, err := base.Parse(id); err == nil {
				base = resolved
			}
		}
		visit(node, base)
		for _, child := range node {
			eachSubschema(child, base, visit)
		}
	}
}

// at returns the part of the schema at a URL that the validator gives, or nil if that is in another file.
func (s *schema) at(location string, keywords ...string) any {
	pointer, own := strings.CutPrefix(location, schemaURL+"#")
	if !own {
		return nil
	}
	var steps []string
	for _, step := range strings.Split(pointer, "/")[1:] {
		step, _ = url.PathUnescape(step)
		steps = append(steps, strings.NewReplacer("~1", "/", "~0", "~").Replace(step))
	}
	part, _ := values.At(s.document, append(steps, keywords...))
	return part
}
