# Shared by api in all environments.
env:
  PODINFO_LEVEL: info
resources:
  requests: {cpu: 50m, memory: 64Mi}
