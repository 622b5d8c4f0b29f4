package e2e

import "fmt"

// defineFluxKind stands in for a CRD of Flux, without its schema. All tests share it.
func (s *scenario) defineFluxKind(group, version, kind, plural string) {
	s.apply(fmt.Sprintf(`
		apiVersion: apiextensions.k8s.io/v1
		kind: CustomResourceDefinition
		metadata: {name: %[4]s.%[1]s}
		spec:
		  group: %[1]s
		  scope: Namespaced
		  names: {kind: %[3]s, plural: %[4]s}
		  versions:
		    - {name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`,
		group, version, kind, plural), "--server-side", "--force-conflicts")
	s.eventually(kind+" is served", func() bool { return s.try(s.tool("kubectl", "get", plural+"."+group)).code == 0 })
}
