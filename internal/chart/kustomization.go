package chart

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"

	"kedge/internal/failure"
	"kedge/internal/gitsource"
	"kedge/internal/yamlfile"
)

// remoteReference matches what kustomize would download or clone.
var remoteReference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)://|^git::|^[\w-]+@[\w.-]+[:/].|^github\.com[:/]`)
})

// pathKeys are the keys, of a kustomization or a built-in transformer or generator, whose texts name files or folders.
var pathKeys = []string{
	"resources", "bases", "components", "crds", "configurations", "patchesStrategicMerge", "patches",
	"path", "paths", "files", "envs", "env", "targetFilePath",
}

// nestingKeys hold maps with further pathKeys.
var nestingKeys = []string{"patches", "patchesJson6902", "configMapGenerator", "secretGenerator", "replacements", "openapi"}

// pluginKeys name the configurations of transformers and generators, or hold them inline.
var pluginKeys = []string{"transformers", "generators", "validators"}

// addKustomization collects all that kustomize will read to build dir, if dir has a kustomization.
// The build has nothing else, so a reference that is missed here fails there.
// With plugins, its resources are the configurations of transformers or generators.
func (g *gatherer) addKustomization(dir string, plugins bool) (found bool, err error) {
	for _, base := range konfig.RecognizedKustomizationFileNames() {
		name := path.Join(dir, base)
		if _, err := g.files.Stat(name); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := g.follow(name, references{g, name, dir, plugins}.kustomization); err != nil {
			return true, err
		}
		found = true
	}
	return found, nil
}

// follow adds a file and has each of its documents searched for references.
func (g *gatherer) follow(name string, search func(*yaml.Node) error) error {
	if g.followed[name] {
		return nil
	}
	g.followed[name] = true
	data, err := g.add(name)
	if err != nil {
		return err
	}
	file, err := yamlfile.Parse(failure.Source, name, data)
	if err != nil {
		return err
	}
	for _, document := range file.Documents {
		if err := search(document); err != nil {
			return err
		}
	}
	return nil
}

// references collects what one file refers to.
type references struct {
	*gatherer
	file    string
	base    string // the kustomization's folder, which paths are relative to
	plugins bool   // its resources configure plugins
}

func (r references) errorf(node *yaml.Node, format string, args ...any) *failure.Error {
	return failure.New(failure.Source, format, args...).At(r.file, node.Line)
}

func (r references) kustomization(node *yaml.Node) error {
	for field := range yamlfile.Children(node) {
		if strings.HasPrefix(field.Name, "helmChart") && len(field.Value.Content) > 0 {
			return r.errorf(field.Value, "%s would run helm, and kedge runs no program for a kustomization", field.Name).
				WithHint("make the chart a release of its own, with patches: for changes")
		}
		items := []*yaml.Node{field.Value}
		if field.Value.Kind == yaml.SequenceNode {
			items = nil
			for item := range yamlfile.Children(field.Value) {
				items = append(items, item.Value)
			}
		}
		for _, item := range items {
			if err := r.item(field.Name, item); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r references) item(key string, node *yaml.Node) error {
	isPlugin := slices.Contains(pluginKeys, key) || r.plugins && key == "resources"
	isInline := strings.Contains(node.Value, "\n") || strings.HasPrefix(node.Value, "{")
	switch {
	case node.Kind == yaml.MappingNode && slices.Contains(nestingKeys, key):
		return r.kustomization(node)
	case node.Kind != yaml.ScalarNode || node.Value == "" || node.Tag == "!!null":
	case isInline && isPlugin:
		inline, err := yamlfile.Parse(failure.Source, r.file, []byte(strings.Repeat("\n", node.Line)+node.Value))
		for i := 0; err == nil && i < len(inline.Documents); i++ {
			err = r.plugin(inline.Documents[i])
		}
		return err
	case !isInline && (isPlugin || slices.Contains(pathKeys, key)):
		return r.path(key, node, isPlugin)
	}
	return nil
}

func (r references) plugin(node *yaml.Node) error {
	for field := range yamlfile.Children(node) {
		if field.Name == "apiVersion" && field.Value.Value != konfig.BuiltinPluginApiVersion {
			return r.errorf(field.Value, "%s is an external plugin, and kedge runs none", field.Value.Value).
				WithHint("kedge decrypts sops files itself: list them as resources, or as a secretGenerator's files")
		}
	}
	r.plugins = false
	return r.kustomization(node)
}

func (r references) path(key string, node *yaml.Node, isPlugin bool) error {
	written := node.Value
	if _, file, named := strings.Cut(written, "="); named && key == "files" {
		written = file
	}
	name := path.Join(r.base, written)
	switch {
	case remoteReference().MatchString(written):
		return r.errorf(node, "a remote resource would change without a commit, so kedge fetches none").WithHint("commit a copy of it")
	case path.IsAbs(written) || leavesRepository(name):
		return r.errorf(node, "%s is outside the repository", written).WithHint("paths in a kustomization are relative to it")
	}
	entry, err := r.files.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return r.errorf(node, "%s is not in the repository", written)
	case err != nil:
		return err
	case entry.Kind == gitsource.Submodule:
		_, err = r.files.ReadDir(name) // which names the cause
	case entry.Kind == gitsource.Dir:
		var found bool
		if found, err = r.addKustomization(name, isPlugin); err == nil && !found {
			return r.errorf(node, "the folder %s has no kustomization.yaml", written)
		}
	case isPlugin:
		err = r.follow(name, references{r.gatherer, name, r.base, false}.plugin)
	default:
		_, err = r.add(name)
	}
	return err
}
