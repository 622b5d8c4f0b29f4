package render

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"kedge/internal/failure"
)

func schemaJSON(t *testing.T, text string) string {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

func TestViolations(t *testing.T) {
	const wants = "; the chart's schema wants "
	for _, test := range []struct {
		schema, values, want string
		placeholder          string // that makes the values pass, if any does
	}{
		{"properties: {a: {type: integer}}", "a: two", `a is "two"` + wants + "an integer", "a"},
		{"properties: {a: {items: {minimum: 1}}}", "a: [1, 0]", "a.1 is 0" + wants + "minimum 1", "a.1"},
		{"properties: {a: {pattern: '^x'}}", "a: b", `a is "b"` + wants + `pattern "^x"`, "a"},
		{"properties: {a: {enum: [x, z]}}", "a: b", `a is "b"` + wants + `one of ["x","z"]`, "a"},
		{"properties: {a: {anyOf: [{type: integer}, {type: boolean}]}}", "a: b", `a is "b"` + wants + "an integer or a boolean", "a"},
		{"oneOf: [{type: array}, {properties: {a: {minLength: 9}}}]", "a: b", `a is "b"` + wants + "minLength 9", "a"},
		{"properties: {a: {uniqueItems: true}}", "a: [b, b]", "a is not valid" + wants + "uniqueItems true", "a.0"},
		{"{if: {properties: {a: {const: x}}}, else: {required: [c]}}", "a: b", "c is missing; the chart's schema requires it", "a"},
		{"properties: {a: {$ref: defs/port.json}}", "a: b", `a is "b"` + wants + "an integer", "a"},
		{"required: [c]", "a: b", "c is missing; the chart's schema requires it", ""},
		{"additionalProperties: false", "a: b", "a is a key that the chart's schema does not allow", ""},
	} {
		t.Run(test.schema, func(t *testing.T) {
			pkg := chartOf(files{"values.schema.json": schemaJSON(t, test.schema), "defs/port.json": `{"type": "integer"}`})
			request := requestFor(t, pkg, test.values)
			request.Placeholders = [][]string{{"unrelated"}}
			_, err := shared.Render(t.Context(), request)
			equal(t, fmt.Sprint(err), test.want)
			if violation, ok := errors.AsType[*Violation](err); !ok || !strings.HasPrefix(test.want, strings.Join(violation.Path, ".")+" ") {
				t.Errorf("the violation is %#v", violation)
			}
			request.Placeholders = [][]string{strings.Split(test.placeholder, "."), {"a"}}
			_, err = shared.Render(t.Context(), request)
			equal(t, err == nil, test.placeholder != "")
		})
	}
}

func TestSubchartSchemas(t *testing.T) {
	request := requestFor(t, chartOf(files{
		"charts/db/Chart.yaml":         chartYAML("db", ""),
		"charts/db/values.schema.json": schemaJSON(t, "properties: {size: {type: integer}, global: {properties: {key: {minLength: 9}}}}"),
	}), "{db: {size: big}, global: {key: short}}")
	_, err := shared.Render(t.Context(), request)
	equal(t, len(failure.All(err)), 2)
	failsWith(t, err, `db.size is "big"`)
	failsWith(t, err, "\nglobal.key is \"short\"")

	request.Placeholders = [][]string{{"db", "size"}, {"global", "key"}}
	mustRender(t, request)
}

func TestSchemaReferencesStayInTheChart(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a $ref was fetched") }))
	defer server.Close()
	outside := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(outside, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	schema := func(reference string) files {
		return files{"values.schema.json": fmt.Sprintf(`{"properties": {"a": {"$ref": %q}, "b": {"type": "integer"}}}`, reference)}
	}
	for _, reference := range []string{server.URL + "/a.json#/b", "file://" + outside, "../../.." + outside} {
		_, err := shared.Render(t.Context(), requestFor(t, chartOf(schema(reference)), "a: 1"))
		failsWith(t, err, "charts/web/values.schema.json: ")
		failsWith(t, err, "a $ref cannot reach outside the chart")
	}

	// A published chart, which has no files in the repository, keeps the rest of its schema.
	published := chartOf(schema(server.URL + "/a.json#/b"))
	published.Dir = ""
	for i := range published.Files {
		published.Files[i].Origin = ""
	}
	mustRender(t, requestFor(t, published, "a: 1"))
	_, err := shared.Render(t.Context(), requestFor(t, published, "b: x"))
	failsWith(t, err, "wants an integer")
}
