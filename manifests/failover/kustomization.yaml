# Two agents, of which the one that holds the lease works and the other stands by.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kedge-system
resources: [../parts/agent, ../parts/cluster-access]
components: [../parts/standby]
