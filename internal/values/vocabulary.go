package values

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"sync"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
)

// Vocabulary is the keys that a chart knows, from its defaults, schema,
// dependencies and templates. It is immutable.
type Vocabulary struct {
	root *term
	// words are the names that templates quote, or select from something other than .Values.
	words map[string]bool
}

// term is one key of a Vocabulary.
type term struct {
	keys map[string]*term
	// declared says that the defaults or the schema list keys below it.
	declared bool
	// open says that the chart takes whatever is below it.
	open bool
	// passed says that templates hand it on, and may use its keys under another name.
	passed bool
}

func (t *term) at(path ...string) *term {
	for _, key := range path {
		if t.keys == nil {
			t.keys = map[string]*term{}
		}
		if t.keys[key] == nil {
			t.keys[key] = &term{}
		}
		t = t.keys[key]
	}
	return t
}

// NewVocabulary studies a chart.
func NewVocabulary(c *chartv2.Chart) *Vocabulary {
	v := &Vocabulary{root: &term{}, words: map[string]bool{}}
	for placed := range place(c, "") {
		top := v.root.at(placed.prefix...)
		top.addDefaults(placed.Values)
		var schema schemaKeys
		_ = json.Unmarshal(placed.Schema, &schema) // what doesn't decode adds nothing
		top.addSchema(schema)
		for _, dependency := range placed.Metadata.Dependencies {
			for condition := range strings.SplitSeq(dependency.Condition, ",") {
				top.at(strings.Split(strings.TrimSpace(condition), ".")...)
			}
			top.at("tags").open = true
		}
		for _, template := range placed.Templates {
			top.addReferences(template.Data)
			v.addWords(template.Data)
		}
		top.at("global").open = true
		top.open = false
	}
	return v
}

func (t *term) addDefaults(fields map[string]any) {
	for key, value := range fields {
		t.declared = true
		inner, isMap := value.(map[string]any)
		child := t.at(key)
		child.open = child.open || isMap && len(inner) == 0 && !child.declared
		child.addDefaults(inner)
	}
}

type schemaKeys struct {
	Properties           map[string]schemaKeys
	PatternProperties    json.RawMessage
	AdditionalProperties json.RawMessage
	Ref                  string `json:"$ref"`
}

func (t *term) addSchema(schema schemaKeys) {
	t.open = t.open || schema.Ref != "" || schema.PatternProperties != nil ||
		schema.AdditionalProperties != nil && string(schema.AdditionalProperties) != "false"
	for key, property := range schema.Properties {
		t.declared = true
		t.at(key).addSchema(property)
	}
}

var patterns = sync.OnceValue(func() (p struct{ reference, whole, wholeDot *regexp.Regexp }) {
	p.reference = regexp.MustCompile(`\.Values((?:\.\w+)*)`)
	p.whole = regexp.MustCompile(`\b(range|index|get|hasKey|keys|dig|pluck|omit|deepCopy|\w*[mM]erge\w*|\w*[tT]o\w*(Yaml|Json|Toml))\b|tplvalues`)
	p.wholeDot = regexp.MustCompile(`(Yaml|Json|Toml|range|:=|"value"|omit|deepCopy)\s+\.[\s)}]|\s\.\s*\|`)
	return p
})

func (t *term) addReferences(text []byte) {
	const withReach = 300 // how far after a `with` a use of its dot is looked for
	p := patterns()
	for _, match := range p.reference.FindAllSubmatchIndex(text, -1) {
		used := t.at(strings.Split(string(text[match[2]:match[3]]), ".")[1:]...)
		before := text[max(0, bytes.LastIndex(text[:match[0]], []byte("{{"))):match[0]]
		after, rest, _ := bytes.Cut(text[match[1]:], []byte("}}"))
		block, _, _ := bytes.Cut(rest[:min(len(rest), withReach)], []byte(" end"))
		used.passed = true
		used.open = used.open || p.whole.Match(before) || p.whole.Match(after) || bytes.Contains(before, []byte("with ")) && p.wholeDot.Match(block)
	}
}

func (v *Vocabulary) addWords(text []byte) {
	for start := 0; start < len(text); start++ {
		if bytes.HasPrefix(text[start:], []byte(".Values.")) { // a reference says where its keys are
			for start++; start < len(text) && (isWordByte(text[start]) || text[start] == '.'); {
				start++
			}
			continue
		}
		if text[start] != '.' && text[start] != '"' {
			continue
		}
		end := start + 1
		for end < len(text) && (isWordByte(text[end]) || text[end] == '-' && text[start] == '"') {
			end++
		}
		if word := text[start+1 : end]; !v.words[string(word)] {
			v.words[string(word)] = true
		}
		start = end - 1
	}
}

func isWordByte(b byte) bool {
	return b == '_' || b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z'
}
