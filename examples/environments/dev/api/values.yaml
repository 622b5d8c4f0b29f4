env:
  PODINFO_LEVEL: debug
