replicas: 3
env:
  PODINFO_UI_MESSAGE: Welcome to the prod shop
