"""Good and bad releases on real kubelets.

The fixture `releases` starts them at once, each in its own ExtendedDaemonSet. Each test checks one outcome.
"""

import re
import threading
import time
from dataclasses import dataclass, field

import pytest

from framework.api import Json
from framework.fake_kubelet import get_image, get_node_name, is_pod_ready
from framework.fixtures import make_template
from framework.polling import wait_until

STABLE_IMAGE, NEW_IMAGE, MISSING_IMAGE = "localhost/agent:1", "localhost/agent:2", "localhost/missing:1"
MAIN_NODES, PARTITION_NODES = {"node1", "node2", "node3"}, {"node4", "node5"}
TIMEOUT = 240  # several times the usual duration, for a busy machine

IDLE_SCRIPT = "trap exit TERM; sleep 86400 & wait"
SERVE_SCRIPT = f"httpd -p 8000; {IDLE_SCRIPT}"
LATE_CRASH_SCRIPT = "trap exit TERM; httpd -p 8000; sleep 5 & wait; exit 1"
# /dev/shm belongs to the pod, so it outlasts a container's restart.
FIRST_RUN_CRASH_SCRIPT = "[ -e /dev/shm/started ] || { echo >/dev/shm/started; exit 1; }"
CANARY = {
    "replicas": 1,
    "duration": "15s",
    "noRestartsDuration": "30s",
    "autoPause": {"maxRestarts": 1},
    "autoFail": {"maxRestarts": 2},
}


def make_container(script, name="main", image=NEW_IMAGE, **fields):
    return {"name": name, "image": image, "command": ["sh", "-c", script], **fields}


