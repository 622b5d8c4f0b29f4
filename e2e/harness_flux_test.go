package e2e

// defineFlux adds a HelmRelease kind that takes any spec. All tests share it.
func (s *scenario) defineFlux() {
	s.Helper()
	s.apply(`
		apiVersion: apiextensions.k8s.io/v1
		kind: CustomResourceDefinition
		metadata: {name: helmreleases.helm.toolkit.fluxcd.io}
		spec:
		  group: helm.toolkit.fluxcd.io
		  scope: Namespaced
		  names: {kind: HelmRelease, plural: helmreleases}
		  versions: [{name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
	`, "--server-side", "--force-conflicts")
	s.kubectl("wait", "--for=condition=Established", "customresourcedefinition/helmreleases.helm.toolkit.fluxcd.io")
}
