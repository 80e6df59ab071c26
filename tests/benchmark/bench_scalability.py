"""Benchmarks the controller with different cluster sizes and specs. Each case runs on a new API server.

PYTHONPATH=tests python3 tests/benchmark/bench_scalability.py --nodes 1000 build/eds-controller config/crd [CASE...]
"""

from __future__ import annotations

import argparse
import json
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmark.bench_lifecycle import PODS_PATH, EdsController, run_in_parallel
from framework.api import Json
from framework.cluster import Cluster
from framework.fake_kubelet import FakeKubelet, get_image, is_pod_ready
from framework.fixtures import compute_sha256, make_agent_template, make_cloud_node, make_tenant_pod
from framework.polling import wait_until
from framework.signals import exit_on_signal, set_stop_signal_handler

SETTINGS_PATH = "/apis/datadoghq.com/v1alpha1/namespaces/default/extendeddaemonsetsettings"
RESOURCES_ANNOTATION = "resources.extendeddaemonset.datadoghq.com/default.agent.tracer"
TIMEOUT_SECONDS = 1800


class ScalabilityBenchmark:
    def __init__(self, cluster: Cluster, target: EdsController) -> None:
        self.cluster, self.api, self.target = cluster, cluster.api, target
        self.node_count = 0

    def start_controller(self) -> None:
        self.controller = self.cluster.start_controller([self.target.executable])

    @contextmanager
    def measure_phase(self, name: str, count: int, unit: str) -> Iterator[None]:
        audit_offset = self.cluster.get_audit_offset()
        start_time, start_cpu_seconds = time.monotonic(), self.controller.get_cpu_seconds()
        yield
        wall_seconds = time.monotonic() - start_time
        cpu_seconds = self.controller.get_cpu_seconds() - start_cpu_seconds
        request_count = sum(request["verb"] != "watch" for request in self.cluster.get_requests_since(audit_offset))
        cpu_per_item = f"{1000 * cpu_seconds / count:.2f} ms per {unit}"
        peak_rss_mib = self.controller.get_peak_rss_mib()
        print(
            f"| {name} | {wall_seconds:.1f} | {cpu_seconds:.2f} | {cpu_per_item} "
            f"| {request_count} | {peak_rss_mib:.0f} |",
            flush=True,
        )

    def add_nodes(self, count: int, make_annotations: Callable[[int], Json] = lambda _: {}) -> None:
        def create_node(i: int) -> None:
            node = make_cloud_node(self.node_count + i)
            node["metadata"]["annotations"] |= make_annotations(i)
            self.api.create("/api/v1/nodes", node)

        run_in_parallel(create_node, count)
        self.node_count += count

    def install_eds(self, template: Json) -> None:
        self.kubelet = FakeKubelet(self.api, PODS_PATH)
        self.api.create(self.target.collection_path, self.target.make_workload(template))
        self.wait_for_ready_pods(get_image(template), self.node_count)

    def roll_out_template(self, template: Json, pod_count: int, canary: Json | None = None) -> None:
        self.api.patch(
            f"{self.target.collection_path}/agent", {"spec": {"template": template, "strategy": {"canary": canary}}}
        )
        self.wait_for_ready_pods(get_image(template), pod_count)

    def wait_for_ready_pods(self, image: str, count: int) -> None:
        def count_ready_pods() -> int:
            return sum(is_pod_ready(pod) and get_image(pod) == image for pod in list(self.kubelet.pods.values()))

        wait_until(f"{count} pods of {image}", lambda: count_ready_pods() == count, TIMEOUT_SECONDS, 0.2)


def measure_install_and_rollout(
    benchmark: ScalabilityBenchmark, name: str, make_template: Callable[[str], Json]
) -> None:
    benchmark.start_controller()
    with benchmark.measure_phase(
        f"{name}, {benchmark.node_count} nodes: start and install", benchmark.node_count, "pod"
    ):
        benchmark.install_eds(make_template("agent:1"))
    with benchmark.measure_phase(f"{name}, {benchmark.node_count} nodes: rollout", benchmark.node_count, "pod"):
        benchmark.roll_out_template(make_template("agent:2"), benchmark.node_count)


def measure_small_cluster(benchmark: ScalabilityBenchmark, _: int) -> None:
    benchmark.add_nodes(10)
    measure_install_and_rollout(benchmark, "One EDS", make_agent_template)


