"""Which nodes count against maxUnavailable, and which revisions may replace pods."""

import json

import pytest

from framework.api import KEY_PREFIX
from framework.fake_kubelet import get_node_name, get_pod_path
from framework.fixtures import MANUAL_VALIDATION, TOLERATE_ALL, make_template
from framework.polling import assert_remains_true, wait_until

ONE_AT_A_TIME = {"maxUnavailable": 1}
DRAIN_LABEL = "cluster.x-k8s.io/drain"


def test_pod_that_is_ready_between_crashes_counts_against_the_budget(env):
    env.create_nodes(6)
    eds = env.deploy_eds(None, ONE_AT_A_TIME)
    eds.update_template("exit-after-2:2")
    eds.wait_for_reason("PodCrashing", "Waiting")
    affected_nodes = eds.nodes_by_image["exit-after-2:2"]
    assert_remains_true(
        "the release reaches no other node during two more runs",
        lambda: eds.nodes_by_image["exit-after-2:2"] == affected_nodes,
        6,
    )
    assert len(affected_nodes) < 6 and eds.get_condition_status("Ready") == "False"


def test_failed_node_whose_clock_is_behind_counts_against_the_budget(env):
    env.create_nodes(3)
    eds = env.deploy_eds(None, ONE_AT_A_TIME, template=make_template("agent:1", tolerations=TOLERATE_ALL))
    eds.update_template("unready:2")
    (node,) = wait_until("the first new pod", lambda: eds.get_nodes_running("unready:2"))
    env.set_node_ready(node, False, clock_offset=-120)
    eds.wait_for_reason("NodeNotReady", "Waiting")
    assert_remains_true("no other pod is deleted", lambda: len(eds.deleted_pod_uids) == 1, 1.5)
    env.restart_controller()
    assert_remains_true("no other pod is deleted after a restart", lambda: len(eds.deleted_pod_uids) == 1, 2)


def test_update_reaches_nodes_that_the_old_pod_leaves_not_ready(env):
    """The configuration of a network agent leaves every node NotReady, although its pods are Ready."""
    taints = [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]
    env.create_nodes(3, ready=False, spec={"taints": taints})
    eds = env.deploy_eds(None, ONE_AT_A_TIME, template=make_template("agent:1", tolerations=TOLERATE_ALL))
    update_pod_status = env.kubelet.update_pod_status

    def start_pod_and_repair_node(pod):
        update_pod_status(pod)
        env.set_node_ready(get_node_name(pod), True)
        env.patch_node(get_node_name(pod), {"spec": {"taints": None}})

    env.kubelet.update_pod_status = start_pod_and_repair_node
    eds.update_template("agent:2")
    eds.wait_for_ready_pods("agent:2", 3)
    assert eds.min_ready_count == 2


def test_rollout_completes_while_the_first_pod_of_a_new_node_is_starting(env):
    def add_node_with_starting_pod():
        env.kubelet.unresponsive_nodes.add(f"n{len(env.node_labels):02d}")
        node = env.create_node()
        wait_until(f"a pod on {node}", lambda: eds.get_pod_on_node(node))

    initial_nodes = env.create_nodes(3)
    eds = env.deploy_eds(None, ONE_AT_A_TIME)
    eds.set_annotation("rolling-update-paused", "true")
    eds.update_template("agent:2")
    eds.wait_for_reason("Paused")
    wait_until(
        "the revision to record its activation",
        lambda: KEY_PREFIX + "active-since" in env.api.get(eds.get_active_revision_path())["metadata"]["annotations"],
    )
    add_node_with_starting_pod()
    eds.set_annotation("rolling-update-paused", None)
    add_node_with_starting_pod()
    eds.wait_for_reason("Complete")
    wait_until("agent:2 on the initial nodes", lambda: eds.get_ready_nodes("agent:2") == initial_nodes)
    assert eds.min_ready_count == 2


def test_superseded_revision_replaces_no_pod_until_it_is_applied_again(env):
    env.create_nodes(4)
    eds = env.deploy_eds(MANUAL_VALIDATION, ONE_AT_A_TIME)
    eds.start_canary(1)
    eds.set_annotation("rolling-update-paused", "true")
    eds.validate_canary()
    eds.start_canary(1, "agent:3")
    eds.set_annotation("rolling-update-paused", None)
    assert "is suspended" in eds.wait_for_reason("AwaitingApproval")["message"]
    assert_remains_true("agent:2 reaches no other node", lambda: len(eds.nodes_by_image["agent:2"]) == 1, 2)
    eds.update_template("agent:2")
    eds.wait_for_rollout("agent:2", 4)


def test_only_a_revision_within_the_rollback_window_skips_the_canary(env):
    env.create_nodes(3)
    eds = env.deploy_eds(MANUAL_VALIDATION, ONE_AT_A_TIME)
    for image in ("agent:2", "agent:3"):
        eds.wait_for_reason("Complete")
        eds.start_canary(1, image)
        eds.validate_canary()
        eds.wait_for_rollout(image, 3)
    eds.update_template("agent:2")
    eds.wait_for_ready_pods("agent:2", 3)
    assert eds.min_ready_count == 2
    eds.update_template("agent:1")
    eds.wait_for_reason("AwaitingApproval")


@pytest.mark.without_controller
def test_deletion_that_is_accepted_but_has_no_effect_is_sent_again(env):
    proxy = env.start_controller_behind_proxy()
    env.create_nodes(2)
    eds = env.deploy_eds(None, ONE_AT_A_TIME)
    deletions = []

    def ignore_first_deletion(request):
        if (request.method, request.resource) == ("DELETE", "pods") and not deletions:
            deletions.append(request)
            request.body = json.dumps(json.loads(request.body) | {"dryRun": ["All"]}).encode()
        request.forward()

    proxy.handler = ignore_first_deletion
    eds.update_template("agent:2")
    wait_until("the first deletion request", lambda: deletions)
    # The controller waits 30 s for the watch event of a deletion.
    wait_until("a deletion that has an effect", lambda: eds.deleted_pod_uids, 60)
    eds.wait_for_ready_pods("agent:2", 2)
    assert eds.min_ready_count == 1


def test_drain_label_is_added_to_existing_pods_without_a_restart(env):
    def get_label_values():
        return [pod["metadata"]["labels"].get(DRAIN_LABEL) for pod in eds.get_pods()]

    env.create_nodes(2)
    eds = env.deploy_eds()
    assert get_label_values() == ["skip", "skip"]
    env.controller.stop()
    for pod in eds.get_pods():
        env.api.patch(get_pod_path(pod), {"metadata": {"labels": {DRAIN_LABEL: None}}})
    wait_until("the label's removal", lambda: get_label_values() == [None, None])
    env.start_controller()
    wait_until("the label on every pod", lambda: get_label_values() == ["skip", "skip"])
    assert_remains_true("no pod is deleted", lambda: not eds.deleted_pod_uids, 1)
