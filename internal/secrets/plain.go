package secrets

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/stores"
	"go.yaml.in/yaml/v3"

	"kedge/internal/yamlfile"
)

// entry is a node of the decrypted file.
type entry struct {
	key      *yaml.Node // nil in a list and at the top
	line     int
	kind     yaml.Kind
	value    any
	children []entry
}

// document puts the opened values into the file and writes it out.
func (f *file) document(values map[leaf]any) (*Document, error) {
	b := builder{file: f, values: values}
	w := writer{line: 1}
	for i, top := range f.documents {
		root := b.build(top, "", nil)
		switch f.format {
		case formatYAML:
			if i > 0 {
				w.startLine(0, 0)
				w.WriteString("---")
			}
			w.yaml(root, 0)
		case formatJSON:
			w.json(root)
		case formatDotenv:
			for _, variable := range root.children {
				w.startLine(variable.line, 0)
				w.WriteString(variable.key.Value + "=" + strings.ReplaceAll(textOf(variable.value), "\n", `\n`))
			}
		case formatBinary:
			b.Plain = []byte(textOf(root.children[0].value))
		}
	}
	if b.err != nil {
		return nil, b.err
	}
	if f.format != formatBinary {
		b.Plain = append(bytes.Clone(w.Bytes()), '\n')
	}
	return &Document{Plain: b.Plain, Paths: b.Paths, Texts: b.Texts}, nil
}

type builder struct {
	Document
	file   *file
	values map[leaf]any
	err    error
}

func (b *builder) build(node *yaml.Node, place string, path []string) entry {
	e := entry{line: node.Line}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	switch e.kind = node.Kind; e.kind {
	case yaml.MappingNode:
		for i := 0; i < len(node.Content); i += 2 {
			if key := node.Content[i]; place != "" || !b.isMetadata(key.Value) {
				e.children = append(e.children, b.field(key, node.Content[i+1], place, path))
			}
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			itemPath := append(path, strconv.Itoa(len(e.children)))
			if strings.HasSuffix(place, "<<:") {
				itemPath = path
			}
			if _, isComment := b.values[leaf{item.Value, place}].(sops.Comment); !isComment {
				e.children = append(e.children, b.build(item, place, itemPath))
			}
		}
	default:
		e.value = b.scalar(node, place, path)
	}
	return e
}

func (b *builder) isMetadata(key string) bool {
	if b.file.format == formatDotenv {
		return strings.HasPrefix(key, stores.SopsPrefix)
	}
	return key == stores.SopsMetadataKey
}

func (b *builder) field(key, value *yaml.Node, place string, path []string) entry {
	if key.ShortTag() != "!!merge" {
		for child := range yamlfile.Children(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{key, value}}) {
			path = append(path, child.Name) // the key as Helm spells it
		}
	}
	e := b.build(value, place+key.Value+":", path)
	e.key, e.line = key, key.Line
	return e
}

func (b *builder) scalar(node *yaml.Node, place string, path []string) any {
	value, wasEncrypted := b.values[leaf{node.Value, place}]
	if wasEncrypted {
		b.Paths, b.Texts = append(b.Paths, slices.Clone(path)), append(b.Texts, textOf(value))
	} else {
		value = scalar(node)
	}
	if text, ok := value.(string); ok && IsEncrypted([]byte(text)) && b.err == nil {
		b.err = b.file.damaged(node.Line, "%s is still encrypted after decryption: it was pasted from another place, or encrypted twice",
			strings.Join(path, "."))
	}
	return value
}

func textOf(value any) string {
	switch v := value.(type) {
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Time:
		return v.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(value)
}