def measure_large_template(benchmark: ScalabilityBenchmark, node_count: int) -> None:
    def make_large_template(image: str) -> Json:
        template = make_agent_template(image)
        template["spec"]["containers"][0]["env"] = [
            {"name": f"RULE_{i}", "value": 15 * compute_sha256(str(i))} for i in range(100)
        ]
        return template

    benchmark.add_nodes(node_count // 5)
    measure_install_and_rollout(benchmark, "A template of 100 KB", make_large_template)


def measure_resource_overrides(benchmark: ScalabilityBenchmark, node_count: int) -> None:
    benchmark.add_nodes(
        node_count, lambda i: {RESOURCES_ANNOTATION: json.dumps({"requests": {"memory": f"{100 + i}Mi"}})}
    )
    for pool in range(23):
        spec = {
            "reference": {"kind": "ExtendedDaemonSet", "name": "agent"},
            "nodeSelector": {"matchLabels": {"karpenter.sh/nodepool": f"pool-{pool}"}},
            "containers": [{"name": "agent", "resources": {"requests": {"cpu": f"{101 + pool}m"}}}],
        }
        type_meta = {"apiVersion": "datadoghq.com/v1alpha1", "kind": "ExtendedDaemonsetSetting"}
        benchmark.api.create(SETTINGS_PATH, type_meta | {"metadata": {"name": f"pool-{pool}"}, "spec": spec})
    measure_install_and_rollout(benchmark, "A Setting and an annotation on each node", make_agent_template)


def measure_node_burst(benchmark: ScalabilityBenchmark, node_count: int) -> None:
    benchmark.add_nodes(50)
    benchmark.start_controller()
    benchmark.install_eds(make_agent_template("agent:1"))
    with benchmark.measure_phase(f"{node_count} nodes join at once", node_count, "node"):
        benchmark.add_nodes(node_count)
        benchmark.wait_for_ready_pods("agent:1", benchmark.node_count)


def measure_canary_steps(benchmark: ScalabilityBenchmark, node_count: int) -> None:
    benchmark.add_nodes(node_count)
    benchmark.api.create("/api/v1/namespaces", {"metadata": {"name": "tenants"}})
    node_names = [make_cloud_node(i)["metadata"]["name"] for i in range(node_count)]
    run_in_parallel(
        lambda i: benchmark.api.create(
            "/api/v1/namespaces/tenants/pods", make_tenant_pod(i, node_names[i % node_count])
        ),
        5 * node_count,
    )
    benchmark.start_controller()
    benchmark.install_eds(make_agent_template("agent:1"))

    canary_count = -(-node_count // 4)
    canary = {"steps": [{"replicas": "25%", "pause": {}}], "nodeAntiAffinityKeys": ["topology.kubernetes.io/zone"]}
    with benchmark.measure_phase(f"A 25% step of {node_count} nodes", canary_count, "pod"):
        benchmark.roll_out_template(make_agent_template("agent:2"), canary_count, canary)
    with benchmark.measure_phase("The rolling update after that step", node_count - canary_count, "pod"):
        benchmark.roll_out_template(make_agent_template("agent:2"), node_count)

    tenant_selector = {"matchExpressions": [{"key": "app", "operator": "Exists"}]}
    affinity_term = {
        "labelSelector": tenant_selector,
        "namespaces": ["tenants"],
        "topologyKey": "kubernetes.io/hostname",
    }
    canary |= {
        "nodeAntiAffinityKeys": ["service", "team", "topology.kubernetes.io/zone"],
        "affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [affinity_term]}},
    }
    with benchmark.measure_phase(
        f"A 25% step with three keys, and affinity to {5 * node_count} pods", canary_count, "pod"
    ):
        benchmark.roll_out_template(make_agent_template("agent:3"), canary_count, canary)


def measure_many_eds(benchmark: ScalabilityBenchmark, node_count: int) -> None:
    """Runs without the fake kubelet, which is too slow for this many pods, so the pods stay Pending."""
    eds_count, scrape_count = 100, 20
    node_count = min(node_count, 1000)  # Kubernetes supports at most 150,000 pods

    def all_pods_exist() -> bool:
        return all(
            eds.get("status", {}).get("current") == benchmark.node_count
            for eds in benchmark.api.list_items(benchmark.target.collection_path)
        )

    def add_node_and_wait() -> None:
        benchmark.add_nodes(1)
        wait_until("every EDS to have a pod on every node", all_pods_exist, TIMEOUT_SECONDS, 0.5)

    benchmark.add_nodes(node_count)
    benchmark.start_controller()
    with benchmark.measure_phase(
        f"{eds_count} EDSs on each of {node_count} nodes: install", eds_count * node_count, "pod"
    ):
        for i in range(eds_count):
            workload = benchmark.target.make_workload(
                {"spec": {"containers": [{"name": "agent", "image": f"agent-{i}:1"}]}}
            )
            benchmark.api.create(benchmark.target.collection_path, workload | {"metadata": {"name": f"agent-{i}"}})
        wait_until("every EDS to have a pod on every node", all_pods_exist, TIMEOUT_SECONDS, 2)
    with benchmark.measure_phase("Then a node joins", eds_count, "pod"):
        add_node_and_wait()
    for path in ("/metrics", "/ksmetrics"):
        with benchmark.measure_phase(f"Then {scrape_count} scrapes of `{path}`", scrape_count, "scrape"):
            for _ in range(scrape_count):
                with urllib.request.urlopen(f"http://127.0.0.1:{benchmark.controller.metrics_port}{path}") as response:
                    response.read()
    benchmark.controller.stop()
    benchmark.start_controller()
    with benchmark.measure_phase("Then a restart, until one more node has all its pods", eds_count * node_count, "pod"):
        add_node_and_wait()


CASES = {
    "small": measure_small_cluster,
    "large_template": measure_large_template,
    "overrides": measure_resource_overrides,
    "burst": measure_node_burst,
    "steps": measure_canary_steps,
    "many": measure_many_eds,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("controller")
    parser.add_argument("crds")
    parser.add_argument("cases", nargs="*", default=list(CASES), help=f"any of {', '.join(CASES)}; default: all")
    parser.add_argument("--nodes", type=int, default=1000)
    args = parser.parse_args()
    set_stop_signal_handler(exit_on_signal)
    print("| Case | Wall s | CPU s | CPU per item | Requests | Peak MiB |\n|---|---|---|---|---|---|")
    for name in args.cases:
        with Cluster() as cluster:
            cluster.install_crds(Path(args.crds))
            benchmark = ScalabilityBenchmark(cluster, EdsController(args.controller, args.crds))
            try:
                CASES[name](benchmark, args.nodes)
            finally:
                if hasattr(benchmark, "kubelet"):
                    benchmark.kubelet.close()


if __name__ == "__main__":
    main()
