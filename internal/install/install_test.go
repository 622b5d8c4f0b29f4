package install

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"kedge/internal/manifest"
)

func TestSameObjectsAsTheKustomizations(t *testing.T) {
	for dir, in := range map[string]Installation{".": {}, "namespaced": {Namespaced: true}, "failover": {Failover: true}} {
		in.Namespace, in.Image = defaultNamespace, "kedge:dev"
		in.Environments, in.Flags = []string{"prod"}, []string{"--repo=https://git.example.com/shop/deploy.git"}
		got := must(in.Objects())
		built := must(krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), "../../manifests/"+dir))
		want := must(manifest.Parse(string(must(built.AsYaml()))))
		if diff := cmp.Diff(texts(want), texts(got)); diff != "" {
			t.Errorf("manifests/%s: %s", dir, diff)
		}
	}
}

func TestNamespacedInstallationHasNothingClusterWide(t *testing.T) {
	for _, object := range must((&Installation{Namespace: "shop", Image: "kedge:dev", Namespaced: true, Failover: true}).Objects()) {
		if object.ID.Namespace != "shop" {
			t.Errorf("%s is outside the namespace", object.ID)
		}
	}
}

func TestAgentsThatShareANamespaceKeepTheirOwnRights(t *testing.T) {
	own := must((&Installation{Namespace: "shop", Namespaced: true}).Objects())
	for _, object := range must((&Installation{Namespace: defaultNamespace, Namespaced: true, FurtherNamespaces: []string{"shop"}}).Objects()) {
		if slices.ContainsFunc(own, func(o manifest.Object) bool { return o.ID == object.ID }) {
			t.Errorf("both installations write %s", object.ID)
		}
	}
}

func texts(objects []manifest.Object) (texts []string) {
	for _, object := range objects {
		texts = append(texts, string(object.JSON))
	}
	slices.Sort(texts)
	return texts
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
