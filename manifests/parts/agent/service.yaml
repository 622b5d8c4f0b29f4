# For metrics and push webhooks.
apiVersion: v1
kind: Service
metadata:
  name: kedge
spec:
  selector:
    app.kubernetes.io/name: kedge
  ports:
    - {name: http, port: 8080, targetPort: http}
