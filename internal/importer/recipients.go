package importer

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"kedge/internal/failure"
)

// keyGroup is the keys of a creation rule in .sops.yaml, or one of its key groups.
type keyGroup struct {
	Age recipientList
}

// recipientList is written as a list or with commas.
type recipientList []string

func (l *recipientList) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.SequenceNode {
		return node.Decode((*[]string)(l))
	}
	for recipient := range strings.SplitSeq(node.Value, ",") {
		if recipient = strings.TrimSpace(recipient); recipient != "" {
			*l = append(*l, recipient)
		}
	}
	return nil
}

// recipients returns whom to encrypt a file for: those named, else those of the nearest .sops.yaml,
// else the user. A rule with several key groups gives none, because one alone must not open the file.
func (o Options) recipients(file string) ([]string, error) {
	if len(o.Recipients) > 0 {
		return o.Recipients, nil
	}
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		name := path.Join(dir, ".sops.yaml")
		text, err := o.Repository.Snapshot.ReadFile(name)
		if err == nil {
			recipients, err := recipientsIn(text, strings.TrimPrefix(file, dir+"/"), o.OwnRecipients)
			if err != nil {
				return nil, failure.New(failure.Config, "%w", err).At(name, 0)
			}
			return recipients, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if dir == "." {
			return o.OwnRecipients, nil
		}
	}
}

func recipientsIn(text []byte, file string, otherwise []string) ([]string, error) {
	var config struct {
		Rules []struct {
			PathRegex string `yaml:"path_regex"`
			keyGroup  `yaml:",inline"`
			KeyGroups []keyGroup `yaml:"key_groups"`
		} `yaml:"creation_rules"`
	}
	if err := yaml.Unmarshal(text, &config); err != nil {
		return nil, err
	}
	for _, rule := range config.Rules {
		switch matches, err := regexp.MatchString(rule.PathRegex, file); {
		case err != nil:
			return nil, err
		case !matches:
		case len(rule.KeyGroups) == 0:
			return rule.Age, nil
		case len(rule.KeyGroups) == 1:
			return rule.KeyGroups[0].Age, nil
		default:
			return nil, nil
		}
	}
	return otherwise, nil
}
