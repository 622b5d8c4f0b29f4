// Package install builds the agent's objects from the embedded manifests and
// puts them into a cluster.
package install

import (
	"encoding/json"
	"io/fs"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"kedge/internal/failure"
	"kedge/internal/manifest"
	"kedge/manifests"
)

// What the manifests name.
const (
	agentName        = "kedge"
	defaultNamespace = "kedge-system"
)

// Installation is one agent's set-up.
type Installation struct {
	Namespace, Image string
	// Namespaced confines the agent to Namespace and FurtherNamespaces. Failover adds a standby.
	Namespaced, Failover bool
	FurtherNamespaces    []string
	Environments         []string
	// Flags are for kedge run, each as one "--name=value".
	Flags       []string
	Credentials Credentials
}

// AddFlag passes a flag to kedge run, safe from the kubelet's expansion of $(NAME).
func (in *Installation) AddFlag(name, value string) {
	in.Flags = append(in.Flags, "--"+name+"="+strings.ReplaceAll(value, "$", "$$"))
}

// HasFlag reports whether kedge run is passed a flag.
func (in *Installation) HasFlag(name string) bool {
	return slices.ContainsFunc(in.Flags, func(flag string) bool { return strings.HasPrefix(flag, "--"+name+"=") })
}

// Check refuses names with which no agent could start.
func (in *Installation) Check() error {
	if problems := validation.IsDNS1123Label(in.Namespace); len(problems) > 0 {
		return failure.New(failure.Config, "%q is no name for a namespace: %s", in.Namespace, problems[0])
	}
	for _, name := range in.Environments {
		if name == "" || strings.Contains(name, "/") {
			return failure.New(failure.Config, "%q is no environment", name).WithHint("name a folder in environments/, such as prod")
		}
	}
	return nil
}

// Objects returns all but the Secrets, in the order in which to apply them.
func (in *Installation) Objects() ([]manifest.Object, error) {
	files := filesys.MakeFsInMemory()
	err := fs.WalkDir(manifests.Parts, "parts", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := manifests.Parts.ReadFile(path)
		if err != nil {
			return err
		}
		return files.WriteFile("/"+path, content)
	})
	if err != nil {
		return nil, err
	}
	if err := files.WriteFile("/kustomization.yaml", encode(in.overlay())); err != nil {
		return nil, err
	}
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, "/")
	if err != nil {
		return nil, err
	}
	stream, err := resources.AsYaml()
	if err != nil {
		return nil, err
	}
	objects, err := manifest.Parse(string(stream))
	if err != nil {
		return nil, err
	}
	return in.withFurtherAccess(objects)
}

// withFurtherAccess repeats the Role and its binding in each further namespace, under a name that no other installation has.
func (in *Installation) withFurtherAccess(objects []manifest.Object) ([]manifest.Object, error) {
	var all []manifest.Object
	for _, object := range objects {
		all = append(all, object)
		for _, namespace := range in.FurtherNamespaces {
			if namespace == in.Namespace || object.ID.Kind != "Role" && object.ID.Kind != "RoleBinding" {
				continue
			}
			access := object.Unstructured()
			access.SetNamespace(namespace)
			access.SetName(in.qualifiedName())
			if role, isBinding := access.Object["roleRef"].(map[string]any); isBinding {
				role["name"] = in.qualifiedName()
			}
			repeated, err := manifest.FromUnstructured(access, "")
			if err != nil {
				return nil, err
			}
			all = append(all, repeated)
		}
	}
	return all, nil
}

func (in *Installation) qualifiedName() string { return agentName + "-" + in.Namespace }

// bindingName is that of the ClusterRoleBinding.
func (in *Installation) bindingName() string {
	if in.Namespace == defaultNamespace {
		return agentName
	}
	return in.qualifiedName()
}

// operation is one step of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// overlay is the kustomization that a user would write for the same result.
func (in *Installation) overlay() types.Kustomization {
	k := types.Kustomization{Namespace: in.Namespace, Resources: []string{"parts/cluster-access", "parts/agent"}}
	if in.Namespaced {
		k.Resources[0] = "parts/namespace-access"
	}
	if in.Failover {
		k.Components = []string{"parts/standby"}
	}
	patch := func(kind string, operations ...operation) {
		k.Patches = append(k.Patches, types.Patch{
			Target: &types.Selector{Kind: kind},
			Patch:  string(encode(operations)),
		})
	}
	patch("ClusterRoleBinding", operation{"replace", "/metadata/name", in.bindingName()})
	// After "run" the manifest has an environment and a --repo to be replaced.
	const container = "/spec/template/spec/containers/0"
	changes := []operation{{"replace", container + "/image", in.Image}, {"remove", container + "/args/1", nil}, {"remove", container + "/args/1", nil}}
	for _, arg := range slices.Backward(slices.Concat(in.Environments, in.Flags)) {
		changes = append(changes, operation{"add", container + "/args/1", arg})
	}
	patch("Deployment", changes...)
	return k
}

func encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // this package encodes only structs of strings and bytes
	}
	return encoded
}
