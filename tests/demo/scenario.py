"""The demo's steps. Each result is asserted against the cluster's pods before it is printed."""

import json
from collections.abc import Callable
from contextlib import closing
from subprocess import CompletedProcess

from demo import output
from framework.api import Json
from framework.environment import ExtendedDaemonSet, TestEnvironment
from framework.fake_kubelet import get_image, get_node_name, is_pod_ready
from framework.fixtures import make_template
from framework.polling import wait_until
from framework.processes import run_command

NODE_COUNT, ARM_NODE_COUNT, MAX_UNAVAILABLE = 60, 4, 6
SERVICES = ["api", "billing", "cache", "search", "web"]
ZONE_LABEL, ARCH_LABEL = "topology.kubernetes.io/zone", "kubernetes.io/arch"
INITIAL_IMAGE, BROKEN_IMAGE, FIXED_IMAGE = "agent:1.0", "agent:1.1", "agent:1.2"
CANARY_COUNT, AUTO_PAUSE_MAX_RESTARTS, AUTO_FAIL_MAX_RESTARTS = 3, 2, 5
STRATEGY = {
    "reconcileFrequency": "1s",
    "rollingUpdate": {"maxUnavailable": MAX_UNAVAILABLE, "slowStartAdditiveIncrease": "25%"},
    "canary": {
        "nodeSelector": {"matchLabels": {"canary": "true"}},
        "nodeAntiAffinityKeys": ["service", ZONE_LABEL],
        "nodeCoverageKeys": [ARCH_LABEL],
        "noRestartsDuration": "2s",
        "autoPause": {"maxRestarts": AUTO_PAUSE_MAX_RESTARTS},
        "autoFail": {"maxRestarts": AUTO_FAIL_MAX_RESTARTS},
        "steps": [
            {"replicas": CANARY_COUNT, "pause": {"duration": "4s"}},
            {"replicas": "25%", "pause": {"duration": "4s"}},
            {"replicas": "50%", "pause": {}, "nodeSelector": {}},
        ],
    },
}


def make_node_labels(index: int) -> dict[str, str]:
    return {
        "service": SERVICES[index % len(SERVICES)],
        ZONE_LABEL: f"eu-west-1{'abc'[index % 3]}",
        ARCH_LABEL: "arm64" if index >= NODE_COUNT - ARM_NODE_COUNT else "amd64",
        "canary": str(index % 2 == 0).lower(),
    }


def make_manifest(image: str) -> str:
    template = make_template(image)
    template["spec"]["containers"][0]["readinessProbe"] = {"httpGet": {"path": "/ready", "port": 5555}}
    header = {"apiVersion": "datadoghq.com/v1alpha1", "kind": "ExtendedDaemonSet", "metadata": {"name": "agent"}}
    return json.dumps(header | {"spec": {"strategy": STRATEGY, "template": template}})


