package secrets

import (
	"encoding/json"
	"errors"
	"path"
	"strings"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/stores"
	"go.yaml.in/yaml/v3"

	"kedge/internal/failure"
	"kedge/internal/yamlfile"
)

const restoreHint = "restore the file from Git and make the change with sops edit; after a merge conflict, take one side whole"

type format int

const (
	formatYAML format = iota
	formatJSON
	formatDotenv
	formatBinary // any other file, which sops wraps in JSON
)

// file is a parsed sops file. It is read by yamlfile and not by sops' own
// stores, which know no lines or limits, and link two cloud storage clients.
type file struct {
	name      string
	format    format
	documents []*yaml.Node
	tree      sops.Tree
	lines     map[leaf]int
}

// leaf is a text in the file and its place, which sops authenticates with it.
type leaf struct{ text, place string }

func parse(name string, data []byte) (*file, error) {
	f := &file{name: name, lines: map[leaf]int{}}
	options := stores.MetadataOpts{Flatten: stores.MetadataFlattenNone}
	read := f.readYAML
	if path.Ext(name) == ".env" {
		read, options = f.readDotenv, stores.MetadataOpts{Flatten: stores.MetadataFlattenFull, EscapeNewlines: true}
	}
	if err := read(data); err != nil {
		return nil, err
	}
	var branches sops.TreeBranches
	for _, document := range f.documents {
		branches = append(branches, f.branch(document, ""))
	}
	var err error
	f.tree.Branches, f.tree.Metadata, err = stores.ExtractMetadata(branches, options)
	if errors.Is(err, sops.MetadataNotFound) {
		return nil, f.damaged(0, "the file has encrypted values but no sops metadata")
	}
	if err != nil {
		return nil, f.damaged(0, "the sops metadata is damaged: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return f, nil
}

func (f *file) errorf(line int, format string, args ...any) *failure.Error {
	return failure.New(failure.Values, format, args...).At(f.name, line)
}

func (f *file) damaged(line int, format string, args ...any) error {
	return f.errorf(line, format, args...).WithHint(restoreHint)
}

func (f *file) readYAML(data []byte) error {
	parsed, err := yamlfile.Parse(failure.Values, f.name, data)
	if err != nil {
		for _, e := range failure.All(err) {
			e.Hint = restoreHint // the usual fixes by hand would break the MAC
		}
		return err
	}
	f.documents = parsed.Documents
	for _, document := range f.documents {
		if document.Kind != yaml.MappingNode {
			return f.errorf(document.Line, "this is no sops file in YAML, JSON, dotenv or binary format")
		}
		if macOf(document) != macOf(f.documents[0]) {
			return f.errorf(document.Line, "this document wasn't encrypted together with the first").
				WithHint("encrypt the file as a whole, or give each document a file of its own")
		}
	}
	if len(f.documents) != 1 || !json.Valid(parsed.Text) {
		return nil
	}
	f.format = formatJSON
	if top := f.documents[0].Content; len(top) != 4 || top[0].Value != "data" || top[1].Kind != yaml.ScalarNode {
		return nil
	}
	switch path.Ext(f.name) {
	case ".yaml", ".yml":
		return f.errorf(0, "the file was encrypted as binary data, not as YAML").
			WithHint("encrypt it with --input-type yaml --output-type yaml")
	case ".json":
	default:
		f.format = formatBinary
	}
	return nil
}

func macOf(document *yaml.Node) string {
	for top := range yamlfile.Children(document) {
		for field := range yamlfile.Children(top.Value) {
			if top.Name == stores.SopsMetadataKey && field.Name == "mac" {
				return field.Value.Value
			}
		}
	}
	return ""
}

func (f *file) readDotenv(data []byte) error {
	text, err := yamlfile.Text(data)
	if err != nil {
		return f.errorf(0, "%w", err)
	}
	document := &yaml.Node{Kind: yaml.MappingNode}
	for i, line := range strings.Split(string(text), "\n") {
		if line = strings.TrimSuffix(line, "\r"); line == "" || line[0] == '#' {
			continue
		}
		key, value, found := strings.Cut(line, "=")
		if !found {
			return f.damaged(i+1, "the line is not KEY=value")
		}
		for _, part := range []string{key, strings.ReplaceAll(value, `\n`, "\n")} {
			document.Content = append(document.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: part, Line: i + 1})
		}
	}
	f.format, f.documents = formatDotenv, []*yaml.Node{document}
	return nil
}

// value converts a node to what sops walks. A place is the keys above it, each followed by a colon.
func (f *file) value(node *yaml.Node, place string) any {
	switch node.Kind {
	case yaml.AliasNode:
		return f.value(node.Alias, place)
	case yaml.MappingNode:
		return f.branch(node, place)
	case yaml.SequenceNode:
		var items []any
		for _, item := range node.Content {
			for _, comment := range comments(item.HeadComment, item.LineComment) {
				items = append(items, comment)
			}
			items = append(items, f.value(item, place))
		}
		return items
	}
	f.lines[leaf{node.Value, place}] = node.Line
	return scalar(node)
}

func (f *file) branch(mapping *yaml.Node, place string) sops.TreeBranch {
	branch := sops.TreeBranch{}
	above := mapping.HeadComment
	for i := 0; i < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		for _, comment := range comments(above, key.HeadComment, key.LineComment, value.LineComment) {
			branch = append(branch, sops.TreeItem{Key: comment})
		}
		branch = append(branch, sops.TreeItem{Key: key.Value, Value: f.value(value, place+key.Value+":")})
		above = key.FootComment
	}
	return branch
}

// comments matter to sops because they can decide whether the next value is encrypted.
func comments(blocks ...string) []sops.Comment {
	var all []sops.Comment
	for _, block := range blocks {
		for line := range strings.Lines(block) {
			if text, found := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "#"); found {
				all = append(all, sops.Comment{Value: text})
			}
		}
	}
	return all
}

func scalar(node *yaml.Node) any {
	var value any
	if node.ShortTag() == "!!str" || node.Decode(&value) != nil {
		return node.Value
	}
	return value
}
