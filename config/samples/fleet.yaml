# 24 sample nodes, and database pods on three of them, for running `kubectl eds plan` without a cluster:
#   kubectl eds plan -f config/samples/fleet.yaml -f config/samples/stepped.yaml
# To use your own nodes, save the output of `kubectl get nodes -o json`.
apiVersion: v1
kind: NodeList
x-anchors: # YAML anchors that the nodes below merge
  - &linux {kubernetes.io/os: linux, topology.kubernetes.io/region: eu-west-1}
  - &a {<<: *linux, topology.kubernetes.io/zone: eu-west-1a}
  - &b {<<: *linux, topology.kubernetes.io/zone: eu-west-1b}
  - &c {<<: *linux, topology.kubernetes.io/zone: eu-west-1c}
  - &amd {kubernetes.io/arch: amd64, node.kubernetes.io/instance-type: m6i.2xlarge}
  - &arm {kubernetes.io/arch: arm64, node.kubernetes.io/instance-type: m7g.2xlarge}
  - &spot {kubernetes.io/arch: amd64, node.kubernetes.io/instance-type: c6i.2xlarge, karpenter.sh/capacity-type: spot}
  - &gpu {kubernetes.io/arch: amd64, node.kubernetes.io/instance-type: g5.2xlarge}
  - &ready {allocatable: {cpu: "8", memory: 32Gi}, conditions: [{type: Ready, status: "True"}]}
  - &ready-gpu {<<: *ready, allocatable: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "1"}}
  - &not-ready {<<: *ready, conditions: [{type: Ready, status: Unknown}]}
items:
  - {metadata: {name: n01, labels: {<<: [*a, *spot], kubernetes.io/hostname: n01, service: web, canary: "true"}}, status: *ready}
  - {metadata: {name: n02, labels: {<<: [*b, *spot], kubernetes.io/hostname: n02, service: web, canary: "true"}}, status: *ready}
  - {metadata: {name: n03, labels: {<<: [*c, *spot], kubernetes.io/hostname: n03, service: web, canary: "true"}}, status: *ready}
  - {metadata: {name: n04, labels: {<<: [*a, *arm], kubernetes.io/hostname: n04, service: search, canary: "true"}}, status: *ready}
  - {metadata: {name: n05, labels: {<<: [*b, *arm], kubernetes.io/hostname: n05, service: search, canary: "false"}}, status: *ready}
  - {metadata: {name: n06, labels: {<<: [*c, *amd], kubernetes.io/hostname: n06, service: search, canary: "true"}}, status: *ready}
  - {metadata: {name: n07, labels: {<<: [*a, *amd], kubernetes.io/hostname: n07, service: billing, canary: "true"}}, spec: {unschedulable: true}, status: *ready}
  - {metadata: {name: n08, labels: {<<: [*b, *amd], kubernetes.io/hostname: n08, service: billing, canary: "true"}}, status: *ready}
  - {metadata: {name: n09, labels: {<<: [*c, *amd], kubernetes.io/hostname: n09, service: billing, canary: "true"}}, status: *ready}
  - {metadata: {name: n10, labels: {<<: [*a, *amd], kubernetes.io/hostname: n10, service: kafka, canary: "false"}}, status: *ready}
  - {metadata: {name: n11, labels: {<<: [*b, *amd], kubernetes.io/hostname: n11, service: kafka, canary: "true"}}, status: *not-ready}
  - {metadata: {name: n12, labels: {<<: [*c, *amd], kubernetes.io/hostname: n12, service: kafka, canary: "true"}}, status: *ready}
  - {metadata: {name: n13, labels: {<<: [*a, *spot], kubernetes.io/hostname: n13, service: web, canary: "true"}}, status: *ready}
  - {metadata: {name: n14, labels: {<<: [*b, *amd], kubernetes.io/hostname: n14, service: web, canary: "true"}}, status: *ready}
  - {metadata: {name: n15, labels: {<<: [*c, *amd], kubernetes.io/hostname: n15, service: web, canary: "false"}}, status: *ready}
  - {metadata: {name: n16, labels: {<<: [*a, *arm], kubernetes.io/hostname: n16, service: search, canary: "true"}}, status: *ready}
  - {metadata: {name: n17, labels: {<<: [*b, *amd], kubernetes.io/hostname: n17, service: search, canary: "true"}}, status: *ready}
  - {metadata: {name: n18, labels: {<<: [*c, *arm], kubernetes.io/hostname: n18, service: search, canary: "true"}}, status: *ready}
  - {metadata: {name: n19, labels: {<<: [*a, *amd], kubernetes.io/hostname: n19, service: billing, canary: "true"}}, status: *ready}
  - {metadata: {name: n20, labels: {<<: [*b, *amd], kubernetes.io/hostname: n20, service: billing, canary: "false"}}, status: *ready}
  - {metadata: {name: n21, labels: {<<: [*c, *amd], kubernetes.io/hostname: n21, service: billing, canary: "true"}}, status: *ready}
  - {metadata: {name: n22, labels: {<<: [*a, *gpu], kubernetes.io/hostname: n22, service: ml, canary: "true"}}, status: *ready-gpu}
  - {metadata: {name: n23, labels: {<<: [*a, *gpu], kubernetes.io/hostname: n23, service: ml, canary: "true"}}, status: *ready-gpu}
  - {metadata: {name: n24, labels: {<<: [*a, *gpu], kubernetes.io/hostname: n24, service: ml, canary: "true"}}, status: *ready-gpu}
---
apiVersion: v1
kind: PodList
items:
  - {metadata: {name: postgres-0, namespace: data, labels: {app: postgres}}, spec: {nodeName: n17}, status: {phase: Running}}
  - {metadata: {name: postgres-1, namespace: data, labels: {app: postgres}}, spec: {nodeName: n19}, status: {phase: Running}}
  - {metadata: {name: postgres-2, namespace: data, labels: {app: postgres}}, spec: {nodeName: n21}, status: {phase: Running}}
