"""Replaces nodes and rolls out releases continuously. Fails if resident memory or open file descriptors increase.

Each ExtendedDaemonSet selects its own partition of the nodes, so that one small machine can simulate the cluster. The
controller still evaluates every node for every ExtendedDaemonSet.
"""

import argparse
import sys
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple

from framework import ROOT
from framework.api import GROUP_PATH, ApiClient
from framework.cluster import Cluster, Controller
from framework.endpoints import fetch_path, scrape_metrics
from framework.fake_kubelet import FakeKubelet
from framework.fixtures import compute_sha256, make_node, make_template
from framework.polling import wait_until
from framework.signals import exit_on_signal, set_stop_signal_handler

EDS_COUNT = 20
EDS_PATH = f"{GROUP_PATH}/namespaces/default/extendeddaemonsets"
TICK_SECONDS = 0.5  # one node is replaced per tick
TICKS_PER_RELEASE, TICKS_PER_SAMPLE = 18, 20
MAX_RSS_GROWTH_KIB = 256
STRATEGY = {
    "reconcileFrequency": "1s",
    "revisionHistoryLimit": 1,  # so that the history is full before the warm-up ends
    "rollingUpdate": {"maxUnavailable": "20%", "slowStartAdditiveIncrease": "100%"},
    "canary": {"replicas": 3, "duration": "5s", "noRestartsDuration": "2s", "nodeAntiAffinityKeys": ["rack"]},
}


class ResourceSample(NamedTuple):
    rss_kib: float
    open_fds: float


class LoadGenerator:
    """Generates unique names, labels and images, so that a cache that never evicts entries shows as growth."""

    def __init__(self, api: ApiClient, node_count: int) -> None:
        self.api, self.id_counter, self.release_count = api, count(), 0
        with ThreadPoolExecutor(4) as pool:
            self.nodes = deque(pool.map(self.create_node, range(node_count)))
        self.eds_names = [self.create_eds(partition) for partition in range(EDS_COUNT)]

    def create_node(self, partition: int) -> tuple[str, int]:
        node_id = next(self.id_counter)
        labels = {
            "partition": str(partition % EDS_COUNT),
            "rack": f"rack-{node_id // 100}",
            f"example.com/unique-{node_id}": compute_sha256(str(node_id))[:40],
        }
        self.api.create("/api/v1/nodes", make_node(f"node-{node_id}", labels))
        return f"node-{node_id}", partition

    def create_eds(self, partition: int) -> str:
        name = f"agent-{next(self.id_counter)}"
        spec = {
            "strategy": STRATEGY,
            "template": make_template("agent:first", nodeSelector={"partition": str(partition)}),
        }
        type_meta = {"apiVersion": "datadoghq.com/v1alpha1", "kind": "ExtendedDaemonSet"}
        self.api.create(EDS_PATH, {**type_meta, "metadata": {"name": name}, "spec": spec})
        return name

    def replace_node(self) -> None:
        name, partition = self.nodes.popleft()
        self.api.delete(f"/api/v1/nodes/{name}")
        self.nodes.append(self.create_node(partition))

    def set_image(self, partition: int, image_name: str) -> None:
        patch = {"spec": {"template": make_template(f"{image_name}:{next(self.id_counter)}")}}
        self.api.patch(f"{EDS_PATH}/{self.eds_names[partition]}", patch)

    def start_release(self) -> None:
        """Updates the next EDS: usually to a healthy image, sometimes to a crashing one, or by recreating the EDS.

        The crashing images always go to the same EDSs. Each EDS retains its last failed revision, and the number of
        objects in the cluster must stop growing during the warm-up.
        """
        self.release_count += 1
        cycle, partition = divmod(self.release_count, EDS_COUNT)
        if partition % 10 == 5:
            self.api.delete(f"{EDS_PATH}/{self.eds_names[partition]}")
            self.eds_names[partition] = self.create_eds(partition)
        else:
            self.set_image(partition, "crash" if partition % 3 == 0 and cycle % 2 == 0 else "agent")

    def has_converged(self) -> bool:
        """Returns True if every node has an available pod and no canary is in progress."""
        statuses = [eds.get("status", {}) for eds in self.api.list_items(EDS_PATH)]
        states = {status.get("state") for status in statuses}
        if not states <= {"Running", "Canary Failed"}:
            return False
        available_count: int = sum(status["available"] for status in statuses)
        return available_count == len(self.nodes)


