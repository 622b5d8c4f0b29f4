package ownership

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"kedge/internal/cluster"
)

// predecessors are the managers of the GitOps tools that adoption replaces, other than those that run Helm.
var predecessors = []string{"kustomize-controller", "argocd-controller", "argocd-application-controller"}

// adopt makes kedge the holder of what earlier tools deployed, so that a field
// which the chart drops later really goes. All that Helm wrote came from the
// chart. Of what others wrote, the part that isn't rendered is set aside.
func (j *Judgement) adopt() {
	j.adopted = true
	earlier := slices.Clone(j.managers)
	own := j.managers.with(cluster.Manager, metav1.ManagedFieldsOperationApply, j.Live.GetAPIVersion())
	aside := j.managers.with(inheritedManager, metav1.ManagedFieldsOperationUpdate, j.Live.GetAPIVersion())
	for _, m := range earlier {
		switch {
		case m.Subresource != "" || m == aside:
			continue
		case isHelm(m.Manager) || m.Manager == "helm-controller":
			own.fields = own.fields.Union(m.fields)
			m.secretKeys().Iterate(func(key Path) { own.fields.Insert(slices.Concat(secretData, key)) })
		case m.byHand() || slices.Contains(predecessors, m.Manager):
			m.fields.Iterate(func(path Path) {
				if _, rendered := lookup(j.desired, path); rendered {
					own.fields.Insert(path)
				} else {
					aside.fields.Insert(path)
				}
			})
		default:
			continue
		}
		m.fields = fieldpath.NewSet()
	}
}

// HandBack returns the managedFields that give all of kedge's fields to Helm.
func HandBack(live *unstructured.Unstructured) []metav1.ManagedFieldsEntry {
	all := readManagers(live)
	own := all.own()
	if own == nil {
		return nil
	}
	helm := all.with("helm", metav1.ManagedFieldsOperationApply, own.APIVersion)
	helm.fields, own.fields = helm.fields.Union(own.fields), fieldpath.NewSet()
	return all.entries()
}
