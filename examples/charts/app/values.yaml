image:
  repository: ghcr.io/stefanprodan/podinfo
  tag: "" # each environment's version.yaml sets it
replicas: 1
port: 9898
# Environment variables, kept in a ConfigMap and in a Secret.
env: {}
secretEnv: {}
resources: {}
