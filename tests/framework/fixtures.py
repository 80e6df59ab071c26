"""Builders of Kubernetes objects: minimal ones for tests, and ones of production size for benchmarks."""

from __future__ import annotations

import hashlib
from typing import Any

from framework.api import Json
from framework.fake_kubelet import get_timestamp

HOSTNAME_LABEL = "kubernetes.io/hostname"
REQUIRED_TERMS = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED_TERMS = "preferredDuringSchedulingIgnoredDuringExecution"
MANUAL_VALIDATION = {"validationMode": "manual"}
TOLERATE_ALL = [{"operator": "Exists"}]


def compute_sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def make_node_conditions(ready: bool = True, transition_time: str = "2026-01-01T00:00:00Z") -> list[Json]:
    statuses = {"MemoryPressure": False, "DiskPressure": False, "PIDPressure": False, "Ready": ready}
    return [
        {
            "type": condition_type,
            "status": str(status),
            "reason": f"Kubelet{condition_type}",
            "message": f"kubelet reports {condition_type}={status}",
            "lastHeartbeatTime": get_timestamp(),
            "lastTransitionTime": transition_time,
        }
        for condition_type, status in statuses.items()
    ]


def make_node(
    name: str,
    labels: dict[str, str] | None = None,
    *,
    ready: bool = True,
    spec: Json | None = None,
    allocatable: dict[str, str] | None = None,
) -> Json:
    resources = {"cpu": "16", "memory": "64Gi", "pods": "110", "ephemeral-storage": "200Gi", **(allocatable or {})}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": name,
            "labels": {HOSTNAME_LABEL: name, "kubernetes.io/os": "linux", **(labels or {})},
        },
        "spec": spec or {},
        "status": {"capacity": resources, "allocatable": resources, "conditions": make_node_conditions(ready)},
    }


def make_cloud_node(index: int) -> Json:
    """Returns a cloud node of about 10 KB of JSON: 20 labels, 30 cached images, addresses and system info."""
    name, zone, instance_type = (
        f"node-{index:05d}.eu-west-1.compute.example",
        f"eu-west-1{'abc'[index % 3]}",
        f"m{5 + index % 4}.{2 ** (index % 5)}xlarge",
    )
    arch = "arm64" if index % 7 == 0 else "amd64"
    node = make_node(
        name,
        {
            "kubernetes.io/arch": arch,
            "beta.kubernetes.io/arch": arch,
            "beta.kubernetes.io/os": "linux",
            "node.kubernetes.io/instance-type": instance_type,
            "beta.kubernetes.io/instance-type": instance_type,
            "topology.kubernetes.io/zone": zone,
            "failure-domain.beta.kubernetes.io/zone": zone,
            "topology.disk.example/zone": zone,
            "topology.kubernetes.io/region": "eu-west-1",
            "failure-domain.beta.kubernetes.io/region": "eu-west-1",
            "karpenter.sh/nodepool": f"pool-{index % 23}",
            "karpenter.sh/capacity-type": "spot" if index % 11 < 4 else "on-demand",
            "karpenter.sh/registered": "true",
            "karpenter.sh/initialized": "true",
            "service": f"service-{index % 37}",
            "team": f"team-{index % 13}",
            "cloud.example/image": f"image-{compute_sha256(str(index % 6))[:17]}",
            "canary": str(index % 2 == 0).lower(),
        },
        spec={"providerID": f"cloud:///{zone}/i-{compute_sha256(name)[:17]}"},
    )
    node["metadata"]["annotations"] = {
        "node.alpha.kubernetes.io/ttl": "60",
        "volumes.kubernetes.io/controller-managed-attach-detach": "true",
        "csi.volume.kubernetes.io/nodeid": f'{{"disk.example":"i-{compute_sha256(name)[:17]}"}}',
    }
    node["status"] |= {
        "addresses": [{"type": "Hostname", "address": name}, {"type": "InternalDNS", "address": name}],
        "nodeInfo": {
            "machineID": compute_sha256(name)[:32],
            "systemUUID": compute_sha256(name)[32:],
            "bootID": compute_sha256(name + "b")[:36],
            "kernelVersion": "6.1.112",
            "osImage": "Linux 2023",
            "containerRuntimeVersion": "containerd://1.7.22",
            "kubeletVersion": "v1.34.3",
            "operatingSystem": "linux",
            "architecture": arch,
        },
        "images": [
            {
                "names": [
                    f"registry.example/team-{i % 13}/app-{i}@sha256:{compute_sha256(str(i))}",
                    f"registry.example/team-{i % 13}/app-{i}:v1.{i}.0",
                ],
                "sizeBytes": 50_000_000 + i,
            }
            for i in range(index % 40, index % 40 + 30)
        ],
    }
    return node