def make_pod_spec(script=SERVE_SCRIPT, **container_fields):
    """Returns a pod spec whose container is ready while it listens on port 8000."""
    probe = {"tcpSocket": {"port": 8000}, "periodSeconds": 1, "timeoutSeconds": 5}
    env_vars = [{"name": "NODE_NAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}]
    return {"containers": [make_container(script, readinessProbe=probe, env=env_vars, **container_fields)]}


@dataclass
class ReleaseSpec:
    """The new pod spec of a release, and the settings of its ExtendedDaemonSet that differ from the common ones."""

    pod_spec: Json
    canary: Json = field(default_factory=dict)
    strategy: Json = field(default_factory=dict)
    pool: str = "main"
    is_started_by_test: bool = False


RELEASE_SPECS = {
    "good": ReleaseSpec(make_pod_spec()),
    "crash": ReleaseSpec(make_pod_spec("exit 1")),
    "oom-kill": ReleaseSpec(
        make_pod_spec("sleep 1; exec dd if=/dev/zero of=/dev/null bs=64M", resources={"limits": {"memory": "32Mi"}})
    ),
    "ready-between-crashes": ReleaseSpec(make_pod_spec(LATE_CRASH_SCRIPT)),
    "crashing-sidecar": ReleaseSpec(
        make_pod_spec() | {"initContainers": [make_container("sleep 2; exit 1", "sidecar", restartPolicy="Always")]}
    ),
    "failing-probe": ReleaseSpec(make_pod_spec(IDLE_SCRIPT), strategy={"progressDeadline": "60s"}),
    "missing-image": ReleaseSpec(make_pod_spec(image=MISSING_IMAGE), strategy={"progressDeadline": "60s"}),
    # Works only on the canary node. Elsewhere, a pod has always crashed once before it is first Ready.
    "crash-after-promotion": ReleaseSpec(
        make_pod_spec(
            f"if [ $NODE_NAME = node1 ]; then {SERVE_SCRIPT}; else {FIRST_RUN_CRASH_SCRIPT}; {LATE_CRASH_SCRIPT}; fi"
        ),
        canary={"nodeSelector": {"matchLabels": {"kubernetes.io/hostname": "node1"}}},
    ),
    # The pod takes down the link of its test node. The bake time exceeds --node-monitor-grace-period.
    "disconnect": ReleaseSpec(
        make_pod_spec(
            f"httpd -p 8000; sleep 5; ip link set eth0 down; {IDLE_SCRIPT}",
            securityContext={"capabilities": {"add": ["NET_ADMIN"]}},
        )
        | {"hostNetwork": True},
        canary={"duration": "40s"},
        strategy={"progressDeadline": "45s"},
        pool="partition",
    ),
    "good-while-disconnected": ReleaseSpec(make_pod_spec(), pool="partition", is_started_by_test=True),
}

# For each release that fails on its canary node, a regular expression for the cause that the conditions must name.
EXPECTED_FAILURE_CAUSES = {
    "crash": r"\bError|CrashLoopBackOff",
    "oom-kill": "OOMKilled",
    "ready-between-crashes": r"\bError|CrashLoopBackOff",
    "crashing-sidecar": r"\bError|CrashLoopBackOff",
    "failing-probe": "ProgressDeadlineExceeded.*container main is not Ready",
    "missing-image": "ErrImagePull|ImagePullBackOff",
}


class Release:
    """An ExtendedDaemonSet that runs STABLE_IMAGE, and the history of its pods and conditions after start().

    Attributes:
        updated_nodes: The nodes that have ever had a pod of the new revision.
        ready_updated_nodes: The nodes on which such a pod has ever been Ready.
        ready_reasons: Each reason that the Ready condition has had for the new generation.
    """

    def __init__(self, env, name, spec):
        self.env, self.spec = env, spec
        self.nodes = MAIN_NODES if spec.pool == "main" else PARTITION_NODES
        self.updated_nodes, self.ready_updated_nodes, self.ready_reasons = set(), set(), set()
        self.history = []
        template = make_template(STABLE_IMAGE, nodeSelector={"pool": spec.pool}, **make_pod_spec(image=STABLE_IMAGE))
        self.eds = env.create_eds(CANARY | spec.canary, {"maxUnavailable": 1}, name=name, template=template)

    def start(self):
        self.stable_pod_uids = self.get_pod_uids_by_node()
        self.started_at = time.monotonic()
        self.env.kubelet.observers.append(self.record_pod)
        patch = {"spec": {"template": {"spec": self.spec.pod_spec}, "strategy": self.spec.strategy}}
        metadata = self.env.api.patch(self.eds.path, patch)["metadata"]
        threading.Thread(target=self.record_conditions, args=[metadata], daemon=True).start()

    def append_history(self, text):
        if not self.history or self.history[-1][1] != text:
            self.history.append((time.monotonic() - self.started_at, text))

    def record_pod(self, event_type, pod):
        if not self.eds.owns_pod(pod):
            return
        if get_image(pod) != STABLE_IMAGE:
            self.updated_nodes.add(get_node_name(pod))
            if is_pod_ready(pod):
                self.ready_updated_nodes.add(get_node_name(pod))
        containers = [
            f"{status['name']}: {details.get('reason', state)}, restartCount={status['restartCount']}"
            for status in pod["status"].get("initContainerStatuses", []) + pod["status"].get("containerStatuses", [])
            for state, details in status["state"].items()
        ]
        summary = f"{get_node_name(pod)} {get_image(pod)} {pod['status']['phase']} ready={is_pod_ready(pod)}"
        self.append_history(f"{event_type} pod {summary} {containers}")

    def record_conditions(self, metadata):
        collection_path = self.env.get_collection_path("extendeddaemonsets")
        for event in self.env.api.watch(collection_path, metadata["resourceVersion"]):
            status = event["object"].get("status", {})
            is_own_event = event["object"]["metadata"].get("uid") == metadata["uid"]
            if is_own_event and status["observedGeneration"] >= metadata["generation"]:
                (ready,) = (condition for condition in status["conditions"] if condition["type"] == "Ready")
                self.ready_reasons.add(ready["reason"])
                self.append_history(f"Ready={ready['status']} {ready['reason']}: {ready['message']}")

    def format_history(self):
        """Returns the pod and condition changes, followed by the controller's log lines for this release."""
        lines = [f"{seconds:6.1f}s {text}" for seconds, text in self.history]
        log_lines = self.env.cluster.read_controller_logs().splitlines()
        return "\n".join(lines + [line for line in log_lines if f'"eds":"{self.eds.name}"' in line])

    def get_pod_uids_by_node(self):
        return {get_node_name(pod): pod["metadata"]["uid"] for pod in self.eds.get_pods()}

    def wait_for_ready_reason(self, reason):
        """TIMEOUT counts from start(), because the releases run concurrently."""
        timeout = max(round(self.started_at + TIMEOUT - time.monotonic()), 0)
        wait_until(f"the Ready condition to have the reason {reason}", lambda: reason in self.ready_reasons, timeout)

    def assert_stalled(self, reason):
        assert self.eds.get_true_condition("Stalled").get("reason") == reason
        assert self.eds.get_condition_status("Ready") == "False"
        assert "Complete" not in self.ready_reasons
        assert self.env.run_plugin("status", self.eds.name).returncode == 1

    def assert_rolled_back(self, max_updated_count):
        """Waits for a Ready pod of STABLE_IMAGE on every node. A node that was not updated must have its first pod."""
        self.eds.wait_for_rollout(STABLE_IMAGE, len(self.nodes), TIMEOUT)
        assert 1 <= len(self.updated_nodes) <= max_updated_count, self.updated_nodes
        replaced_nodes = {node for node, _ in self.stable_pod_uids.items() - self.get_pod_uids_by_node().items()}
        assert replaced_nodes == self.updated_nodes


@pytest.fixture(scope="module")
def releases(env):
    releases = {name: Release(env, name, spec) for name, spec in RELEASE_SPECS.items()}
    for release in releases.values():
        release.eds.wait_for_rollout(STABLE_IMAGE, len(release.nodes), TIMEOUT)
    for release in releases.values():
        if not release.spec.is_started_by_test:
            release.start()
    return releases


@pytest.fixture
def get_release(request, releases):
    """Returns a release by name. If the test fails, pytest shows the history of that release."""

    def get_by_name(name):
        request.addfinalizer(lambda: print(releases[name].format_history()))
        return releases[name]

    return get_by_name


# This test is first, so that its second release runs concurrently with the others.
def test_disconnected_node_fails_its_canary_and_blocks_no_other_release(env, get_release):
    bad_release, good_release = get_release("disconnect"), get_release("good-while-disconnected")
    (disconnected_node,) = wait_until(
        "a node's Ready condition to be Unknown",
        lambda: [node for node, status in env.cluster.get_node_readiness().items() if status == "Unknown"],
        TIMEOUT,
        0.5,
    )
    (live_node,) = PARTITION_NODES - {disconnected_node}
    good_release.start()
    good_release.wait_for_ready_reason("Complete")
    assert good_release.eds.get_ready_images() == {live_node: NEW_IMAGE}
    assert good_release.eds.get_nodes_running(STABLE_IMAGE) == {disconnected_node}, "its pod must not be deleted"

    bad_release.wait_for_ready_reason("CanaryFailed")
    assert bad_release.updated_nodes == {disconnected_node}
    assert bad_release.eds.get_ready_images() == {live_node: STABLE_IMAGE}

    env.cluster.reconnect_node(disconnected_node)
    bad_release.assert_rolled_back(max_updated_count=1)
    bad_release.assert_stalled("CanaryFailed")
    good_release.eds.wait_for_rollout(NEW_IMAGE, len(PARTITION_NODES), TIMEOUT)


def test_good_release_completes_without_a_command(env, get_release):
    release = get_release("good")
    release.wait_for_ready_reason("Complete")
    assert release.eds.get_ready_images() == dict.fromkeys(MAIN_NODES, NEW_IMAGE)
    assert release.eds.min_ready_count == len(MAIN_NODES) - 1
    assert "Baking" in release.ready_reasons <= {"Progressing", "Holding", "Baking", "Complete"}
    assert release.eds.get_condition_status("Ready") == "True"
    env.check_plugin_output("status", release.eds.name)


@pytest.mark.parametrize("name", EXPECTED_FAILURE_CAUSES)
def test_bad_canary_is_rolled_back(get_release, name):
    release = get_release(name)
    release.wait_for_ready_reason("CanaryFailed")
    release.assert_rolled_back(max_updated_count=1)
    release.assert_stalled("CanaryFailed")
    conditions = [release.eds.get_true_condition(name) for name in ("Stalled", "Canary-Failed")]
    assert re.search(EXPECTED_FAILURE_CAUSES[name], str(conditions)), conditions
    if name == "ready-between-crashes":
        assert release.ready_updated_nodes == release.updated_nodes


def test_pod_that_is_ready_between_crashes_halts_a_promoted_release(env, get_release):
    release = get_release("crash-after-promotion")
    release.wait_for_ready_reason("Halted")
    expected_images = dict.fromkeys(MAIN_NODES, STABLE_IMAGE) | {"node1": NEW_IMAGE}
    wait_until(
        "the crashing pod to be replaced with the stable revision",
        lambda: release.eds.get_ready_images() == expected_images,
        TIMEOUT,
    )
    release.assert_stalled("Halted")
    assert len(release.updated_nodes) == 2 and release.ready_updated_nodes == release.updated_nodes

    env.check_plugin_output("abort", release.eds.name)
    release.assert_rolled_back(max_updated_count=2)
