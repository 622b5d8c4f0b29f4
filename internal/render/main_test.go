package render

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"kedge/internal/chart"
	"kedge/internal/failure"
	"kedge/internal/manifest"
	"kedge/internal/testbed/gittest"
	"kedge/internal/values"
)

// shared serves the tests that need no limits of their own, so they also show that renders don't affect each other.
var shared *Pool

func TestMain(m *testing.M) {
	if IsWorker() {
		ServeWorker()
	}
	shared = NewPool(Options{})
	code := m.Run()
	shared.Close()
	os.Exit(code)
}

type files = map[string]string

// chartOf makes the chart web at charts/web.
func chartOf(content files) *chart.Package {
	all := files{"Chart.yaml": chartYAML("web", "")}
	maps.Copy(all, content)
	pkg := &chart.Package{Name: "web", Dir: "charts/web", Digest: fmt.Sprint(all)}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		pkg.Files = append(pkg.Files, chart.File{Name: name, Data: []byte(gittest.Dedent(all[name])), Origin: "charts/web/" + name})
	}
	return pkg
}

func chartYAML(name, more string) string {
	return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n" + gittest.Dedent(more)
}

// configMap is a template whose data is a flow mapping's content.
func configMap(name, data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata: { " + data + " }\n"
}

func requestFor(t testing.TB, pkg *chart.Package, values string) Request {
	t.Helper()
	request := Request{Chart: pkg, Name: "web", Namespace: "shop"}
	if err := yaml.Unmarshal([]byte(gittest.Dedent(values)), &request.Values); err != nil {
		t.Fatal(err)
	}
	return request
}

func mustRender(t testing.TB, request Request) *Result {
	t.Helper()
	result, err := shared.Render(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// summary reads as "name{data} name{data}".
func summary(objects []manifest.Object) string {
	var parts []string
	for _, object := range objects {
		part := object.ID.Name
		if data, ok := object.Unstructured().Object["data"]; ok {
			part += values.JSON(data)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " ")
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func failsWith(t testing.TB, err error, want string) {
	t.Helper()
	if got := failure.Describe("", err); !strings.Contains(got, want) {
		t.Errorf("the error is %q, want it to contain %q", got, want)
	}
}
