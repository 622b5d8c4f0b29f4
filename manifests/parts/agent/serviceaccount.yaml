apiVersion: v1
kind: ServiceAccount
metadata:
  name: kedge
  annotations:
    helm.sh/resource-policy: keep
