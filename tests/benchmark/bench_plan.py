"""Benchmarks `kubectl eds plan`: against jq for file input, and against `kubectl get nodes -o name` for a cluster.

PYTHONPATH=tests python3 tests/benchmark/bench_plan.py --nodes 5000 build/kubectl-eds
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import yaml

from framework import ROOT
from framework.cluster import Cluster
from framework.fixtures import make_agent_template, make_cloud_node
from framework.processes import find_tool
from framework.signals import exit_on_signal, set_stop_signal_handler

RUN_COUNT = 3
EDS_MANIFEST = {
    "apiVersion": "datadoghq.com/v1alpha1",
    "kind": "ExtendedDaemonSet",
    "metadata": {"name": "agent"},
    "spec": {
        "template": make_agent_template("agent:1"),
        "strategy": {"canary": {"replicas": "1%", "nodeAntiAffinityKeys": ["service", "topology.kubernetes.io/zone"]}},
    },
}


class ResourceUsage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_rss_mib: float


def measure_command(argv: Sequence[str | Path]) -> ResourceUsage:
    start_time = time.monotonic()
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{argv[0]} failed with wait status {status}"
    return ResourceUsage(time.monotonic() - start_time, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def benchmark_command(description: str, *argv: str | Path) -> None:
    best = min(measure_command(argv) for _ in range(RUN_COUNT))
    print(f"| {description} | {best.wall_seconds:.2f} | {best.cpu_seconds:.2f} | {best.peak_rss_mib:.0f} |", flush=True)


def write_nodes_json(path: Path, node_count: int) -> str:
    """Writes nodes in the format of `kubectl get nodes -o json`, and returns a description of the file's size.

    Serializes one node at a time, because a child process's peak RSS starts from its parent's.
    """
    with path.open("w") as file:
        file.write('{\n    "apiVersion": "v1",\n    "items": [')
        for i in range(node_count):
            text = "\n" + json.dumps(make_cloud_node(i), indent=4, sort_keys=True)
            file.write(("," if i else "") + text.replace("\n", "\n        "))
        file.write('\n    ],\n    "kind": "List"\n}\n')
    return f"{node_count} nodes, {path.stat().st_size / 1e6:.0f} MB"


def write_nodes_yaml(path: Path, node_count: int) -> str:
    """Like write_nodes_json, in YAML. PyYAML is slow, so 50 nodes are serialized and repeated with other names."""
    sample_nodes = [make_cloud_node(i) for i in range(50)]
    serialized_nodes = [(node["metadata"]["name"], yaml.safe_dump([node])) for node in sample_nodes]
    with path.open("w") as file:
        file.write("apiVersion: v1\nitems:\n")
        for i in range(node_count):
            name, text = serialized_nodes[i % len(serialized_nodes)]
            file.write(text.replace(name, f"copy-{i}.{name}"))
        file.write("kind: List\n")
    return f"{node_count} nodes, {path.stat().st_size / 1e6:.0f} MB of YAML"


def benchmark_file_input(plugin: Path, node_count: int) -> None:
    with tempfile.TemporaryDirectory() as directory:
        eds_path, nodes_path = Path(directory, "agent.json"), Path(directory, "nodes")
        eds_path.write_text(json.dumps(EDS_MANIFEST))
        size_description = write_nodes_json(nodes_path, node_count)
        benchmark_command(f"`jq '.items \\| length'`, {size_description}", "jq", ".items | length", nodes_path)
        benchmark_command(f"`plan -f`, {size_description}", plugin, "plan", "-f", eds_path, "-f", nodes_path)
        benchmark_command(
            f"`plan -f`, {write_nodes_json(nodes_path, node_count * 10)}",
            plugin,
            "plan",
            "-f",
            eds_path,
            "-f",
            nodes_path,
        )
        benchmark_command(
            f"`plan -f`, {write_nodes_yaml(nodes_path, node_count)}", plugin, "plan", "-f", eds_path, "-f", nodes_path
        )


def benchmark_live_cluster(plugin: Path, node_count: int) -> None:
    with Cluster() as cluster, ThreadPoolExecutor(4) as pool:
        cluster.install_crds(ROOT / "config/crd")
        list(pool.map(lambda i: bool(cluster.api.create("/api/v1/nodes", make_cloud_node(i))), range(node_count)))
        cluster.api.create("/apis/datadoghq.com/v1alpha1/namespaces/default/extendeddaemonsets", EDS_MANIFEST)
        connection_flags = f"--kubeconfig={cluster.write_kubeconfig()}", f"--cache-dir={cluster.directory}/cache"
        benchmark_command(
            f"`kubectl get nodes -o name`, {node_count} nodes",
            find_tool("kubectl"),
            "get",
            "nodes",
            "-oname",
            *connection_flags,
        )
        benchmark_command(f"`plan agent`, {node_count} nodes", plugin, "plan", "agent", *connection_flags)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("plugin", type=Path)
    parser.add_argument("--nodes", type=int, default=5000)
    args = parser.parse_args()
    set_stop_signal_handler(exit_on_signal)
    print(f"| Best of {RUN_COUNT} | Wall s | CPU s | Peak MiB |\n|---|---|---|---|")
    benchmark_file_input(args.plugin, args.nodes)
    benchmark_live_cluster(args.plugin, args.nodes)


if __name__ == "__main__":
    main()
