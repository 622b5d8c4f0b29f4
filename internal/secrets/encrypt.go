package secrets

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"filippo.io/age"
	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	sopsage "github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/stores"
	"go.yaml.in/yaml/v3"
)

// writtenVersion is the version of sops whose format Encrypt writes.
const writtenVersion = "3.13.3"

// Encrypt returns decoded JSON values as a sops file in YAML that each of the age recipients can open.
func Encrypt(values map[string]any, recipients []string) ([]byte, error) {
	dataKey := make([]byte, 32)
	_, _ = rand.Read(dataKey) // it never fails
	var group sops.KeyGroup
	for _, recipient := range recipients {
		// For any other kind, sops would start a plugin.
		//nolint:staticcheck // its successor refuses X25519, the kind of key that most users have
		if _, err := age.ParseRecipients(strings.NewReader(recipient)); err != nil && !strings.HasPrefix(recipient, "ssh-") {
			return nil, fmt.Errorf("recipient %d is no public key of age or SSH", len(group)+1)
		}
		key, err := sopsage.MasterKeyFromRecipient(recipient)
		if err == nil {
			err = key.Encrypt(dataKey)
		}
		if err != nil {
			return nil, err
		}
		group = append(group, key)
	}
	tree := sops.Tree{
		Branches: sops.TreeBranches{toTree(values).(sops.TreeBranch)},
		Metadata: sops.Metadata{KeyGroups: []sops.KeyGroup{group}, EncryptedRegex: ".*", LastModified: time.Now().UTC(), Version: writtenVersion},
	}
	cipher := aes.NewCipher()
	mac, err := tree.Encrypt(dataKey, cipher)
	if err != nil {
		return nil, err
	}
	if tree.Metadata.MessageAuthenticationCode, err = cipher.Encrypt(mac, dataKey, tree.Metadata.LastModified.Format(time.RFC3339)); err != nil {
		return nil, err
	}
	branches, err := stores.SerializeMetadata(tree, stores.MetadataOpts{Flatten: stores.MetadataFlattenNone})
	if err != nil {
		return nil, err
	}
	return yaml.Marshal(toNode(branches[0]))
}

// toTree fixes an order of keys, on which the MAC depends.
func toTree(value any) any {
	switch v := value.(type) {
	case map[string]any:
		branch := sops.TreeBranch{}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			branch = append(branch, sops.TreeItem{Key: key, Value: toTree(v[key])})
		}
		return branch
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = toTree(item)
		}
		return items
	case float64:
		if whole := int(v); float64(whole) == v {
			return whole
		}
	}
	return value
}

func toNode(value any) *yaml.Node {
	node := &yaml.Node{}
	switch v := value.(type) {
	case sops.TreeBranch:
		node.Kind = yaml.MappingNode
		for _, item := range v {
			node.Content = append(node.Content, toNode(item.Key), toNode(item.Value))
		}
	case []any:
		node.Kind = yaml.SequenceNode
		for _, item := range v {
			node.Content = append(node.Content, toNode(item))
		}
	default:
		_ = node.Encode(v) // a scalar always encodes
	}
	return node
}
