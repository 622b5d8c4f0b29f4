package yamledit

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

func resolve(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isFlow(node *yaml.Node) bool { return node.Style&yaml.FlowStyle != 0 }

func isQuoted(node *yaml.Node) bool {
	return node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
}

// isEmpty reports a null that is written as nothing.
func isEmpty(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Value == "" && node.Style&^yaml.TaggedStyle == 0
}

// isString goes by YAML 1.1, as Helm does, where a bare yes or off is a boolean.
func isString(node *yaml.Node) bool {
	booleans := []string{"y", "yes", "n", "no", "on", "off"}
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!str" &&
		(node.Style != 0 || !slices.Contains(booleans, strings.ToLower(node.Value)))
}

// isPlainString reports whether the text is a string without quotes too.
func isPlainString(text string) bool {
	written, err := yaml.Marshal(text)
	return err == nil && string(written) == text+"\n"
}

func isNumeric(text string) bool { return text != "" && strings.Trim(text, "0123456789.") == "" }

func quote(text string, style yaml.Style) string {
	if style&yaml.SingleQuotedStyle != 0 && !strings.ContainsFunc(text, unicode.IsControl) {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(quoted.String(), "\n")
}
