package install

import (
	"crypto/sha256"
	"fmt"

	"kedge/internal/manifest"
)

// The Secrets that the manifests mount.
const (
	filesSecret = "kedge-credentials"
	filesFolder = "/etc/kedge/credentials/"
	keysSecret  = "kedge-sops"
)

// Credentials are the files that go with the agent. The zero value has none.
type Credentials struct{ files, keys map[string][]byte }

// AddFile passes a flag to kedge run that names a file with this content.
func (in *Installation) AddFile(flag string, content []byte) {
	key := flag
	for n := 2; in.Credentials.files[key] != nil; n++ {
		key = fmt.Sprintf("%s-%d", flag, n)
	}
	put(&in.Credentials.files, key, content)
	in.AddFlag(flag, filesFolder+key)
}

// AddSopsKey adds a file of private keys. It is named by its content, so that it never replaces another.
func (in *Installation) AddSopsKey(content []byte) {
	sum := sha256.Sum256(content)
	put(&in.Credentials.keys, fmt.Sprintf("key-%x", sum[:6]), content)
}

func put(data *map[string][]byte, key string, content []byte) {
	if *data == nil {
		*data = map[string][]byte{}
	}
	(*data)[key] = content
}

// Secrets returns those that have something to hold.
func (in *Installation) Secrets() []manifest.Object {
	var secrets []manifest.Object
	add := func(name string, data map[string][]byte) {
		if len(data) == 0 {
			return
		}
		secrets = append(secrets, manifest.Object{
			ID: manifest.ID{Kind: "Secret", Namespace: in.Namespace, Name: name}, Version: "v1",
			JSON: encode(map[string]any{
				"apiVersion": "v1", "kind": "Secret", "data": data,
				"metadata": map[string]string{"name": name, "namespace": in.Namespace},
			}),
		})
	}
	add(filesSecret, in.Credentials.files)
	add(keysSecret, in.Credentials.keys)
	return secrets
}
