apiVersion: v2
name: app
description: An HTTP service with its settings and credentials
version: 1.0.0
