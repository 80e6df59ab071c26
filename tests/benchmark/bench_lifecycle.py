"""Benchmarks controllers with the same install, rollout, node events and restart, each on a new API server.

  PYTHONPATH=tests python3 tests/benchmark/bench_lifecycle.py --nodes 1000 native eds=build/eds-controller:config/crd

A target is `native` (only kube-controller-manager's DaemonSet controller, with a client rate limit of 5,000 QPS) or
NAME=BINARY:CRDS (an ExtendedDaemonSet controller). Ratios are relative to the first target.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from framework.api import Json
from framework.cluster import CONTROLLER_USER, Cluster
from framework.fake_kubelet import FakeKubelet, get_image, get_node_name, is_pod_ready
from framework.fixtures import make_agent_template, make_cloud_node, make_node_conditions, make_tenant_pod
from framework.polling import wait_until
from framework.processes import Process, check_output
from framework.signals import exit_on_signal, set_stop_signal_handler

PODS_PATH = "/api/v1/namespaces/default/pods"
NODE_JOIN_COUNT, HEARTBEAT_COUNT, IDLE_SECONDS = 21, 1000, 20


class DaemonSetController:
    collection_path = "/apis/apps/v1/namespaces/default/daemonsets"

    def prepare_cluster(self, cluster: Cluster) -> None:
        pass

    def start_controller(self, cluster: Cluster) -> Process:
        flags = ["--controllers=daemonset", "--kube-api-qps=5000", "--kube-api-burst=5000"]
        return cluster.start_component("kube-controller-manager", *flags, user=CONTROLLER_USER)

    def make_workload(self, template: Json) -> Json:
        return {
            "apiVersion": "apps/v1",
            "kind": "DaemonSet",
            "metadata": {"name": "agent"},
            "spec": {
                "selector": {"matchLabels": {"app": "agent"}},
                "template": template,
                "updateStrategy": {"rollingUpdate": {"maxUnavailable": "10%"}},
            },
        }


class EdsController:
    collection_path = "/apis/datadoghq.com/v1alpha1/namespaces/default/extendeddaemonsets"

    def __init__(self, executable: str, crd_path: str) -> None:
        self.executable, self.crd_path = executable, crd_path

    def prepare_cluster(self, cluster: Cluster) -> None:
        cluster.install_crds(Path(self.crd_path))

    def start_controller(self, cluster: Cluster) -> Process:
        return cluster.start_controller([self.executable])

    def make_workload(self, template: Json) -> Json:
        rolling_update = {"maxUnavailable": "10%", "maxParallelPodCreation": 5000, "slowStartAdditiveIncrease": "100%"}
        return {
            "apiVersion": "datadoghq.com/v1alpha1",
            "kind": "ExtendedDaemonSet",
            "metadata": {"name": "agent"},
            "spec": {"template": template, "strategy": {"reconcileFrequency": "1s", "rollingUpdate": rolling_update}},
        }


def get_received_mib(pid: int) -> float:
    sockets = check_output(["ss", "-HtinpO"])
    return sum(int(n) for n in re.findall(rf"pid={pid},.*bytes_received:(\d+)", sockets)) / 2**20


def run_in_parallel(function: Callable[[int], object], count: int) -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(function, range(count)))


class LifecycleBenchmark:
    def __init__(
        self, target: DaemonSetController | EdsController, cluster: Cluster, node_count: int, tenant_pods_per_node: int
    ) -> None:
        self.target, self.cluster, self.api = target, cluster, cluster.api
        self.node_count, self.tenant_pods_per_node = node_count, tenant_pods_per_node
        self.measurements: dict[str, float] = {}
        self.node_names = [make_cloud_node(i)["metadata"]["name"] for i in range(node_count)]

    @contextmanager
    def measure_phase(self, name: str, *reported_keys: str) -> Iterator[None]:
        audit_offset = self.cluster.get_audit_offset()
        start_time, start_cpu_seconds = time.monotonic(), self.controller.get_cpu_seconds()
        yield
        measurements = {
            "wall s": time.monotonic() - start_time,
            "CPU s": self.controller.get_cpu_seconds() - start_cpu_seconds,
        }
        measurements["requests"] = sum(
            request["verb"] != "watch" for request in self.cluster.get_requests_since(audit_offset)
        )
        self.measurements |= {f"{name}: {key}": measurements[key] for key in reported_keys}

    def wait_for_ready_pods(self, image: str, count: int) -> None:
        def count_ready_pods() -> int:
            return sum(is_pod_ready(pod) and get_image(pod) == image for pod in list(self.kubelet.pods.values()))

        wait_until(
            f"{count} pods of {image}", lambda: count_ready_pods() == len(self.kubelet.pods) == count, 120 + count, 0.2
        )

    def measure_pod_creation_latency(self, node: str, trigger: Callable[[], object]) -> float:
        """Returns the seconds from calling `trigger` until the watch delivers a new pod for `node`."""
        pod_created = threading.Event()
        self.kubelet.observers = [
            lambda event_type, pod: pod_created.set() if event_type == "ADDED" and get_node_name(pod) == node else None
        ]
        start_time = time.monotonic()
        trigger()
        assert pod_created.wait(300), f"no pod was created for {node}"
        return time.monotonic() - start_time

    def populate_cluster(self) -> None:
        self.target.prepare_cluster(self.cluster)
        self.api.create("/api/v1/namespaces", {"metadata": {"name": "tenants"}})
        run_in_parallel(lambda i: self.api.create("/api/v1/nodes", make_cloud_node(i)), self.node_count)
        run_in_parallel(
            lambda i: self.api.create(
                "/api/v1/namespaces/tenants/pods", make_tenant_pod(i, self.node_names[i % self.node_count])
            ),
            self.node_count * self.tenant_pods_per_node,
        )
        self.kubelet = FakeKubelet(self.api, PODS_PATH)

    def send_heartbeat(self, i: int) -> None:
        conditions = make_node_conditions()
        conditions[0]["message"] = f"heartbeat {i}"
        self.api.patch(
            f"/api/v1/nodes/{self.node_names[i % self.node_count]}/status", {"status": {"conditions": conditions}}
        )

    def measure_node_join(self, i: int) -> float:
        node = make_cloud_node(self.node_count + i)
        time.sleep(0.3 + random.Random(i).random() / 2)  # jitter, to avoid synchronizing with a polling interval
        return self.measure_pod_creation_latency(
            node["metadata"]["name"], lambda: self.api.create("/api/v1/nodes", node)
        )

    def start_controller(self) -> None:
        self.controller = self.target.start_controller(self.cluster)

    def measure_lifecycle(self) -> None:
        self.start_controller()
        with self.measure_phase("install", "wall s", "CPU s", "requests"):
            self.api.create(self.target.collection_path, self.target.make_workload(make_agent_template("agent:1")))
            self.wait_for_ready_pods("agent:1", self.node_count)
        time.sleep(3)
        with self.measure_phase("rollout", "wall s", "CPU s", "requests"):
            self.api.patch(
                self.target.collection_path + "/agent", {"spec": {"template": make_agent_template("agent:2")}}
            )
            self.wait_for_ready_pods("agent:2", self.node_count)
        time.sleep(3)
        with self.measure_phase(f"{HEARTBEAT_COUNT} heartbeats", "CPU s"):
            run_in_parallel(self.send_heartbeat, HEARTBEAT_COUNT)
            time.sleep(1)
        with self.measure_phase(f"{NODE_JOIN_COUNT} joins", "CPU s"):
            self.measurements["node join to pod: median ms"] = 1000 * statistics.median(
                map(self.measure_node_join, range(NODE_JOIN_COUNT))
            )
            self.wait_for_ready_pods("agent:2", self.node_count + NODE_JOIN_COUNT)
        time.sleep(3)
        with self.measure_phase(f"idle {IDLE_SECONDS} s", "CPU s", "requests"):
            time.sleep(IDLE_SECONDS)
        self.measurements |= {
            "whole run: CPU s": self.controller.get_cpu_seconds(),
            "whole run: received MiB": get_received_mib(self.controller.pid),
            "whole run: peak RSS MiB": self.controller.get_peak_rss_mib(),
        }

    def measure_restart(self) -> None:
        self.controller.stop()
        deleted_pod = next(iter(self.kubelet.pods.values()))
        self.api.delete(f"{PODS_PATH}/{deleted_pod['metadata']['name']}", grace_period=0)
        time.sleep(2)
        self.measurements["restart to first pod: wall s"] = self.measure_pod_creation_latency(
            str(get_node_name(deleted_pod)), self.start_controller
        )
        self.measurements["restart: CPU s"] = self.controller.get_cpu_seconds()
        self.measurements["restart: peak RSS MiB"] = self.controller.get_peak_rss_mib()


def run_benchmark(
    target: DaemonSetController | EdsController, node_count: int, tenant_pods_per_node: int
) -> dict[str, float]:
    with Cluster() as cluster:
        benchmark = LifecycleBenchmark(target, cluster, node_count, tenant_pods_per_node)
        benchmark.populate_cluster()
        try:
            benchmark.measure_lifecycle()
            benchmark.measure_restart()
        finally:
            benchmark.kubelet.close()
        return benchmark.measurements


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="+")
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--tenants", type=int, default=5, help="other workloads' pods per node")
    parser.add_argument("--json", type=Path, help="also write the measurements to this file")
    args = parser.parse_args()
    set_stop_signal_handler(exit_on_signal)
    results = {}
    for spec in args.targets:
        name, _, paths = spec.partition("=")
        print(f"measuring {name}", file=sys.stderr)
        results[name] = run_benchmark(
            EdsController(*paths.split(":")) if paths else DaemonSetController(), args.nodes, args.tenants
        )
    if args.json:
        args.json.write_text(json.dumps(results, indent=1))
    baseline, *other_results = results.values()
    print(
        f"| {args.nodes} nodes, {args.nodes * args.tenants} other pods | {' | '.join(results)} |\n"
        + "|---" * (len(results) + 1)
        + "|"
    )
    for metric, baseline_value in baseline.items():
        cells = [
            f"{result[metric]:.5g}" + (f" ({result[metric] / baseline_value:.2f}x)" if baseline_value else "")
            for result in other_results
        ]
        print(f"| {metric} | {' | '.join([f'{baseline_value:.5g}', *cells])} |")


if __name__ == "__main__":
    main()
