"""Which conditions block a rollout, and how the status reports them."""

import time

import pytest

from framework.api import KEY_PREFIX
from framework.fake_kubelet import get_timestamp
from framework.fixtures import make_node, make_pod_anti_affinity, make_template
from framework.polling import assert_remains_true, wait_until


def get_reconcile_error(eds):
    return eds.get_true_condition("ReconcileError").get("message")


def test_unknown_pod_field_is_reported_and_deletes_no_pod(env):
    env.create_nodes(2)
    eds = env.create_eds(template=make_template("agent:1", nodeSelecter={"gpu": "yes"}))
    assert "spec.nodeSelecter" in wait_until("the ReconcileError condition", lambda: get_reconcile_error(eds))
    assert not eds.get_pods()
    eds.update_template("agent:1", nodeSelecter=None)
    eds.wait_for_rollout("agent:1", 2)
    eds.update_template("agent:2", hostNetwrok=True)
    assert "spec.hostNetwrok" in wait_until("the ReconcileError condition", lambda: get_reconcile_error(eds))
    assert len(eds.get_nodes_running("agent:1")) == 2


@pytest.mark.parametrize("resource", ["pods", "extendeddaemonsetreplicasets"])
@pytest.mark.without_controller
def test_persistent_server_error_is_reported(env, resource):
    proxy = env.start_controller_behind_proxy()
    env.create_nodes(2)
    eds = env.deploy_eds()
    proxy.reject_requests(
        lambda request: (request.method, request.resource) == ("POST", resource), 500, "InternalError"
    )
    eds.update_template("agent:2")
    assert "Cannot create" in wait_until("the ReconcileError condition", lambda: get_reconcile_error(eds))
    assert env.run_plugin("status", "agent").returncode == 4
    proxy.reset_handler()
    eds.wait_for_rollout("agent:2", 2)


@pytest.mark.without_controller
def test_setting_replaces_no_pod_until_the_revision_records_the_update(env):
    """Otherwise a controller that restarts at that point would treat the broken pods as a completed rollout."""
    proxy = env.start_controller_behind_proxy()
    env.create_nodes(2, {"size": "big"})
    eds = env.deploy_eds()
    wait_until("Ready=True", lambda: eds.get_condition_status("Ready") == "True")
    request_count = len(proxy.requests)

    def is_revision_update(request):
        return request.is_write and request.resource == "extendeddaemonsetreplicasets"

    proxy.reject_requests(is_revision_update, 500, "InternalError")
    env.create_setting("big", {"size": "big"}, "2")
    wait_until("two update attempts", lambda: sum(map(is_revision_update, proxy.requests[request_count:])) > 1)
    assert not eds.deleted_pod_uids
    proxy.reset_handler()
    wait_until("both pods to be deleted", lambda: len(eds.deleted_pod_uids) == 2)


def disrupt_and_taint_first_node(env):
    """Starts a rollout, and taints n00 after the controller has deleted its pod. Returns the ExtendedDaemonSet."""
    env.create_nodes(3)
    eds = env.deploy_eds(None, {"maxUnavailable": 1})
    env.kubelet.unresponsive_nodes.add("n00")
    eds.update_template("agent:2")
    wait_until("the first pod deletion", lambda: eds.deleted_pod_uids)
    env.patch_node("n00", {"spec": {"taints": [{"key": "repair", "effect": "NoSchedule"}]}})
    message = eds.wait_for_reason("NodeIneligible", "Waiting")["message"]
    assert "n00" in message and "counts against maxUnavailable" in message and "kubectl eds resume agent" in message
    wait_until("`status` to name n00", lambda: "n00" in env.run_plugin("status", "agent").stdout)
    annotations = env.api.get(eds.get_active_revision_path())["metadata"]["annotations"]
    assert "n00@" in annotations[KEY_PREFIX + "disrupted-nodes"]
    return eds


def test_disrupted_tainted_node_blocks_across_restart_until_resume(env):
    eds = disrupt_and_taint_first_node(env)
    env.kubelet.resume_nodes()
    env.restart_controller()
    new_node = env.create_node()
    wait_until("a ready pod on the new node", lambda: new_node in eds.get_ready_images())
    assert_remains_true("no other pod is deleted", lambda: len(eds.deleted_pod_uids) == 1, 2)
    eds.resume()
    eds.wait_for_rollout("agent:2", 3)


