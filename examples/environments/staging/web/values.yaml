replicas: 1
env:
  PODINFO_UI_MESSAGE: Welcome to the staging shop
