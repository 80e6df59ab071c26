"""Spec updates during a canary."""

import time

import pytest

from framework.fake_kubelet import get_image, make_pod_status
from framework.fixtures import MANUAL_VALIDATION, make_pod_anti_affinity, make_template
from framework.polling import assert_remains_true, wait_until

MANUAL_PAUSE = {"pause": {}}


def get_step_index(eds):
    return eds.get_status().get("canary", {}).get("step")


def test_removing_a_completed_step_skips_no_approval(env):
    env.create_nodes(4)
    steps = [{"replicas": 1}, {"replicas": 2} | MANUAL_PAUSE, {"replicas": 3}]
    eds = env.deploy_eds({"steps": steps})
    canary_nodes = eds.start_canary(2)
    eds.wait_for_reason("AwaitingApproval")
    eds.patch_canary(steps=steps[1:])
    wait_until("the current step to have index 0", lambda: get_step_index(eds) == 0)
    eds.wait_for_reason("AwaitingApproval")
    assert_remains_true("the canary nodes are unchanged", lambda: eds.get_nodes_running("agent:2") == canary_nodes, 1)


def test_steps_removed_and_added_again_all_run(env):
    env.create_nodes(4)
    eds = env.deploy_eds({"steps": [{"replicas": 1}, {"replicas": 2}, {"replicas": 3} | MANUAL_PAUSE]})
    eds.start_canary(3)
    eds.patch_canary(steps=[{"replicas": 1} | MANUAL_PAUSE])
    eds.wait_for_canary("agent:2", 1)
    eds.patch_canary(steps=[{"replicas": 1} | MANUAL_PAUSE, {"replicas": 2} | MANUAL_PAUSE, {"replicas": 3}])
    eds.wait_for_reason("AwaitingApproval")
    assert_remains_true(
        "the canary is at step 0", lambda: get_step_index(eds) == 0 and len(eds.get_nodes_running("agent:2")) == 1, 1
    )


def test_editing_a_later_step_keeps_the_current_step(env):
    env.create_nodes(4)
    steps = [{"replicas": 1, "pause": {"duration": "1s"}}, {"replicas": 2} | MANUAL_PAUSE]
    eds = env.deploy_eds({"steps": steps, "noRestartsDuration": "1s"})
    canary_nodes = eds.start_canary(2)
    eds.patch_canary(steps=[*steps, {"replicas": 3}])
    assert_remains_true(
        "the canary is at step 1",
        lambda: get_step_index(eds) == 1 and eds.get_nodes_running("agent:2") == canary_nodes,
        2,
    )


@pytest.mark.parametrize("is_labeled_later", [False, True])
def test_canary_moved_to_other_nodes_restarts_its_bake_time(env, is_labeled_later):
    env.create_nodes(1, {"pool": "a"})
    other_node = env.create_node({} if is_labeled_later else {"pool": "b"})
    canary = {"nodeSelector": {"matchLabels": {"pool": "a"}}, "duration": "1h", "noRestartsDuration": "1s"}
    eds = env.deploy_eds(canary)
    eds.start_canary(1)
    eds.wait_for_reason("Baking")
    time.sleep(4)
    moved_at = time.monotonic()
    eds.patch_canary(nodeSelector={"matchLabels": {"pool": "b"}}, duration="4s")
    if is_labeled_later:
        eds.wait_for_reason("Holding")
        env.patch_node(other_node, {"metadata": {"labels": {"pool": "b"}}})
    wait_until("agent:2 on the new canary node", lambda: other_node in eds.get_nodes_running("agent:2"))
    wait_until("the promotion", lambda: "canary" not in eds.get_status())
    assert time.monotonic() - moved_at >= 4


@pytest.mark.parametrize(
    ("labels", "reason"),
    [({"app": "agent"}, "InvalidSpec"), ({"pool": "typo"}, "Holding"), ({"pool": "a"}, "AwaitingApproval")],
    ids=["pod-selector", "matches-no-node", "matches-too-few-nodes"],
)
def test_selector_can_be_removed_before_promotion(env, labels, reason):
    env.create_nodes(1, {"pool": "a"})
    env.create_nodes(2)
    eds = env.deploy_eds(MANUAL_VALIDATION)
    env.api.patch(eds.path, {"spec": {"template": make_template("agent:2"), "selector": {"matchLabels": labels}}})
    eds.wait_for_reason(reason)
    env.api.patch(eds.path, {"spec": {"selector": None}})
    eds.wait_for_reason("AwaitingApproval")
    eds.set_annotation("canary-valid", eds.get_canary_revision())
    eds.wait_for_rollout("agent:2", 3)


def test_selector_and_canary_can_be_removed_together(env):
    env.create_nodes(1, {"pool": "a"})
    env.create_nodes(2)
    eds = env.deploy_eds(MANUAL_VALIDATION)
    env.api.patch(
        eds.path, {"spec": {"template": make_template("agent:2"), "selector": {"matchLabels": {"pool": "a"}}}}
    )
    eds.wait_for_reason("AwaitingApproval")
    env.api.patch(eds.path, {"spec": {"selector": None, "strategy": {"canary": None}}})
    eds.wait_for_rollout("agent:2", 3)


def test_later_step_shrinks_in_the_same_update_as_the_selector(env):
    env.create_nodes(4, {"pool": "a"})
    eds = env.deploy_eds({"steps": [{"replicas": 1}, {"replicas": 3} | MANUAL_PAUSE]})
    eds.start_canary(3)
    eds.wait_for_reason("AwaitingApproval")
    canary = {"steps": [{"replicas": 1}, {"replicas": 2} | MANUAL_PAUSE]}
    env.api.patch(eds.path, {"spec": {"selector": {"matchLabels": {"pool": "a"}}, "strategy": {"canary": canary}}})
    eds.wait_for_canary("agent:2", 2)


