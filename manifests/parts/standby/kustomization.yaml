apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [budget.yaml]
labels:
  - pairs: {app.kubernetes.io/name: kedge}
patches:
  - path: deployment.yaml
