"""Generates each fuzz target's seed corpus from this project's sample files."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml

from framework import ROOT
from framework.api import GROUP_PATH
from framework.cluster import Cluster
from framework.fake_kubelet import make_pod_status
from framework.fixtures import make_agent_template, make_node, make_template

SAMPLE_DIRECTORY = Path(__file__).parent / "samples"
MANIFEST_PATHS = sorted((ROOT / "config/samples").glob("*.yaml"))
PODS_PATH, EDS_PATH = "/api/v1/namespaces/default/pods", f"{GROUP_PATH}/namespaces/default/extendeddaemonsets"


def encode_json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def load_sample_objects() -> Iterator[Any]:
    for path in MANIFEST_PATHS:
        yield from filter(None, yaml.safe_load_all(path.read_text()))


def generate_document_seeds() -> Iterator[bytes]:
    yield from (path.read_bytes() for path in [*MANIFEST_PATHS, *SAMPLE_DIRECTORY.iterdir()])
    yield from map(encode_json, load_sample_objects())
    node = make_node("n1", spec={"taints": [{"key": "k", "effect": "NoSchedule"}]})
    yield encode_json({"kind": "List", "items": [node, {"kind": "Pod"}]})
    yield yaml.safe_dump_all([node, node]).encode("utf-16")


def generate_kubeconfig_seeds() -> Iterator[bytes]:
    config = yaml.safe_load((SAMPLE_DIRECTORY / "kubeconfig.yaml").read_text())
    for context in config["contexts"]:
        config["current-context"] = context["name"]
        yield encode_json(config)
        yield yaml.safe_dump(config).encode()


def generate_provider_seeds() -> Iterator[bytes]:
    series = [{"metric": {"node": "n1"}, "value": [1.5, value]} for value in ("0.5", "1", "NaN", "+Inf")]
    results = [("vector", series[:count]) for count in range(len(series) + 1)]
    for result_type, result in [*results, ("scalar", [1.5, "1e-3"]), ("matrix", [])]:
        yield encode_json({"status": "success", "data": {"resultType": result_type, "result": result}})


def generate_spec_seeds() -> Iterator[bytes]:
    yield encode_json(yaml.safe_load((SAMPLE_DIRECTORY / "spec.yaml").read_text()))
    yield encode_json({"template": make_agent_template("agent:1")})
    yield from (
        encode_json(manifest["spec"]) for manifest in load_sample_objects() if "template" in manifest.get("spec", {})
    )


def generate_unit_seeds() -> Iterator[bytes]:
    yield from b"500m 1.5Gi 1e3 -.5E 12 0.25 1h30m 1.5s 250us 10% 2026-01-01T00:00:00.5+01:00".split()


def create_sample_objects(cluster: Cluster) -> str:
    """Creates a Node, a Pod and an EDS. Returns a resourceVersion that precedes all three."""
    cluster.install_crds(ROOT / "config/crd")
    api = cluster.api
    resource_version = api.get(EDS_PATH)["metadata"]["resourceVersion"]
    taints = [{"key": "k", "value": "v", "effect": "NoSchedule"}]
    api.create("/api/v1/nodes", make_node("n1", spec={"taints": taints}, allocatable={"nvidia.com/gpu": "1"}))
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n1"]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    pod = make_template("crash:1", affinity=affinity)
    pod["spec"]["containers"][0]["resources"] = {"limits": {"cpu": "1"}}
    owner = {"apiVersion": "v1", "kind": "Node", "name": "n1", "uid": "u", "controller": True}
    pod["metadata"] |= {"name": "p", "ownerReferences": [owner], "annotations": {"note": "text"}}
    api.create(PODS_PATH, pod)
    for _ in range(3):  # the first run and two restarts, which end in CrashLoopBackOff
        pod["status"] = make_pod_status(pod)
    api.patch(f"{PODS_PATH}/p/status", {"status": pod["status"], "metadata": {"managedFields": [{}]}})
    cluster.run_kubectl("create", "-f", ROOT / "config/samples/basic.yaml")
    return str(resource_version)


def generate_wire_seeds() -> Iterator[bytes]:
    """Yields a real API server's responses for the sample objects, each prefixed with wire.c's two header bytes."""
    with Cluster() as cluster:
        resource_version = create_sample_objects(cluster)
        watch = "?watch=1&timeoutSeconds=1&resourceVersion="
        requests = [(0, watch + resource_version), (0, watch + "1"), (1, ""), (2, "/absent")]
        for resource_index, path in enumerate(["/api/v1/nodes", PODS_PATH, EDS_PATH]):
            for input_kind, suffix in requests:
                for accept in ("application/json", "application/vnd.kubernetes.protobuf,application/json"):
                    connection = cluster.api.connect()
                    headers = {"Authorization": f"Bearer {cluster.api.token}", "Accept": accept}
                    connection.request("GET", path + suffix, headers=headers)
                    response = connection.getresponse()
                    is_protobuf = "protobuf" in response.headers["Content-Type"]
                    yield bytes([is_protobuf + 2 * input_kind + 6 * resource_index, 100]) + response.read()


SEED_GENERATORS: dict[str, Callable[[], Iterator[bytes]]] = {
    "wire": generate_wire_seeds,
    "documents": generate_document_seeds,
    "kubeconfig": generate_kubeconfig_seeds,
    "spec": generate_spec_seeds,
    "units": generate_unit_seeds,
    "provider": generate_provider_seeds,
}
