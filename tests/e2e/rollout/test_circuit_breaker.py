"""What trips the circuit breaker after promotion, what a halt blocks, and what ends it."""

from framework.fake_kubelet import get_image, get_node_name, get_pod_path
from framework.fixtures import MANUAL_VALIDATION
from framework.polling import assert_remains_true, wait_until

STRICT_CANARY = MANUAL_VALIDATION | {"autoPause": {"maxRestarts": 1}, "autoFail": {"maxRestarts": 1}}


def is_halted(eds):
    return eds.get_true_condition("Stalled").get("reason") == "Halted"


def halt_rollout(env, node_count):
    """Promotes agent:2, which crashes on every node except its canary node. Returns the EDS and that node."""
    env.create_nodes(node_count)
    eds = env.deploy_eds(STRICT_CANARY, {"maxUnavailable": 1})
    (canary_node,) = eds.start_canary(1)
    env.kubelet.should_crash = lambda pod: get_image(pod) == "agent:2" and get_node_name(pod) != canary_node
    eds.wait_for_reason("AwaitingApproval")
    eds.validate_canary()
    eds.wait_for_reason("Halted", "Stalled")
    wait_until(
        "agent:1 on the node with the crashing pod", lambda: len(eds.get_ready_nodes("agent:1")) == node_count - 1
    )
    assert len(eds.nodes_by_image["agent:2"]) == 2
    return eds, canary_node


def wait_for_next_updated_node(eds, known_nodes):
    """Returns a node outside `known_nodes` with a ready pod of agent:2, or None if the rollout halts first."""
    wait_until("an updated node or a halt", lambda: eds.get_ready_nodes("agent:2") - known_nodes or is_halted(eds))
    return min(eds.get_ready_nodes("agent:2") - known_nodes, default=None)


def test_node_auto_repair_does_not_refund_the_budget(env):
    env.create_nodes(8)
    eds = env.deploy_eds(STRICT_CANARY, {"maxUnavailable": 1}, minReadySeconds=2)
    canary_nodes, lost_nodes = eds.start_canary(1), set()
    eds.validate_canary()
    while node := wait_for_next_updated_node(eds, canary_nodes | lost_nodes):
        lost_nodes.add(node)
        env.simulate_node_failure(node)
        eds.wait_for_reason("NodeNotReady", "Waiting")
        env.delete_node(node)
        assert len(lost_nodes) <= 3, lost_nodes
    assert "3 updated nodes were lost" in eds.get_condition_message("Stalled")
    env.restart_controller()
    assert_remains_true(
        "agent:2 reaches no other node",
        lambda: eds.nodes_by_image["agent:2"] == canary_nodes | lost_nodes and is_halted(eds),
        2,
    )


def test_graceful_node_removals_do_not_trip_the_circuit_breaker(env):
    env.create_nodes(6)
    eds = env.deploy_eds(STRICT_CANARY, {"maxUnavailable": 1}, minReadySeconds=2)
    known_nodes = eds.start_canary(1)
    eds.validate_canary()
    for _ in range(4):
        node = wait_for_next_updated_node(eds, known_nodes)
        assert node, eds.get_condition_message("Stalled")
        known_nodes.add(node)
        env.patch_node(node, {"spec": {"unschedulable": True}})
        env.delete_node(node)
    eds.wait_for_rollout("agent:2", 2)
    eds.wait_for_reason("Complete")


def test_halted_revision_does_not_spread_in_a_readiness_outage(env):
    eds, _ = halt_rollout(env, 5)
    affected_nodes = eds.nodes_by_image["agent:2"]
    eds.reset_counters()
    for node in eds.get_ready_nodes("agent:1"):
        env.mark_pod_unready(eds.get_pod_on_node(node))
    new_node = env.create_node()
    wait_until("agent:1 on the new node", lambda: new_node in eds.get_ready_nodes("agent:1"))
    assert_remains_true(
        "no pod is replaced",
        lambda: eds.nodes_by_image["agent:2"] == affected_nodes and not eds.deleted_pod_uids and is_halted(eds),
        2,
    )


def test_halt_survives_pod_deletion_a_restart_and_the_canary_of_a_fix(env):
    eds, canary_node = halt_rollout(env, 4)
    env.api.delete(get_pod_path(eds.get_pod_on_node(canary_node)))
    eds.wait_for_ready_pods("agent:1", 4)
    env.restart_controller()
    assert_remains_true("the halt persists", lambda: is_halted(eds) and not eds.get_nodes_running("agent:2"), 1.5)

    eds.start_canary(1, "agent:3")
    assert "is halted" in eds.wait_for_reason("AwaitingApproval")["message"]
    new_node = env.create_node()
    wait_until("agent:1 on the new node", lambda: new_node in eds.get_ready_nodes("agent:1"))
    assert not eds.get_nodes_running("agent:2")
    eds.validate_canary()
    eds.wait_for_rollout("agent:3", 5)
    eds.wait_for_reason("Complete")


def test_resume_ends_a_halt_and_rearms_the_circuit_breaker(env):
    eds, _ = halt_rollout(env, 4)
    eds.reset_counters()
    eds.resume()
    wait_until("a pod replacement", lambda: eds.deleted_pod_uids)
    eds.wait_for_reason("Halted", "Stalled")
    wait_until("agent:1 on the node with the crashing pod", lambda: len(eds.get_ready_nodes("agent:1")) == 3)
    assert eds.min_ready_count == 3

    env.kubelet.should_crash = lambda _: False
    eds.resume()
    eds.wait_for_rollout("agent:2", 4)
    eds.wait_for_reason("Complete")


def test_setting_that_crashes_pods_halts_until_it_is_corrected(env):
    def get_cpu_request(pod):
        return pod["spec"]["containers"][0]["resources"].get("requests", {}).get("cpu")

    env.create_nodes(4, {"size": "big"})
    eds = env.deploy_eds(STRICT_CANARY, {"maxUnavailable": 1})
    eds.wait_for_reason("Complete")
    env.kubelet.should_crash = lambda pod: get_cpu_request(pod) == "1m"
    env.create_setting("big-nodes", {"size": "big"}, "1m")
    assert "Setting big-nodes" in eds.wait_for_reason("Halted", "Stalled")["message"]
    assert_remains_true("the halt persists", lambda: is_halted(eds) and eds.min_ready_count == 3, 1)

    containers = [{"name": "main", "resources": {"requests": {"cpu": "2"}}}]
    setting_path = f"{env.get_collection_path('extendeddaemonsetsettings')}/big-nodes"
    env.api.patch(setting_path, {"spec": {"containers": containers}})
    wait_until("the corrected resources", lambda: list(map(get_cpu_request, eds.get_pods())) == ["2"] * 4)
    eds.wait_for_reason("Complete")
    assert eds.min_ready_count == 3
