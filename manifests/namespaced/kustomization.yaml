# One agent that may deploy to its own namespace alone. That namespace must exist.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kedge-system
resources: [../parts/agent, ../parts/namespace-access]