def test_earlier_node_replacements_do_not_pause_a_shrinking_canary(env):
    env.create_nodes(7, {"pool": "a"})
    eds = env.deploy_eds(MANUAL_VALIDATION | {"replicas": 4, "nodeSelector": {"matchLabels": {"pool": "a"}}})
    for node in sorted(eds.start_canary(4))[:3]:
        env.patch_node(node, {"metadata": {"labels": {"pool": None}}})
        eds.wait_for_canary("agent:2", 4, excluded_node=node)
    eds.patch_canary(replicas=2)
    eds.wait_for_canary("agent:2", 2)


def test_new_template_replaces_a_canary_node_where_its_pod_is_unschedulable(env):
    env.create_nodes(3)
    eds = env.deploy_eds(MANUAL_VALIDATION)
    (conflicting_node,) = eds.start_canary(1)
    env.create_pod(conflicting_node, {"app": "db"})
    eds.update_template("agent:3", affinity=make_pod_anti_affinity("db"))
    eds.wait_for_canary("agent:3", 1, excluded_node=conflicting_node)


def test_paused_canary_outdated_by_a_setting_can_still_fail(env):
    env.create_nodes(2, {"size": "big"})
    eds = env.deploy_eds(MANUAL_VALIDATION | {"autoFail": {"maxRestarts": 8}})
    eds.start_canary(1, "agent:crash")
    eds.wait_for_state("Canary Paused")
    env.create_setting("big", {"size": "big"}, "2")
    eds.wait_for_state("Canary Failed")


def test_setting_that_crashes_pods_sets_ready_to_false(env):
    env.create_nodes(2, {"size": "big"})
    env.create_nodes(1)
    eds = env.deploy_eds()
    eds.wait_for_reason("Complete")
    env.kubelet.should_crash = lambda pod: bool(pod["spec"]["containers"][0].get("resources"))
    env.create_setting("big", {"size": "big"}, "2")
    wait_until("status.available to be 1", lambda: eds.get_status()["available"] == 1)
    assert eds.get_condition("Ready")["status"] == "False"


def test_abort_while_frozen_reports_that_rollback_is_blocked(env):
    env.create_nodes(2)
    eds = env.deploy_eds(MANUAL_VALIDATION)
    eds.start_canary(1)
    eds.set_annotation("rollout-frozen", "true")
    eds.wait_for_reason("Frozen")
    assert env.run_plugin("abort", "agent").returncode == 0
    wait_until(
        "the Ready message to name the freeze",
        lambda: "rollout-frozen blocks the rollback" in eds.get_condition("Ready")["message"],
    )
    eds.set_annotation("rollout-frozen", None)
    eds.wait_for_ready_pods("agent:1", 2)


@pytest.mark.parametrize(("image", "propagation_policy"), [("agent:nopull", "Background"), ("agent:2", "Orphan")])
def test_deleting_the_active_revision_does_not_promote_the_canary(env, image, propagation_policy):
    env.create_nodes(3)
    eds = env.deploy_eds(MANUAL_VALIDATION)
    eds.start_canary(1, image)
    eds.wait_for_reason("Paused" if "nopull" in image else "AwaitingApproval")
    active_revision_path = eds.get_active_revision_path()
    env.api.send_request("DELETE", active_revision_path, {"propagationPolicy": propagation_policy})
    wait_until(
        "the Ready message about the missing revision",
        lambda: "Apply the previous template again" in eds.get_condition("Ready")["message"],
    )
    assert_remains_true(
        "exactly one canary pod exists", lambda: sum(get_image(pod) == image for pod in eds.get_pods()) == 1, 2
    )
    wait_until(
        "status.ready to match the pods",
        lambda: eds.get_status()["ready"] == (3 if propagation_policy == "Orphan" else 0),
    )
    assert "Apply the previous template again" in env.run_plugin("status", "agent").stdout
    if propagation_policy == "Orphan":
        eds.update_template("agent:3")
        eds.wait_for_reason("Holding")
        assert_remains_true("the orphaned pods are not replaced", lambda: len(eds.get_nodes_running("agent:1")) == 2, 1)
    eds.update_template("agent:1")
    eds.wait_for_rollout("agent:1", 3)


def test_setting_does_not_reduce_the_circuit_breaker_tolerance(env):
    env.create_nodes(6, {"size": "big"})
    no_restarts = {"maxRestarts": 0}
    eds = env.deploy_eds(
        MANUAL_VALIDATION | {"replicas": 4, "tolerance": 2, "autoPause": no_restarts, "autoFail": no_restarts}
    )
    pod = eds.get_pod_on_node(min(eds.start_canary(4)))
    eds.wait_for_reason("AwaitingApproval")
    eds.set_annotation("rolling-update-paused", "true")
    eds.set_annotation("canary-valid", eds.get_canary_revision())
    eds.wait_for_state("RollingUpdate Paused")
    container_status = make_pod_status(pod)["containerStatuses"][0] | {"restartCount": 1}
    env.patch_pod_status(pod, {"containerStatuses": [container_status]})
    env.create_setting("big", {"size": "big"}, "2")
    wait_until(
        "every pod to be outdated",
        lambda: "blocks the replacement of 6 old pods" in eds.get_condition("Ready")["message"],
    )
    eds.set_annotation("rolling-update-paused", None)
    eds.wait_for_rollout("agent:2", 6)
