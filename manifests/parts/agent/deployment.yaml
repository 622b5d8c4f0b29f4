apiVersion: apps/v1
kind: Deployment
metadata:
  name: kedge
  annotations:
    # An agent that manages its own installation must never delete itself or its rights.
    helm.sh/resource-policy: keep
spec:
  replicas: 1
  strategy:
    # The old agent stays until a new one is ready, so it can still undo a bad upgrade of itself.
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: kedge
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kedge
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      serviceAccountName: kedge
      # A Service named kedge would otherwise set KEDGE_* variables.
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: kedge
          image: kedge:dev
          args:
            - run
            - prod # yours
            - --repo=https://git.example.com/shop/deploy.git # yours
            - --state-namespace=$(POD_NAMESPACE)
            - --sops-key-file=/etc/kedge/sops
            - --listen=:8080
            - --log-format=json
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - {name: HOME, value: /tmp}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: credentials, mountPath: /etc/kedge/credentials, readOnly: true}
            - {name: sops, mountPath: /etc/kedge/sops, readOnly: true}
      volumes:
        - name: tmp # the clone and the chart cache; disposable
          emptyDir: {}
        - name: credentials
          secret: {secretName: kedge-credentials, optional: true, defaultMode: 288} # 0440
        - name: sops
          secret: {secretName: kedge-sops, optional: true, defaultMode: 288}