def sample_resources(controller: Controller) -> ResourceSample:
    assert fetch_path(controller.metrics_port, "/ksmetrics")[0] == 200, (
        f"/ksmetrics did not return HTTP 200; controller log:\n{controller.read_log()[-2000:]}"
    )
    metrics = scrape_metrics(controller.metrics_port)
    return ResourceSample(metrics["process_resident_memory_bytes"] / 1024, metrics["process_open_fds"])


def run_churn(load: LoadGenerator, controller: Controller, minutes: float) -> list[ResourceSample]:
    samples, start_time = [], time.monotonic()
    for tick in range(int(minutes * 60 / TICK_SECONDS)):
        time.sleep(max(0, start_time + tick * TICK_SECONDS - time.monotonic()))
        load.replace_node()
        if tick % TICKS_PER_RELEASE == 0:
            load.start_release()
        if tick % TICKS_PER_SAMPLE == 0:
            samples.append(sample := sample_resources(controller))
            elapsed = time.monotonic() - start_time
            print(f"{elapsed:5.0f} s {sample.rss_kib:7.0f} KiB {sample.open_fds:3.0f} fds", flush=True)
    return samples


def get_median_sample(samples: list[ResourceSample]) -> ResourceSample:
    return ResourceSample(median(sample.rss_kib for sample in samples), median(sample.open_fds for sample in samples))


def check_resource_growth(samples: list[ResourceSample]) -> bool:
    """Splits `samples` into 6 windows, and returns True if window 6 is within the limits relative to window 3.

    Windows 1 and 2 are the warm-up.
    """
    window_size = len(samples) // 6
    baseline = get_median_sample(samples[2 * window_size : 3 * window_size])
    final = get_median_sample(samples[-window_size:])
    print(f"Resident memory: {baseline.rss_kib:.0f} -> {final.rss_kib:.0f} KiB (max growth {MAX_RSS_GROWTH_KIB} KiB)")
    print(f"Open file descriptors: {baseline.open_fds:.0f} -> {final.open_fds:.0f} (max growth 0)")
    return final.rss_kib - baseline.rss_kib <= MAX_RSS_GROWTH_KIB and final.open_fds <= baseline.open_fds


def run_soak_test(program: Path, node_count: int, minutes: float) -> bool:
    with Cluster() as cluster, closing(FakeKubelet(cluster.api)):
        cluster.install_crds(ROOT / "config/crd")
        cluster.start_component("kube-controller-manager", "--controllers=garbagecollector")
        load = LoadGenerator(cluster.api, node_count)
        controller = cluster.start_controller([program])
        wait_until("a pod on every node", load.has_converged, 600, 2)
        samples = run_churn(load, controller, minutes)
        wait_until("the remaining rollouts to complete", load.has_converged, 300, 2)
        metrics = scrape_metrics(controller.metrics_port)
        created_count, cpu_seconds = metrics["eds_controller_pods_created_total"], metrics["process_cpu_seconds_total"]
        print(f"{load.release_count} releases, {created_count:.0f} pods created, {cpu_seconds:.1f} CPU s")
        controller.shut_down()
    return check_resource_growth(samples)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--minutes", type=float, default=30)
    options = parser.parse_args()
    set_stop_signal_handler(exit_on_signal)
    if options.minutes < 1 or options.nodes < 10 * EDS_COUNT:
        parser.error(f"--minutes must be at least 1, and --nodes at least {10 * EDS_COUNT}")
    passed = run_soak_test(options.program.resolve(), options.nodes, options.minutes)
    print("PASSED" if passed else "FAILED: resident memory or open file descriptors exceeded the growth limit")
    return 0 if passed else 1


sys.exit(main())
