package scaffold

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"kedge/internal/environment"
	"kedge/internal/failure"
)

// schemaDir holds the JSON Schemas in a user's repository.
const schemaDir = ".kedge"

//go:embed starter
var starter embed.FS

type environmentFile struct {
	Format      int    `yaml:"format"`
	PromoteFrom string `yaml:"promoteFrom,omitempty"`
}

// Init returns the files that add environments, each promoted from the one
// before it, to the folder that existing shows. The example goes only into a
// folder that has no environments yet.
func Init(existing fs.FS, names []string, example bool) (Files, error) {
	has := func(name string) bool {
		_, err := fs.Stat(existing, name)
		return err == nil
	}
	example = example && !has("environments") && !has("charts/hello")
	files := Files{}
	schemas, err := environment.Schemas()
	if err != nil {
		return nil, err
	}
	for name, content := range schemas {
		if name = path.Join(schemaDir, name); !has(name) {
			files[name] = content
		}
	}
	previous := ""
	for _, name := range names {
		dir := path.Join("environments", name)
		if len(validation.IsDNS1123Label(name)) > 0 {
			return nil, failure.New(failure.Config, "%q can't name an environment", name).
				WithHint("use lower-case letters, digits and dashes; --repo names the folder to write to")
		}
		if _, twice := files[path.Join(dir, "environment.yaml")]; twice || has(dir) {
			return nil, failure.New(failure.Config, "environment %s exists already; nothing was written", name)
		}
		spec := environmentFile{Format: 1, PromoteFrom: previous}
		if files[path.Join(dir, "environment.yaml")], err = Encode(spec, modeline("environment", 2)); err != nil {
			return nil, err
		}
		if example {
			if err := addExample(files, path.Join(dir, "hello")); err != nil {
				return nil, err
			}
		}
		previous = name
	}
	return files, nil
}

func addExample(files Files, dir string) error {
	files[path.Join(dir, "values.yaml")] = []byte(valuesComment + "replicaCount: 1\n")
	files[path.Join(dir, "version.yaml")] = []byte("# Values that kedge promote carries to the next environment.\nimage:\n  tag: \"1.28\"\n")
	if err := addStarterChart(files, "charts/hello"); err != nil {
		return err
	}
	return Release{Chart: Chart{Path: "/charts/hello"}, Comment: modeline("release", 3)}.addTo(files, dir)
}

// modeline points editors to a schema, from a file that lies depth folders below the root.
func modeline(schema string, depth int) string {
	return fmt.Sprintf("yaml-language-server: $schema=%s%s/%s.schema.json", strings.Repeat("../", depth), schemaDir, schema)
}

// addStarterChart adds a chart of a Deployment and a Service, named as its folder.
func addStarterChart(files Files, dir string) error {
	files[path.Join(dir, "Chart.yaml")] = fmt.Appendf(nil, "apiVersion: v2\nname: %q\nversion: 0.1.0\n", path.Base(dir))
	return fs.WalkDir(starter, "starter", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[dir+strings.TrimPrefix(name, "starter")], err = starter.ReadFile(name)
		}
		return err
	})
}
