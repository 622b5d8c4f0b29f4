# Shared by web in all environments.
env:
  PODINFO_BACKEND_URL: http://api/echo
resources:
  requests: {cpu: 10m, memory: 32Mi}
