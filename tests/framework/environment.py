"""The API of the end-to-end tests: create nodes and ExtendedDaemonSets, run the programs, and observe the pods."""

from __future__ import annotations

import re
import secrets
import subprocess
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from framework.api import GROUP_PATH, KEY_PREFIX, Json
from framework.cluster import Cluster, Controller
from framework.fake_kubelet import (
    FakeKubelet,
    get_image,
    get_node_name,
    get_pod_path,
    get_timestamp,
    is_pod_ready,
    is_pod_terminal,
    is_pod_terminating,
)
from framework.fault_proxy import HttpProxy, TcpProxy
from framework.fixtures import make_node, make_node_conditions, make_template
from framework.polling import wait_until
from framework.processes import SANITIZER_REPORT, Argv, EnvVars, run_command

DEFAULT_ROLLING_UPDATE = {"maxUnavailable": 2, "slowStartAdditiveIncrease": "100%"}


class ExtendedDaemonSet:
    """A handle to one ExtendedDaemonSet and its pods.

    `deleted_pod_uids` and `min_ready_count` cover the time since reset_counters(), which update_template() and
    wait_for_rollout() also call. `nodes_by_image` has every node that has ever had a pod of an image.
    """

    def __init__(self, env: TestEnvironment, namespace: str, name: str) -> None:
        self.env, self.api, self.namespace, self.name = env, env.api, namespace, name
        self.path = f"{GROUP_PATH}/namespaces/{namespace}/extendeddaemonsets/{name}"
        self.nodes_by_image: defaultdict[str, frozenset[str]] = defaultdict(frozenset)
        self._counter_lock = threading.Lock()
        self.reset_counters()
        env.kubelet.observers.append(self._update_counters)

    def owns_pod(self, pod: Json) -> bool:
        metadata = pod["metadata"]
        name_label = metadata.get("labels", {}).get(KEY_PREFIX + "name")
        return bool(metadata["namespace"] == self.namespace and name_label == self.name)

    def reset_counters(self) -> None:
        with self._counter_lock:
            self.deleted_pod_uids: set[str] = set()
            self.min_ready_count = len(self.get_ready_images())

    def _update_counters(self, event_type: str, pod: Json) -> None:
        if self.owns_pod(pod):
            with self._counter_lock:
                self.nodes_by_image[get_image(pod)] |= {str(get_node_name(pod))}
                if event_type == "DELETED" or is_pod_terminating(pod):
                    self.deleted_pod_uids.add(pod["metadata"]["uid"])
                self.min_ready_count = min(self.min_ready_count, len(self.get_ready_images()))

    def get_pods(self) -> list[Json]:
        return [pod for pod in self.env.kubelet.get_pods() if self.owns_pod(pod)]

    def get_pod_uids(self) -> set[str]:
        return {pod["metadata"]["uid"] for pod in self.get_pods()}

    def get_pod_on_node(self, node: str) -> Json:
        """Returns the non-terminating pod on `node`, or an empty dict."""
        return next((pod for pod in self.get_pods() if get_node_name(pod) == node and not is_pod_terminating(pod)), {})

    def get_ready_images(self) -> dict[str, str]:
        """Maps each node that has a ready pod to that pod's image."""
        return {str(get_node_name(pod)): get_image(pod) for pod in self.get_pods() if is_pod_ready(pod)}

    def get_ready_nodes(self, image: str) -> set[str]:
        return {node for node, ready_image in self.get_ready_images().items() if ready_image == image}

    def get_nodes_running(self, image: str) -> set[str]:
        """Returns the nodes that have a non-terminating pod of `image`, whether or not it is ready."""
        pods = (pod for pod in self.get_pods() if get_image(pod) == image and not is_pod_terminating(pod))
        return {str(get_node_name(pod)) for pod in pods}

    def get_status(self) -> Json:
        return dict(self.api.get(self.path).get("status", {}))

    def get_active_revision_path(self) -> str:
        name = self.get_status()["activeReplicaSet"]
        return f"{GROUP_PATH}/namespaces/{self.namespace}/extendeddaemonsetreplicasets/{name}"

    def get_canary_revision(self) -> str:
        return str(self.get_status()["canary"]["replicaSet"])

    def get_condition(self, condition_type: str) -> Json:
        """Returns the condition, or an empty dict if the status has none of that type."""
        conditions = self.get_status().get("conditions", [])
        return next((condition for condition in conditions if condition["type"] == condition_type), {})

    def get_true_condition(self, condition_type: str) -> Json:
        """Returns the condition if its status is "True", or else an empty dict."""
        condition = self.get_condition(condition_type)
        return condition if condition.get("status") == "True" else {}

    def get_condition_status(self, condition_type: str) -> str | None:
        return self.get_condition(condition_type).get("status")

    def get_condition_message(self, condition_type: str) -> str:
        return str(self.get_condition(condition_type).get("message", ""))

    def get_canary_nodes(self) -> set[str]:
        return set(self.get_status().get("canary", {}).get("nodes", []))

    def update_template(self, image: str, **pod_spec: Any) -> None:
        self.reset_counters()
        self.api.patch(self.path, {"spec": {"template": make_template(image, **pod_spec)}})

    def patch_canary(self, **fields: Any) -> None:
        self.api.patch(self.path, {"spec": {"strategy": {"canary": fields}}})

    def set_annotation(self, name: str, value: str | None) -> None:
        """Sets the annotation KEY_PREFIX + `name`, or removes it if `value` is None."""
        self.api.patch(self.path, {"metadata": {"annotations": {KEY_PREFIX + name: value}}})

    def resume(self) -> None:
        """Sets the resume annotation, and waits until the controller has applied and removed it."""
        self.set_annotation("resume", "true")
        wait_until(
            "the removal of the resume annotation",
            lambda: KEY_PREFIX + "resume" not in self.api.get(self.path)["metadata"].get("annotations", {}),
        )

    def validate_canary(self) -> None:
        """Sets the canary-valid annotation, and waits until the canary is the active revision."""
        revision = self.get_canary_revision()
        self.set_annotation("canary-valid", revision)
        wait_until(f"the promotion of {revision}", lambda: str(self.get_status()["activeReplicaSet"]) == revision)

    def wait_for_reason(self, reason: str, condition_type: str = "Ready", timeout: float = 30) -> Json:
        """Waits until the condition has `reason` and status.observedGeneration is current. Returns the condition."""

        def find_condition() -> Json:
            stored = self.api.get(self.path)
            status = stored.get("status", {})
            if status.get("observedGeneration") != stored["metadata"]["generation"]:
                return {}
            matches = (item for item in status["conditions"] if item["type"] == condition_type)
            return next((item for item in matches if item.get("reason") == reason), {})

        return wait_until(f"the {condition_type} condition to have reason {reason}", find_condition, timeout)

    def wait_for_state(self, state: str) -> None:
        wait_until(f"status.state to be {state}", lambda: self.get_status().get("state") == state)

    def wait_for_ready_pods(self, image: str, node_count: int, timeout: float = 30) -> None:
        """Waits until `node_count` nodes have a ready pod, all of `image`. Does not reset the counters."""
        wait_until(
            f"{node_count} nodes with a ready pod of {image}",
            lambda: list(self.get_ready_images().values()) == [image] * node_count,
            timeout,
        )

    def wait_for_rollout(self, image: str, pod_count: int, timeout: float = 40) -> None:
        """Waits for exactly `pod_count` pods, all ready and of `image`, and for matching status counters."""

        def is_complete() -> bool:
            status = self.get_status()
            return (
                Counter(self.get_ready_images().values()) == {image: pod_count}
                and len(self.get_pods()) == pod_count
                and "canary" not in status
                and all(
                    status.get(key) == pod_count for key in ("desired", "current", "ready", "available", "upToDate")
                )
            )

        wait_until(f"the rollout of {image} to {pod_count} nodes", is_complete, timeout, 0.1)
        self.reset_counters()

    def wait_for_canary(self, image: str, node_count: int, excluded_node: str | None = None) -> set[str]:
        """Waits until status.canary.nodes lists `node_count` nodes and only they run `image`. Returns those nodes."""

        def get_nodes_if_running() -> set[str]:
            nodes = self.get_canary_nodes()
            is_expected = len(nodes) == node_count and excluded_node not in nodes
            # The controller creates the new pod once the old one is Failed, which can be before its removal.
            is_expected &= not any(is_pod_terminating(pod) and is_pod_terminal(pod) for pod in self.get_pods())
            return nodes if is_expected and nodes == self.get_nodes_running(image) else set()

        return wait_until(
            f"{image} on the {node_count} nodes in status.canary.nodes", get_nodes_if_running, interval=0.1
        )

    def start_canary(self, node_count: int, image: str = "agent:2") -> set[str]:
        """Updates the template to `image`, waits for a canary of `node_count` nodes, and returns those nodes."""
        self.update_template(image)
        return self.wait_for_canary(image, node_count)


