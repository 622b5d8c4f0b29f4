# One agent that may deploy anything in the cluster. docs/install.md shows how to set
# its image, repository and credentials.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kedge-system
resources: [parts/agent, parts/cluster-access]
