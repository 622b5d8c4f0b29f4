replicaCount: 1
image:
  repository: nginxinc/nginx-unprivileged
  tag: "1.28"
port: 8080
resources: {}
