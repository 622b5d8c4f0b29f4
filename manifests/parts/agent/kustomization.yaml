apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [serviceaccount.yaml, deployment.yaml, service.yaml]
labels:
  - pairs: {app.kubernetes.io/name: kedge}
