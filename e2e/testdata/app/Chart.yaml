apiVersion: v2
name: app
description: Emits whatever a test's values ask for. All objects but those of "objects" are named after the release.
version: 1.0.0
appVersion: "1"
