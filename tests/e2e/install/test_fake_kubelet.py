"""The pod statuses that FakeKubelet reports, on which the other end-to-end tests depend."""

import pytest

from framework.fake_kubelet import get_pod_path, is_pod_ready, make_pod_status
from framework.fixtures import make_template
from framework.polling import wait_until

PAST_TIMESTAMP = "2020-01-01T00:00:00Z"


def describe_containers(status):
    """Returns "REASON/RESTART_COUNT" for each container, init containers first."""
    return " ".join(
        f"{details.get('reason', 'Running')}/{container['restartCount']}"
        for container in status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
        for details in container["state"].values()
    )


@pytest.mark.parametrize(
    ("image", "init_container", "expected_phase", "expected_steps"),
    [
        ("agent", None, "Running", ["Running/0", "Running/0"]),
        ("crash", None, "Running", ["Error/0", "Error/1", "CrashLoopBackOff/2", "Error/3"]),
        ("oom", None, "Running", ["OOMKilled/0", "OOMKilled/1", "CrashLoopBackOff/2"]),
        ("nopull", None, "Pending", ["ImagePullBackOff/0"]),
        ("novolume", None, "Pending", ["ContainerCreating/0"]),
        ("novolume", {"image": "agent"}, "Pending", ["PodInitializing/0 PodInitializing/0"]),
        ("agent", {"image": "agent"}, "Running", ["Completed/0 Running/0", "Completed/0 Running/0"]),
        ("agent", {"image": "crash"}, "Pending", ["Error/0 PodInitializing/0", "Error/1 PodInitializing/0"]),
        ("agent", {"image": "crash", "restartPolicy": "Always"}, "Running", ["Error/0 Running/0", "Error/1 Running/0"]),
    ],
)
def test_image_name_determines_container_states(image, init_container, expected_phase, expected_steps):
    pod = make_template(image, initContainers=[{"name": "init", **init_container}] if init_container else [])
    for expected in expected_steps:
        pod["status"] = make_pod_status(pod)
        assert (pod["status"]["phase"], describe_containers(pod["status"])) == (expected_phase, expected)


def test_exit_and_restart_change_only_the_affected_timestamps():
    pod = make_template("exit-after-5")
    pod["status"] = make_pod_status(pod)
    pod["status"]["containerStatuses"][0]["state"]["running"]["startedAt"] = PAST_TIMESTAMP
    for condition in pod["status"]["conditions"]:
        condition["lastTransitionTime"] = PAST_TIMESTAMP
    for expected_ready in (False, True):
        pod["status"] = make_pod_status(pod)
        assert is_pod_ready(pod) == expected_ready

    (container,) = pod["status"]["containerStatuses"]
    previous_run = container["lastState"]["terminated"]
    assert container["restartCount"] == 1
    assert PAST_TIMESTAMP == previous_run["startedAt"] < previous_run["finishedAt"]
    assert previous_run["finishedAt"] <= container["state"]["running"]["startedAt"]
    unchanged = {item["type"] for item in pod["status"]["conditions"] if item["lastTransitionTime"] == PAST_TIMESTAMP}
    assert unchanged == {"PodScheduled", "Initialized"}


@pytest.mark.without_controller
def test_pod_is_ready_between_crashes_and_fails_when_deleted(env):
    states = []
    env.kubelet.observers.append(
        lambda _, pod: states.append((pod["status"]["phase"], is_pod_ready(pod), describe_containers(pod["status"])))
    )
    manifest = make_template("exit-after-3", nodeName=env.create_node()) | {"metadata": {"name": "agent"}}
    pod = env.api.create(env.get_collection_path("pods"), manifest)
    wait_until("the first restart", lambda: ("Running", True, "Running/1") in states)
    assert ("Running", False, "Error/0") in states
    env.api.delete(get_pod_path(pod))
    wait_until("the pod's removal", lambda: not env.kubelet.pods)
    assert states[-1] == ("Failed", False, "Error/1")
