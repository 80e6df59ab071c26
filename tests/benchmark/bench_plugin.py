"""Benchmarks each kubectl-eds command against the closest kubectl command, on a real API server.

  PYTHONPATH=tests python3 tests/benchmark/bench_plugin.py --nodes 5000 build

The EDS `agent` has a canary on 100 nodes (at most half of --nodes), with three unready pods. Commands that require
another state use the EDSs `idle` and `paused`, which have no pods. A mock kubelet endpoint serves the logs. The
controller is stopped during the measurements, so that every run of a command reads the same objects. `migrate` runs
last and only once, on the DaemonSet `legacy`, with the controller and the garbage collector running.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from framework import ROOT
from framework.api import KEY_PREFIX, Json
from framework.cluster import Cluster
from framework.endpoints import MockHttpServer
from framework.environment import ExtendedDaemonSet, TestEnvironment
from framework.fixtures import make_agent_template, make_cloud_node
from framework.polling import wait_until
from framework.processes import Argv, find_tool, run_command
from framework.signals import exit_on_signal, set_stop_signal_handler

RUN_COUNT, MAX_CANARY_COUNT = 5, 100
NODE_NAME = make_cloud_node(0)["metadata"]["name"]
CANARY_SELECTOR = "extendeddaemonsetreplicaset.datadoghq.com/canary=true"
GET_EDS, GET_REVISIONS = "get eds agent", f"get ers -l {KEY_PREFIX}name=agent"
GET_PODS, GET_CANARY_PODS = f"get pods -l {KEY_PREFIX}name=agent", f"get pods -l {CANARY_SELECTOR}"

# The plugin command, its expected exit code, and the closest kubectl command.
COMMANDS = [
    ("get agent", 0, GET_EDS),
    ("get agent -o yaml", 0, f"{GET_EDS} -o yaml"),
    ("get-ers", 0, "get ers"),
    ("history agent", 0, GET_REVISIONS),
    ("diff agent", 0, f"{GET_REVISIONS} -o yaml"),
    ("status agent", 4, GET_CANARY_PODS),
    (f"status agent --node {NODE_NAME}", 4, GET_CANARY_PODS),
    ("logs agent", 0, GET_PODS),
    ("logs agent --canary", 0, f"logs -l {CANARY_SELECTOR} --tail=20"),
    (f"logs agent --node {NODE_NAME}", 0, f"{GET_PODS} --field-selector spec.nodeName={NODE_NAME}"),
    ("pods agent --select=not-ready", 0, GET_PODS),
    ("canary pods agent", 0, GET_CANARY_PODS),
    ("canary validate agent", 1, GET_CANARY_PODS),
    ("canary promote agent --force", 0, GET_EDS),
    ("canary pause agent", 0, GET_EDS),
    ("canary unpause agent", 0, GET_EDS),
    ("canary fail agent", 0, GET_EDS),
    ("canary retry paused", 0, GET_REVISIONS),
    ("pause-rolling-update idle", 0, GET_EDS),
    ("unpause-rolling-update paused", 0, GET_EDS),
    ("freeze-rollout idle", 0, GET_EDS),
    ("unfreeze-rollout paused", 0, GET_EDS),
    ("abort agent", 0, GET_REVISIONS),
    ("undo agent", 0, GET_REVISIONS),
    ("restart agent", 0, GET_EDS),
    ("plan agent", 0, "get nodes"),
    ("convert -f legacy.json", 0, "create --dry-run=client -o yaml -f legacy.json"),
    ("migrate ds/legacy --dry-run", 0, "get pods -l app=legacy"),
]


def add_nodes(env: TestEnvironment, node_count: int) -> None:
    tls_context = env.cluster.create_server_tls_context()
    kubelet = env.cleanup.enter_context(
        MockHttpServer(lambda _: (200, "a line of the agent's log\n" * 20), tls_context)
    )

    def create_node(i: int) -> None:
        node = make_cloud_node(i)
        node["status"]["addresses"] = [{"type": "InternalIP", "address": "127.0.0.1"}]
        node["status"]["daemonEndpoints"] = {"kubeletEndpoint": {"Port": kubelet.server_port}}
        env.api.create("/api/v1/nodes", node)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create_node, range(node_count)))


def create_eds_without_pods(env: TestEnvironment) -> list[ExtendedDaemonSet]:
    no_nodes_spec = {"selector": {"matchLabels": {"absent": "label"}}}
    idle, paused = (env.create_eds({}, name=name, spec=no_nodes_spec) for name in ("idle", "paused"))
    paused.wait_for_state("Running")
    paused.update_template("agent:2")
    wait_until(
        "`canary fail paused` to succeed",
        lambda: env.run_plugin("canary", "fail", "paused").returncode == 0,
        interval=0.5,
    )
    paused.wait_for_state("Canary Failed")
    paused.set_annotation("rolling-update-paused", "true")
    paused.set_annotation("rollout-frozen", "true")
    return [idle, paused]


def add_daemonset(env: TestEnvironment, node_count: int) -> None:
    template = make_agent_template("legacy:1") | {"metadata": {"labels": {"app": "legacy"}}}
    spec = {"selector": {"matchLabels": {"app": "legacy"}}, "template": template}
    daemonset = {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "legacy"}, "spec": spec}
    (env.cluster.directory / "legacy.json").write_text(json.dumps(daemonset))
    path = f"/apis/apps/v1/namespaces/{env.namespace}/daemonsets"
    env.api.create(path, daemonset)
    daemonset_controller = env.cluster.start_component(
        "kube-controller-manager", "--controllers=daemonset", "--kube-api-qps=5000"
    )
    wait_until(
        "the DaemonSet's pods to be ready",
        lambda: int(env.api.get(path + "/legacy")["status"]["numberReady"]) == node_count,
        120 + node_count,
        1,
    )
    daemonset_controller.stop()


def start_canary(env: TestEnvironment, node_count: int) -> ExtendedDaemonSet:
    canary = {"replicas": min(MAX_CANARY_COUNT, node_count // 2), "validationMode": "manual"}
    eds = env.create_eds(
        canary, {"maxParallelPodCreation": node_count, "maxUnavailable": "10%"}, template=make_agent_template("agent:1")
    )
    env.kubelet.observers.clear()  # the observers scan all pods on every event, which is too slow here
    wait_until("a ready pod on every node", lambda: eds.get_status().get("ready") == node_count, 120 + node_count, 1)
    env.api.patch(eds.path, {"spec": {"template": make_agent_template("agent:2")}})
    wait_until("the canary to await promotion", lambda: env.run_plugin("status", "agent").returncode == 3, 120, 1)
    unready_nodes = sorted(eds.get_canary_nodes())[:3]
    for node in unready_nodes:
        env.mark_pod_unready(eds.get_pod_on_node(node))
    wait_until(
        "the status to report the unready pods",
        lambda: (
            "not Ready" in env.run_plugin("status", "agent").stdout
            and eds.get_status()["ready"] == node_count - len(unready_nodes)
        ),
        60,
        1,
    )
    return eds


def snapshot_objects(eds: ExtendedDaemonSet, other_eds_list: list[ExtendedDaemonSet]) -> Callable[[], None]:
    """Saves the objects that the commands modify, and returns a function that restores them."""
    revisions_path = eds.env.get_collection_path("extendeddaemonsetreplicasets")
    ers_path = revisions_path + "/" + eds.get_canary_revision()
    eds_object, ers = eds.api.get(eds.path), eds.api.get(ers_path)
    saved_others = {other.path: eds.api.get(other.path) for other in other_eds_list}

    def put_object(path: str, saved: Json) -> Json:
        saved["metadata"]["resourceVersion"] = eds.api.get(path)["metadata"]["resourceVersion"]
        return eds.api.send_request("PUT", path, saved)

    def restore_objects() -> None:
        generation = put_object(eds.path, eds_object)["metadata"]["generation"]
        eds.api.patch(eds.path + "/status", {"status": {"observedGeneration": generation}})
        put_object(ers_path + "/status", ers)
        for path, saved in saved_others.items():
            put_object(path, saved)

    return restore_objects


def measure_command_ms(env: TestEnvironment, argv: Argv, expected_exit_code: int = 0) -> float:
    env_vars = {"KUBECONFIG": env.cluster.write_kubeconfig(), "TMPDIR": str(env.cluster.directory)}
    start_time = time.monotonic()
    result = run_command([*argv, "-n", env.namespace], env_vars, timeout=1800, cwd=env.cluster.directory)
    assert result.returncode == expected_exit_code, result
    return 1000 * (time.monotonic() - start_time)


def measure_median_ms(
    env: TestEnvironment, argv: Argv, expected_exit_code: int, restore_objects: Callable[[], None]
) -> float:
    durations_ms = []
    for _ in range(RUN_COUNT):
        durations_ms.append(measure_command_ms(env, argv, expected_exit_code))
        restore_objects()
    return statistics.median(durations_ms)


def print_row(command: str, plugin_ms: float, kubectl_command: str, kubectl_ms: float) -> None:
    print(
        f"| {command} | {plugin_ms:.0f} | {kubectl_command} | {kubectl_ms:.0f} | {plugin_ms / kubectl_ms:.2f} |",
        flush=True,
    )


def benchmark_migration(env: TestEnvironment, kubectl: Argv) -> None:
    command, kubectl_command = "migrate ds/legacy", "label pods -l app=legacy seen=yes"
    kubectl_ms = measure_command_ms(env, [*kubectl, *kubectl_command.split()])
    env.cluster.start_component("kube-controller-manager", "--controllers=garbagecollector")
    env.start_controller()
    print_row(
        command,
        measure_command_ms(env, [env.program_directory / "kubectl-eds", *command.split()]),
        kubectl_command,
        kubectl_ms,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("programs", type=Path, help="the directory that contains eds-controller and kubectl-eds")
    parser.add_argument("--nodes", type=int, default=1000)
    args = parser.parse_args()
    set_stop_signal_handler(exit_on_signal)
    with Cluster() as cluster:
        cluster.install_crds(ROOT / "config/crd")
        with closing(TestEnvironment(cluster, args.programs.resolve(), "bench")) as env:
            add_nodes(env, args.nodes)
            add_daemonset(env, args.nodes)
            env.start_controller()
            other_eds_list = create_eds_without_pods(env)
            agent = start_canary(env, args.nodes)
            env.controller.shut_down()
            restore_objects = snapshot_objects(agent, other_eds_list)
            kubectl = [find_tool("kubectl"), f"--cache-dir={cluster.directory}/cache"]
            print(f"| {args.nodes} nodes, median of {RUN_COUNT} | ms | kubectl | ms | ratio |\n|---|---|---|---|---|")
            for command, expected_exit_code, kubectl_command in COMMANDS:
                plugin_ms = measure_median_ms(
                    env, [env.program_directory / "kubectl-eds", *command.split()], expected_exit_code, restore_objects
                )
                print_row(
                    command,
                    plugin_ms,
                    kubectl_command,
                    measure_median_ms(env, [*kubectl, *kubectl_command.split()], 0, restore_objects),
                )
            benchmark_migration(env, kubectl)


if __name__ == "__main__":
    main()
