"""Only a healthy canary is promoted, and ready pods are deleted only within maxUnavailable.

These tests use only upstream's fields.
"""

import time

from framework.api import ApiError
from framework.fixtures import make_template
from framework.polling import assert_remains_true, wait_until

SHORT_CANARY = {"duration": "1s", "noRestartsDuration": "1s"}


def test_unready_canary_is_not_promoted(env):
    env.create_nodes(5)
    eds = env.deploy_eds(SHORT_CANARY)
    eds.start_canary(1, "unready:2")
    assert_remains_true("at most one pod is deleted", lambda: len(eds.deleted_pod_uids) <= 1, 3)
    assert len(eds.get_nodes_running("unready:2")) == 1


def test_canary_without_candidate_nodes_is_not_promoted(env):
    env.create_nodes(4)
    eds = env.deploy_eds(SHORT_CANARY | {"nodeSelector": {"matchLabels": {"canary": "true"}}})
    eds.update_template("agent:2")
    eds.wait_for_reason("Holding")
    assert_remains_true("no pod is deleted", lambda: not eds.deleted_pod_uids, 3)
    env.patch_node("n02", {"metadata": {"labels": {"canary": "true"}}})
    eds.wait_for_rollout("agent:2", 4)


def test_malformed_selector_does_not_select_all_nodes(env):
    env.create_nodes(4)
    eds = env.deploy_eds({})
    try:
        eds.patch_canary(nodeSelector={"matchExpressions": [{"key": "canary", "operator": "in", "values": ["true"]}]})
    except ApiError as error:
        assert error.code == 422, error
        return
    eds.update_template("agent:2")
    assert_remains_true("no pod is deleted", lambda: not eds.deleted_pod_uids)
    assert eds.get_condition_status("ReconcileError") == "True"


def test_template_that_matches_no_node_deletes_no_pod(env):
    env.create_nodes(4, {"pool": "a"})
    eds = env.deploy_eds(SHORT_CANARY | {"replicas": "10%"})
    eds.update_template("agent:2", nodeSelector={"pool": "typo"})
    eds.wait_for_reason("Holding")
    assert_remains_true("no pod is deleted", lambda: not eds.deleted_pod_uids, 3)


def test_canary_with_narrower_node_selector_keeps_pods_on_other_nodes(env):
    env.create_nodes(2, {"pool": "a"})
    env.create_nodes(6, {"pool": "b"})
    eds = env.deploy_eds({})
    eds.update_template("agent:2", nodeSelector={"pool": "a"})
    eds.wait_for_canary("agent:2", 1)
    assert_remains_true("at most one pod is deleted", lambda: len(eds.deleted_pod_uids) <= 1, 3)


def test_noschedule_taint_keeps_the_pod_and_noexecute_evicts_it(env):
    env.create_nodes(3)
    eds = env.deploy_eds()
    env.patch_node("n00", {"spec": {"taints": [{"key": "x", "effect": "NoSchedule"}]}})
    assert_remains_true("no pod is deleted", lambda: not eds.deleted_pod_uids, 2)
    env.patch_node("n01", {"spec": {"taints": [{"key": "x", "effect": "NoExecute"}]}})
    wait_until("the eviction", lambda: set(eds.get_ready_images()) == {"n00", "n02"}, 10)


def test_same_name_in_two_namespaces_is_independent(env):
    env.create_nodes(3)
    first_eds = env.deploy_eds()
    second_eds = env.create_eds(namespace=env.create_namespace(), template=make_template("agent:9"))
    second_eds.wait_for_rollout("agent:9", 3)
    assert_remains_true("no pod in the first namespace is deleted", lambda: not first_eds.deleted_pod_uids, 2)


def test_unready_pods_are_replaced_before_ready_pods(env):
    env.create_nodes(12)
    eds = env.deploy_eds(rolling_update={"maxUnavailable": 3})
    for pod in eds.get_pods()[:3]:
        env.mark_pod_unready(pod)
    wait_until("3 unready pods", lambda: eds.get_status()["ready"] == len(eds.get_ready_images()) == 9)
    eds.update_template("unready:2")
    wait_until("3 replacements", lambda: len(eds.get_nodes_running("unready:2")) == 3)
    assert_remains_true("9 pods stay ready", lambda: eds.min_ready_count == 9, 2)
    assert len(eds.get_nodes_running("unready:2")) == 3


def test_failed_nodes_do_not_block_a_rollout(env):
    env.create_nodes(7)
    eds = env.deploy_eds(template=make_template("agent:1", tolerations=[{"operator": "Exists"}]))
    for node in ("n00", "n01", "n02"):
        env.simulate_node_failure(node)
    wait_until("3 unready pods", lambda: len(eds.get_ready_images()) == 4)
    eds.update_template("agent:2")
    eds.wait_for_ready_pods("agent:2", 4, 20)
    assert eds.min_ready_count >= 2, eds.min_ready_count


def test_release_that_breaks_its_node_stops_at_the_canary(env):
    env.create_nodes(6)
    eds = env.deploy_eds({"duration": "1h", "noRestartsDuration": "1s"})
    (canary_node,) = eds.start_canary(1)
    eds.wait_for_reason("Baking")
    env.simulate_node_failure(canary_node)
    eds.wait_for_reason("NodeNotReady", "Waiting")
    eds.patch_canary(duration="2s")
    assert_remains_true("no other node runs agent:2", lambda: eds.get_nodes_running("agent:2") <= {canary_node}, 4)


def test_succeeded_pod_is_replaced(env):
    env.create_nodes(2)
    eds = env.deploy_eds()
    pod = eds.get_pod_on_node("n00")
    env.patch_pod_status(pod, {"phase": "Succeeded", "conditions": []})
    wait_until("the Succeeded pod to be deleted", lambda: eds.deleted_pod_uids == {pod["metadata"]["uid"]}, 10)
    eds.wait_for_rollout("agent:1", 2)


def test_controller_never_modifies_the_spec(env):
    env.create_nodes(2)
    generation = env.api.get(env.deploy_eds({}).path)["metadata"]["generation"]
    assert generation == 1, f"generation {generation}"


def test_failed_canary_stays_failed_after_a_restart(env):
    env.create_nodes(3)
    eds = env.deploy_eds({"autoPause": {"maxRestarts": 1}, "autoFail": {"maxRestarts": 3}})
    eds.start_canary(1, "crash:2")
    eds.wait_for_rollout("agent:1", 3)
    env.restart_controller()
    assert_remains_true(
        "no pod is deleted and the state is Canary Failed",
        lambda: not eds.deleted_pod_uids and eds.get_status()["state"] == "Canary Failed",
        3,
    )
    assert env.api.get(eds.path)["spec"]["template"]["spec"]["containers"][0]["image"] == "crash:2"
    eds.start_canary(1, "agent:3")


def test_idle_controller_sends_no_write(env):
    env.create_nodes(3)
    env.deploy_eds({})
    time.sleep(2)
    audit_offset = env.cluster.get_audit_offset()
    time.sleep(5)
    writes = [
        request
        for request in env.cluster.get_requests_since(audit_offset)
        if request["verb"] not in ("get", "list", "watch")
    ]
    assert not writes, f"expected no write requests, got {len(writes)}"
