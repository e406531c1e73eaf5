apiVersion: v2
name: espalier
description: Gardener's API and control loops, with Shoots' control planes as pods
type: application
# deploy/release replaces both versions with the version that it builds.
version: 0.0.0-dev
appVersion: v0.0.0-dev
kubeVersion: ">=1.34.0-0"
home: https://github.com/espalier-project/espalier
