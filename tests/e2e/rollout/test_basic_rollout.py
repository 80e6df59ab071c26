"""Pod placement, rolling updates, and canaries with upstream's fields."""

from framework.fixtures import MANUAL_VALIDATION, make_template
from framework.polling import assert_remains_true, wait_until

CANARY_NODE_SELECTOR = {"matchExpressions": [{"key": "canary", "operator": "In", "values": ["true"]}]}


def test_creates_one_pod_per_eligible_node(env):
    eligible_nodes = env.create_nodes(3, {"pool": "a"})
    eligible_nodes |= env.create_nodes(1, {"pool": "a"}, spec={"unschedulable": True})
    env.create_nodes(1, {"pool": "b"})
    env.create_nodes(1, {"pool": "a"}, spec={"taints": [{"key": "dedicated", "effect": "NoSchedule"}]})
    eds = env.deploy_eds(template=make_template("agent:1", nodeSelector={"pool": "a"}), pod_count=4)
    assert set(eds.get_ready_images()) == eligible_nodes, eds.get_ready_images()


def test_pods_follow_node_creation_and_deletion(env):
    env.create_nodes(3)
    eds = env.deploy_eds()
    env.create_node()
    eds.wait_for_rollout("agent:1", 4)
    env.api.delete("/api/v1/nodes/n00")
    eds.wait_for_rollout("agent:1", 3)


def test_rolling_update_respects_max_unavailable(env):
    env.create_nodes(8)
    eds = env.deploy_eds()
    eds.update_template("agent:2")
    eds.wait_for_ready_pods("agent:2", 8, 40)
    assert eds.min_ready_count >= 6
    assert len(eds.deleted_pod_uids) == 8


def test_canary_respects_node_selector(env):
    env.create_nodes(6, {"canary": "false"})
    labeled_nodes = env.create_nodes(2, {"canary": "true"})
    assert env.deploy_eds({"replicas": 2, "nodeSelector": CANARY_NODE_SELECTOR}).start_canary(2) == labeled_nodes


def test_canary_nodes_have_distinct_anti_affinity_values(env):
    for service, count in (("a", 8), ("b", 2), ("c", 1)):
        env.create_nodes(count, {"service": service})
    canary_nodes = env.deploy_eds({"replicas": 3, "nodeAntiAffinityKeys": ["service"]}).start_canary(3)
    assert env.count_nodes_by_label(canary_nodes, "service") == [1, 1, 1], canary_nodes


def test_percentage_replicas_round_up(env):
    env.create_nodes(3)
    env.deploy_eds({"replicas": "3%"}).start_canary(1)


def test_healthy_canary_is_promoted_after_its_duration(env):
    env.create_nodes(4)
    eds = env.deploy_eds({"duration": "8s", "noRestartsDuration": "1s"})
    canary_nodes = eds.start_canary(1)
    assert_remains_true(
        "only the canary nodes run agent:2", lambda: eds.get_nodes_running("agent:2") == canary_nodes, 2
    )
    eds.wait_for_rollout("agent:2", 4)


def test_manual_mode_waits_for_validation(env):
    env.create_nodes(3)
    eds = env.deploy_eds(MANUAL_VALIDATION)
    canary_nodes = eds.start_canary(1)
    assert_remains_true(
        "only the canary nodes run agent:2", lambda: eds.get_nodes_running("agent:2") == canary_nodes, 3
    )
    eds.set_annotation("canary-valid", eds.get_canary_revision())
    eds.wait_for_rollout("agent:2", 3)


def test_crashing_canary_pauses_then_rolls_back(env):
    env.create_nodes(4)
    eds = env.deploy_eds({"autoPause": {"maxRestarts": 1}, "autoFail": {"maxRestarts": 6}})
    eds.start_canary(1, "crash:2")
    eds.wait_for_state("Canary Paused")
    eds.wait_for_rollout("agent:1", 4)
    assert eds.get_condition_status("Canary-Failed") is not None, eds.get_status()


def test_image_pull_failure_pauses_the_canary(env):
    env.create_nodes(3)
    eds = env.deploy_eds({})
    eds.start_canary(1, "nopull:2")
    eds.wait_for_state("Canary Paused")
    assert eds.get_status()["reason"] == "ImagePullBackOff", eds.get_status()


def test_pause_stops_updates_and_freeze_also_stops_pod_creation(env):
    env.create_nodes(3)
    eds = env.deploy_eds()
    eds.set_annotation("rolling-update-paused", "true")
    eds.update_template("agent:2")
    new_node = env.create_node()
    wait_until("a pod on the new node", lambda: new_node in eds.get_ready_images())
    eds.set_annotation("rollout-frozen", "true")
    eds.wait_for_state("Rollout frozen")
    env.create_node()
    assert_remains_true(
        "no pod is created or deleted", lambda: len(eds.get_pods()) == 4 and not eds.deleted_pod_uids, 3
    )
    eds.set_annotation("rollout-frozen", None)
    eds.set_annotation("rolling-update-paused", None)
    eds.wait_for_rollout("agent:2", 5)


def test_controller_restart_keeps_canary_nodes_and_pods(env):
    env.create_nodes(6)
    eds = env.deploy_eds({"replicas": 2})
    canary_nodes = eds.start_canary(2)
    eds.reset_counters()
    env.restart_controller()
    assert_remains_true(
        "the canary nodes and the pods are unchanged",
        lambda: eds.get_canary_nodes() == canary_nodes and not eds.deleted_pod_uids,
        3,
    )
