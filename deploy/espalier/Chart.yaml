apiVersion: v2
name: espalier
description: Gardener's API and control loops, with Shoots' control planes as pods
type: application
# A release replaces both versions with its own.
version: 0.0.0-dev
appVersion: v0.0.0-dev
kubeVersion: ">=1.34.0-0"
home: https://github.com/espalier-project/espalier