@pytest.mark.parametrize("controller_state", ["stopped", "running"])
def test_recreated_node_with_the_name_of_a_disrupted_node_does_not_block(env, controller_state):
    eds = disrupt_and_taint_first_node(env)
    if controller_state == "stopped":
        env.controller.stop()
    spec = env.api.get("/api/v1/nodes/n00")["spec"]
    env.api.delete("/api/v1/nodes/n00")
    time.sleep(1)  # creationTimestamp has a resolution of one second
    env.api.create("/api/v1/nodes", make_node("n00", spec=spec))
    if controller_state == "stopped":
        env.start_controller()
    eds.wait_for_ready_pods("agent:2", 2)


def test_node_that_was_never_ready_does_not_block(env):
    env.create_nodes(2)
    eds = env.deploy_eds(None, {"maxUnavailable": 1})
    eds.set_annotation("rolling-update-paused", "true")
    eds.update_template("agent:2")
    env.kubelet.unresponsive_nodes.add("n02")
    env.create_node(ready=False)
    time.sleep(2.2)  # lastTransitionTime has a resolution of one second
    unknown_condition = {"type": "Ready", "status": "Unknown", "lastTransitionTime": get_timestamp()}
    env.api.patch("/api/v1/nodes/n02/status", {"status": {"conditions": [unknown_condition]}})
    time.sleep(0.5)
    eds.set_annotation("rolling-update-paused", None)
    eds.wait_for_ready_pods("agent:2", 2)


@pytest.mark.without_controller
def test_retrying_canary_node_selection_sends_no_write(env):
    def get_affinity_lists():
        return [request for request in proxy.requests if "app=db" in request.query.get("labelSelector", "")]

    def delay_affinity_lists(request):
        time.sleep(0.3 if request in get_affinity_lists() else 0)
        request.forward()

    proxy = env.start_controller_behind_proxy()
    proxy.handler = delay_affinity_lists
    env.create_nodes(2)
    eds = env.deploy_eds({"replicas": 3, "validationMode": "manual", "affinity": make_pod_anti_affinity("db")})
    eds.start_canary(2)
    wait_until("the canary to await approval", lambda: env.run_plugin("status", "agent").returncode == 3)
    time.sleep(3)
    request_count, list_count = len(proxy.requests), len(get_affinity_lists())
    wait_until("another pod list for the affinity term", lambda: len(get_affinity_lists()) > list_count, 30)
    assert_remains_true(
        "no write request is sent", lambda: not any(request.is_write for request in proxy.requests[request_count:]), 2
    )


def test_history_pruning_keeps_the_rollback_target(env):
    env.create_nodes(2)
    eds = env.deploy_eds({"replicas": 1, "validationMode": "manual"}, revisionHistoryLimit=1)
    eds.start_canary(1)
    eds.start_canary(1, "agent:3")
    wait_until("`canary validate` to succeed", lambda: env.run_plugin("canary", "validate", "agent").returncode == 0)
    eds.wait_for_rollout("agent:3", 2)
    wait_until(
        "agent:2 to be pruned from the history", lambda: "agent:2" not in env.run_plugin("history", "agent").stdout
    )
    assert env.run_plugin("abort", "agent").returncode == 0
    eds.wait_for_ready_pods("agent:1", 2)


def test_unknown_pod_field_deletes_no_adopted_pod(env):
    pod = make_template("agent:0", nodeName=env.create_node()) | {
        "metadata": {"name": "orphan", "labels": {KEY_PREFIX + "name": "agent"}}
    }
    env.api.create(env.get_collection_path("pods"), pod)
    eds = env.create_eds(template=make_template("agent:1", hostNetwrok=True))
    assert "spec.hostNetwrok" in wait_until("the ReconcileError condition", lambda: get_reconcile_error(eds))
    assert "deletionTimestamp" not in env.api.get(f"/api/v1/namespaces/{env.namespace}/pods/orphan")["metadata"]
