"""maxSurge and its fallback to deleting first. A real kube-scheduler decides whether two pods fit on a node."""

import pytest

from framework.fake_kubelet import get_image, get_node_name, is_pod_terminating
from framework.fixtures import make_template
from framework.polling import assert_remains_true, wait_until

SURGE_ONLY = {"maxSurge": 2, "maxUnavailable": 0}


@pytest.fixture(autouse=True)
def start_scheduler(env):
    env.start_scheduler()


def make_container_template(image, **container_fields):
    template = make_template(image)
    template["spec"]["containers"][0] |= container_fields
    return template


def start_rollout(env, rolling_update, **container_fields):
    """Deploys agent:1, then updates the template to agent:2. Both have the fields in `container_fields`."""
    eds = env.deploy_eds(rolling_update=rolling_update, template=make_container_template("agent:1", **container_fields))
    env.api.patch(eds.path, {"spec": {"template": make_container_template("agent:2", **container_fields)}})
    return eds


def wait_for_blocked_node(env, node):
    def is_blocked():
        status = env.run_plugin("status", "agent").stdout
        return status.startswith("BLOCKED") and node in status and "maxUnavailable is 0" in status

    wait_until("`status` to report why the rollout is blocked", is_blocked, interval=0.5)


def unblock_and_complete_rollout(env, eds):
    env.api.patch(eds.path, {"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}})
    wait_until(
        "the rollout",
        lambda: (
            eds.get_ready_images() == dict.fromkeys(env.node_labels, "agent:2")
            and len(eds.get_pods()) == len(env.node_labels)
        ),
        60,
    )
    assert eds.min_ready_count == len(env.node_labels) - 1


def test_surge_keeps_a_ready_pod_on_every_node(env):
    env.create_nodes(5)
    pod_counts = []
    env.kubelet.observers.append(
        lambda *_: pod_counts.append(sum(not is_pod_terminating(pod) for pod in env.kubelet.get_pods()))
    )
    eds = start_rollout(env, SURGE_ONLY)
    wait_until("the rollout", lambda: [get_image(pod) for pod in eds.get_pods()] == ["agent:2"] * 5)
    assert eds.min_ready_count == 5
    assert max(pod_counts) <= 7


def test_host_port_conflict_requires_max_unavailable(env):
    env.create_nodes(3)
    eds = start_rollout(env, SURGE_ONLY, ports=[{"containerPort": 8125, "hostPort": 8125}])
    wait_for_blocked_node(env, "n0")
    assert_remains_true(
        "no pod is created or deleted", lambda: not eds.deleted_pod_uids and not eds.get_nodes_running("agent:2"), 2
    )
    unblock_and_complete_rollout(env, eds)


def test_node_without_capacity_blocks_only_itself_while_max_unavailable_is_zero(env):
    full_node = env.create_node(allocatable={"cpu": "3"})
    large_nodes = env.create_nodes(3)
    eds = start_rollout(env, SURGE_ONLY, resources={"requests": {"cpu": "2"}})
    wait_until(
        "the nodes with spare CPU to be updated",
        lambda: eds.get_nodes_running("agent:1") == {full_node} and len(eds.get_ready_images()) == 4,
    )
    wait_for_blocked_node(env, full_node)
    (pending_pod,) = (pod for pod in eds.get_pods() if get_node_name(pod) == full_node and get_image(pod) == "agent:2")
    assert "Insufficient cpu" in pending_pod["status"]["conditions"][0]["message"]
    assert eds.min_ready_count == 4
    assert eds.get_ready_images() == {full_node: "agent:1"} | dict.fromkeys(large_nodes, "agent:2")
    unblock_and_complete_rollout(env, eds)
