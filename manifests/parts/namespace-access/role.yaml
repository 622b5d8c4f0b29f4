apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kedge
  annotations:
    helm.sh/resource-policy: keep
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    # Without escalate and bind, the agent can grant no more than it has.
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [""] # for --service-account
    resources: [serviceaccounts]
    verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kedge
  annotations:
    helm.sh/resource-policy: keep
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kedge}
subjects:
  - {kind: ServiceAccount, name: kedge}