class DemoScenario:
    def __init__(self, env: TestEnvironment) -> None:
        self.env = env
        self.eds = ExtendedDaemonSet(env, env.namespace, "agent")
        self.broken_image_nodes: set[str] = set()
        self.pause_shown = False
        env.kubelet.should_crash = self.should_crash
        env.kubelet.observers.append(self.handle_pod_event)

    def should_crash(self, pod: Json) -> bool:
        on_arm = self.env.node_labels.get(str(get_node_name(pod)), {}).get(ARCH_LABEL) == "arm64"
        return "crash" in get_image(pod) or (get_image(pod) == BROKEN_IMAGE and on_arm)

    def handle_pod_event(self, _: str, pod: Json) -> None:
        if get_image(pod) == BROKEN_IMAGE:
            self.broken_image_nodes.add(str(get_node_name(pod)))
            # The container restarts once a second. Suspend its kubelet, or on a busy machine the canary would reach
            # autoFail.maxRestarts before the paused status is printed.
            if get_restart_count(pod) > AUTO_PAUSE_MAX_RESTARTS and not self.pause_shown:
                self.env.kubelet.unresponsive_nodes.add(str(get_node_name(pod)))

    def run(self) -> None:
        self.install_initial_release()
        self.roll_out_broken_release(self.plan_canary())
        self.promote_fixed_release()

    def install_initial_release(self) -> None:
        output.print_heading(f"1. Install {INITIAL_IMAGE} on {NODE_COUNT} simulated nodes")
        output.print_text(
            f"3 zones and {len(SERVICES)} services. {ARM_NODE_COUNT} nodes are arm64. Half have the label canary=true."
        )
        output.print_text(output.LEGEND)
        for i in range(NODE_COUNT):
            self.env.create_node(make_node_labels(i))
        self.apply_manifest(INITIAL_IMAGE)
        self.show_progress_until("Installing", INITIAL_IMAGE, lambda: self.all_nodes_run_image(INITIAL_IMAGE))
        self.eds.wait_for_rollout(INITIAL_IMAGE, NODE_COUNT)
        output.print_success(f"Every node runs {INITIAL_IMAGE}.")

    def plan_canary(self) -> set[str]:
        output.print_heading(f"2. Preview the canary nodes for {BROKEN_IMAGE}")
        output.print_command(
            "kubectl eds plan -f agent.yaml",
            self.check_plugin_output("plan", "-f", "-", stdin=make_manifest(BROKEN_IMAGE)),
        )
        plan = json.loads(self.check_plugin_output("plan", "-f", "-", "-o", "json", stdin=make_manifest(BROKEN_IMAGE)))
        return {node["name"] for node in plan["chosen"]}

    def roll_out_broken_release(self, planned_nodes: set[str]) -> None:
        eds = self.eds
        output.print_heading(f"3. Release {BROKEN_IMAGE}, which crashes only on arm64")
        self.apply_manifest(BROKEN_IMAGE)
        self.show_progress_until(
            "Canary, on the planned nodes", BROKEN_IMAGE, lambda: eds.get_condition_status("Canary-Paused") == "True"
        )
        assert eds.get_canary_nodes() == planned_nodes, (
            f"`plan` selected {planned_nodes}, but the controller selected {eds.get_canary_nodes()}"
        )
        assert (
            len(self.env.count_nodes_by_label(planned_nodes, "service"))
            == len(self.env.count_nodes_by_label(planned_nodes, ZONE_LABEL))
            == CANARY_COUNT
        )
        self.show_status("PAUSED", f"{ARCH_LABEL}=arm64")
        self.pause_shown = True
        self.env.kubelet.resume_nodes()
        self.show_progress_until(
            f"The canary fails at restart {AUTO_FAIL_MAX_RESTARTS + 1} and rolls back to {INITIAL_IMAGE}",
            BROKEN_IMAGE,
            lambda: self.all_nodes_run_image(INITIAL_IMAGE),
        )
        eds.wait_for_rollout(INITIAL_IMAGE, NODE_COUNT)
        assert eds.get_status()["state"] == "Canary Failed", eds.get_status()
        assert self.broken_image_nodes == planned_nodes, f"{BROKEN_IMAGE} ran on {self.broken_image_nodes}"
        output.print_success(
            "The canary covered every architecture and detected the crash: "
            f"{NODE_COUNT - len(planned_nodes)} nodes never ran {BROKEN_IMAGE}."
        )

    def promote_fixed_release(self) -> None:
        eds = self.eds
        output.print_heading(f"4. Release {FIXED_IMAGE}, which fixes the crash")
        self.apply_manifest(FIXED_IMAGE)
        self.wait_for_step(0, CANARY_COUNT, f"{CANARY_COUNT} canary nodes")
        self.show_nodes(eds.get_canary_nodes())
        self.wait_for_step(1, NODE_COUNT // 4, "25% of the nodes")
        self.wait_for_step(2, NODE_COUNT // 2, "50% of the nodes, then manual promotion")
        self.show_status("AWAITING APPROVAL")
        output.print_command("kubectl eds canary promote agent", self.check_plugin_output("canary", "promote", "agent"))
        self.show_progress_until(
            f"Rolling update of the remaining nodes (maxUnavailable={MAX_UNAVAILABLE})",
            FIXED_IMAGE,
            lambda: self.all_nodes_run_image(FIXED_IMAGE),
        )
        min_ready_count = eds.min_ready_count
        assert min_ready_count >= NODE_COUNT - MAX_UNAVAILABLE, f"the ready pod count dropped to {min_ready_count}"
        eds.wait_for_rollout(FIXED_IMAGE, NODE_COUNT)
        output.print_success(f"Every node runs {FIXED_IMAGE}. At least {min_ready_count} pods were ready at all times.")

    def wait_for_step(self, step_index: int, node_count: int, caption: str) -> None:
        def is_step_ready() -> bool:
            canary = self.eds.get_status().get("canary", {})
            ready_nodes = {node for node, image in self.eds.get_ready_images().items() if image == FIXED_IMAGE}
            return (
                canary.get("step") == step_index
                and len(ready_nodes) == node_count
                and ready_nodes == set(canary["nodes"])
            )

        self.show_progress_until(f"Step {step_index + 1}: {caption}", FIXED_IMAGE, is_step_ready)

    def show_progress_until(self, caption: str, image: str, predicate: Callable[[], bool]) -> None:
        def update_and_check() -> bool:
            assert self.env.controller.poll() is None, "the controller exited"
            finished = predicate()
            bar.update([self.get_node_cell(node, image) for node in self.env.node_labels])
            return finished

        with closing(output.ProgressBar(caption)) as bar:
            wait_until(f'the end of "{caption}"', update_and_check, 60, 0.1)

    def get_node_cell(self, node: str, image: str) -> str:
        pod = self.eds.get_pod_on_node(node)
        if pod and is_pod_ready(pod):
            return output.CELL_UPDATED if get_image(pod) == image else output.CELL_OUTDATED
        return output.CELL_CRASHING if pod and get_restart_count(pod) else output.CELL_STARTING

    def show_nodes(self, nodes: set[str]) -> None:
        rows = [
            [node, *(self.env.node_labels[node][key] for key in ("service", ZONE_LABEL, ARCH_LABEL))]
            for node in sorted(nodes)
        ]
        output.print_table([["NODE", "SERVICE", "ZONE", "ARCH"], *rows])

    def show_status(self, *expected_substrings: str) -> None:
        def get_matching_status() -> str:
            text = self.run_plugin("status", "agent").stdout
            return text if all(part in text for part in expected_substrings) else ""

        output.print_command(
            "kubectl eds status agent",
            wait_until(f"a status that contains {expected_substrings}", get_matching_status, interval=0.5),
        )

    def all_nodes_run_image(self, image: str) -> bool:
        return list(self.eds.get_ready_images().values()) == [image] * NODE_COUNT

    def apply_manifest(self, image: str) -> None:
        self.env.cluster.run_kubectl("apply", "-n", self.env.namespace, "-f", "-", stdin=make_manifest(image))

    def run_plugin(self, *args: str, stdin: str = "") -> CompletedProcess[str]:
        """Runs kubectl-eds without --namespace, so that the commands suggested in its output omit the flag too."""
        return run_command(
            [self.env.program_directory / "kubectl-eds", *args],
            {"KUBECONFIG": self.env.cluster.write_kubeconfig()},
            stdin,
        )

    def check_plugin_output(self, *args: str, stdin: str = "") -> str:
        result = self.run_plugin(*args, stdin=stdin)
        assert result.returncode == 0, f"kubectl eds {' '.join(args)}: {result.stderr.strip()}"
        return result.stdout


def get_restart_count(pod: Json) -> int:
    return sum(status["restartCount"] for status in pod["status"].get("containerStatuses", []))
