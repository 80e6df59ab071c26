apiVersion: v2
name: extendeddaemonset
description: A controller for DaemonSets with canary rollouts
type: application
version: 0.1.0
appVersion: 0.1.0