class TestEnvironment:
    """The namespaces, nodes, fake kubelet and controller processes of one test."""

    __test__ = False  # pytest would collect a class named Test*

    def __init__(self, cluster: Cluster, program_directory: Path, name: str) -> None:
        self.cluster, self.api, self.program_directory = cluster, cluster.api, program_directory
        self.namespace_prefix = re.sub("[^a-z0-9]+", "-", name.lower())[:50].strip("-")
        self.namespaces: list[str] = []
        self.node_labels: dict[str, dict[str, str]] = {}  # by name, for each node from create_node()
        self.cleanup = ExitStack()
        self.kubelet = FakeKubelet(self.api)
        self.namespace = self.create_namespace()
        self.controllers: list[Controller] = []
        # start_controller() applies these four to each controller.
        self.api_port = cluster.port
        self.controller_command: Argv = [program_directory / "eds-controller"]
        self.controller_flags: Sequence[str] = ()
        self.controller_env_vars: EnvVars = {}

    @property
    def controller(self) -> Controller:
        """The most recently started controller."""
        return self.controllers[-1]

    def start_controller(self, *flags: str, env_vars: EnvVars | None = None) -> Controller:
        """Starts a controller. Any running controllers keep running."""
        all_flags, all_env_vars = [*self.controller_flags, *flags], {**self.controller_env_vars, **(env_vars or {})}
        controller = self.cluster.start_controller(self.controller_command, all_flags, all_env_vars, self.api_port)
        self.controllers.append(controller)
        return controller

    def restart_controller(self, *flags: str, env_vars: EnvVars | None = None) -> Controller:
        self.controller.stop()
        return self.start_controller(*flags, env_vars=env_vars)

    def start_http_proxy(self) -> HttpProxy:
        """Starts a proxy through which every controller that is started later connects."""
        proxy = self.cleanup.enter_context(HttpProxy(self.cluster))
        self.api_port = proxy.port
        return proxy

    def start_tcp_proxy(self) -> TcpProxy:
        """Starts a proxy through which every controller that is started later connects."""
        proxy = self.cleanup.enter_context(TcpProxy(self.cluster))
        self.api_port = proxy.port
        return proxy

    def start_controller_behind_proxy(self) -> HttpProxy:
        proxy = self.start_http_proxy()
        self.start_controller()
        return proxy

    def start_scheduler(self) -> None:
        """Binds pods with a real kube-scheduler instead of the fake kubelet."""
        self.kubelet.binds_pods = False
        self.cleanup.callback(self.cluster.start_component("kube-scheduler").stop)

    def run_plugin(
        self, *args: str | Path, stdin: str = "", proxy: HttpProxy | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Runs kubectl-eds in `namespace`. With `proxy`, passes a --kubeconfig that connects through it."""
        proxy_flags = ["--kubeconfig", self.cluster.write_kubeconfig(port=proxy.port)] if proxy else []
        argv = [self.program_directory / "kubectl-eds", *args, *proxy_flags, "-n", self.namespace]
        return run_command(argv, {"KUBECONFIG": self.cluster.write_kubeconfig()}, stdin)

    def check_plugin_output(self, *args: str | Path, stdin: str = "", proxy: HttpProxy | None = None) -> str:
        """Calls run_plugin(), asserts that it exits with 0, and returns its stdout."""
        result = self.run_plugin(*args, stdin=stdin, proxy=proxy)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def check_controllers(self) -> None:
        """Asserts that each controller that the test did not stop is running, and exits with 0 on SIGTERM."""
        for controller in self.controllers:
            if not controller.stopped:
                assert controller.poll() is None, f"the controller exited with {controller.returncode}"
                controller.shut_down()
            assert not SANITIZER_REPORT.search(controller.read_log()), "the controller's log has a sanitizer report"

    def close(self) -> None:
        for controller in self.controllers:
            controller.stop()
        self.cleanup.close()
        self.kubelet.close()
        for namespace in self.namespaces:
            for resource in ("extendeddaemonsets", "extendeddaemonsetreplicasets", "extendeddaemonsetsettings"):
                self.api.delete(f"{GROUP_PATH}/namespaces/{namespace}/{resource}")
            self.api.delete(f"/apis/apps/v1/namespaces/{namespace}/daemonsets")
            self.api.send_request("DELETE", f"/api/v1/namespaces/{namespace}/pods", {"gracePeriodSeconds": 0})
        self.api.delete("/api/v1/nodes")

    def get_collection_path(self, resource: str) -> str:
        """Returns the API path of `resource` in `namespace`: a core resource, "daemonsets" or one of the CRDs."""
        if resource.startswith("extendeddaemonset"):
            group_path = GROUP_PATH
        else:
            group_path = "/apis/apps/v1" if resource == "daemonsets" else "/api/v1"
        return f"{group_path}/namespaces/{self.namespace}/{resource}"

    def list_objects(self, resource: str) -> list[Json]:
        return self.api.list_items(self.get_collection_path(resource))

    def list_events(self, reason: str) -> list[Json]:
        return self.api.list_items(f"{self.get_collection_path('events')}?fieldSelector=reason={reason}")

    def create_namespace(self, **labels: str) -> str:
        self.namespaces.append(name := f"{self.namespace_prefix}-{secrets.token_hex(3)}")
        self.api.create("/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        return name

    def create_node(self, labels: dict[str, str] | None = None, **options: Any) -> str:
        """Creates the next of the nodes n00, n01, ..., and returns its name. `options` are those of make_node()."""
        name = f"n{len(self.node_labels):02d}"
        self.node_labels[name] = labels or {}
        self.api.create("/api/v1/nodes", make_node(name, labels, **options))
        return name

    def create_nodes(self, count: int, labels: dict[str, str] | None = None, **options: Any) -> set[str]:
        return {self.create_node(labels, **options) for _ in range(count)}

    def patch_node(self, name: str, patch: Json) -> None:
        self.api.patch(f"/api/v1/nodes/{name}", patch)

    def set_node_ready(self, name: str, ready: bool, clock_offset: float = 0) -> None:
        """Sets the node's Ready condition, as a kubelet whose clock is ahead by `clock_offset` seconds would."""
        conditions = make_node_conditions(ready, get_timestamp(clock_offset))
        self.api.patch(f"/api/v1/nodes/{name}/status", {"status": {"conditions": conditions}})

    def delete_node(self, name: str) -> None:
        """Deletes the Node, then its pods, as the pod garbage collector would."""
        self.api.delete(f"/api/v1/nodes/{name}")
        self.api.delete(f"{self.get_collection_path('pods')}?fieldSelector=spec.nodeName={name}&gracePeriodSeconds=0")

    def simulate_node_failure(self, name: str) -> None:
        """Stops the node's kubelet, then updates the node and its pods as the node lifecycle controller would."""
        self.kubelet.unresponsive_nodes.add(name)
        self.set_node_ready(name, False)
        taints = [{"key": "node.kubernetes.io/not-ready", "effect": effect} for effect in ("NoSchedule", "NoExecute")]
        self.patch_node(name, {"spec": {"taints": taints}})
        for pod in self.kubelet.get_pods():
            if get_node_name(pod) == name:
                self.mark_pod_unready(pod)

    def patch_pod_status(self, pod: Json, status: Json) -> None:
        self.api.patch(get_pod_path(pod) + "/status", {"status": status})

    def mark_pod_unready(self, pod: Json) -> None:
        self.patch_pod_status(pod, {"conditions": [{"type": "Ready", "status": "False"}]})

    def create_pod(
        self, node: str, labels: dict[str, str], namespace: str | None = None, owners: list[Json] | None = None
    ) -> None:
        """Creates a pod of another workload on `node`, with the name prefix "other-" and the image other:1."""
        pod = {
            "metadata": {"generateName": "other-", "labels": labels, "ownerReferences": owners},
            "spec": {"nodeName": node, "containers": [{"name": "main", "image": "other:1"}]},
        }
        self.api.create(f"/api/v1/namespaces/{namespace or self.namespace}/pods", pod)

    def create_setting(self, name: str, node_labels: dict[str, str], cpu: str, eds_name: str = "agent") -> None:
        setting = {
            "apiVersion": "datadoghq.com/v1alpha1",
            "kind": "ExtendedDaemonsetSetting",
            "metadata": {"name": name},
            "spec": {
                "nodeSelector": {"matchLabels": node_labels},
                "reference": {"kind": "ExtendedDaemonSet", "name": eds_name},
                "containers": [{"name": "main", "resources": {"requests": {"cpu": cpu}}}],
            },
        }
        self.api.create(self.get_collection_path("extendeddaemonsetsettings"), setting)

    def create_eds(
        self,
        canary: Json | None = None,
        rolling_update: Json | None = None,
        *,
        name: str = "agent",
        namespace: str | None = None,
        template: Json | None = None,
        annotations: Json | None = None,
        spec: Json | None = None,
        **strategy: Any,
    ) -> ExtendedDaemonSet:
        """Creates an ExtendedDaemonSet without waiting for it. The default template has the image agent:1."""
        eds = ExtendedDaemonSet(self, namespace or self.namespace, name)
        strategy |= {"reconcileFrequency": "1s", "rollingUpdate": DEFAULT_ROLLING_UPDATE | (rolling_update or {})}
        if canary is not None:
            strategy["canary"] = canary
        manifest = {
            "apiVersion": "datadoghq.com/v1alpha1",
            "kind": "ExtendedDaemonSet",
            "metadata": {"name": name, "annotations": annotations},
            "spec": {"template": template or make_template("agent:1"), "strategy": strategy, **(spec or {})},
        }
        self.api.create(eds.path.rpartition("/")[0], manifest)
        return eds

    def deploy_eds(
        self,
        canary: Json | None = None,
        rolling_update: Json | None = None,
        *,
        pod_count: int | None = None,
        **options: Any,
    ) -> ExtendedDaemonSet:
        """Calls create_eds(), and waits until agent:1 is ready on `pod_count` nodes (default: all of them)."""
        eds = self.create_eds(canary, rolling_update, **options)
        eds.wait_for_rollout("agent:1", pod_count or len(self.node_labels))
        return eds

    def count_nodes_by_label(self, nodes: set[str], key: str) -> list[int]:
        """Returns how many of `nodes` have each value of the label `key`, in descending order."""
        return sorted(Counter(self.node_labels[node].get(key) for node in nodes).values(), reverse=True)
