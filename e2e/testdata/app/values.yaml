# The data of a ConfigMap, which always exists.
config: {}
# If set, the stringData of a Secret.
secret: {}
# If set, the image tag of a Deployment. The simulated kubelet knows fail, hang, missing and slow.
tag: ""
# Null leaves the field out.
replicas: 1
# Further objects: a list or a map of them. One given as a string is a template.
# objects: []