def make_template(image: str, **pod_spec: Any) -> Json:
    """Returns a minimal pod template with one container, named main."""
    return {
        "metadata": {"labels": {"app": "agent"}},
        "spec": {"containers": [{"name": "main", "image": image}], **pod_spec},
    }


def make_pod(name: str, **metadata: Any) -> Json:
    return {"metadata": {"name": name, **metadata}, "spec": {"containers": [{"name": "main", "image": "agent:1"}]}}


def make_eds_manifest(name: str = "agent", **spec: Any) -> Json:
    return {
        "apiVersion": "datadoghq.com/v1alpha1",
        "kind": "ExtendedDaemonSet",
        "metadata": {"name": name},
        "spec": spec,
    }


def make_daemonset(name: str = "agent", image: str = "agent:1", **metadata: Any) -> Json:
    spec = {"selector": {"matchLabels": {"app": "agent"}}, "template": make_template(image)}
    return {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": name, **metadata}, "spec": spec}


def make_pod_affinity_term(app: str, topology_key: str = HOSTNAME_LABEL, **fields: Any) -> Json:
    """Returns a term that matches the pods with the label app=`app`."""
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": topology_key, **fields}


def make_pod_anti_affinity(app: str, topology_key: str = HOSTNAME_LABEL, **fields: Any) -> Json:
    """Returns an `affinity` with one required anti-affinity term, from make_pod_affinity_term()."""
    return {"podAntiAffinity": {REQUIRED_TERMS: [make_pod_affinity_term(app, topology_key, **fields)]}}


def make_agent_template(image: str) -> Json:
    """Returns the template of a monitoring agent: two containers, each with 20 variables and 6 host mounts."""
    mounts = [{"name": f"host-{index}", "mountPath": f"/host/{index}", "readOnly": True} for index in range(6)]
    env_vars = [{"name": f"AGENT_SETTING_{index}", "value": compute_sha256(str(index))[:24]} for index in range(20)]
    return {
        "metadata": {"labels": {"app": "agent"}},
        "spec": {
            "containers": [
                {
                    "name": name,
                    "image": image,
                    "env": env_vars,
                    "volumeMounts": mounts,
                    "resources": {"requests": {"cpu": "100m", "memory": "200Mi"}},
                    "readinessProbe": {"httpGet": {"path": "/ready", "port": 5555}},
                }
                for name in ("agent", "tracer")
            ],
            "volumes": [{"name": mount["name"], "hostPath": {"path": f"/var/{mount['name']}"}} for mount in mounts],
        },
    }


def make_tenant_pod(index: int, node_name: str) -> Json:
    """Returns a pod of an unrelated workload, which the controller does not need to cache."""
    return {
        "metadata": {
            "name": f"tenant-{index}",
            "labels": {"app": f"tenant-{index % 200}", "pod-template-hash": compute_sha256(str(index % 200))[:10]},
        },
        "spec": {
            "nodeName": node_name,
            "containers": [
                {
                    "name": "app",
                    "image": f"registry.example/tenant-{index % 200}:v1",
                    "env": [{"name": f"SETTING_{i}", "value": compute_sha256(str(i))[:24]} for i in range(12)],
                    "resources": {"requests": {"cpu": "250m", "memory": "512Mi"}},
                }
            ],
        },
    }
