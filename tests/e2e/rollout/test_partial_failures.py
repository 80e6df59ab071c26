"""Releases that pass or outlast their canary, and then fail late, on some nodes only, or without a restart."""

import time

from framework.api import ApiError
from framework.fake_kubelet import get_image, get_node_name, get_timestamp
from framework.fixtures import MANUAL_VALIDATION, make_node_conditions
from framework.polling import assert_remains_true, wait_until

CANARY = {"replicas": 1, "duration": "1s", "noRestartsDuration": "3s"}


def deploy_agent(env, node_count, max_unavailable=1, **strategy):
    """progressDeadline is twice noRestartsDuration, as in the defaults."""
    nodes = env.create_nodes(node_count)
    return nodes, env.deploy_eds(CANARY, {"maxUnavailable": max_unavailable}, progressDeadline="6s", **strategy)


def wait_for_next_node(eds, known_nodes, final_reason):
    """Returns a node outside `known_nodes` with a ready pod of agent:2, or None once the status has `final_reason`."""

    def has_final_reason():
        return any(condition.get("reason") == final_reason for condition in eds.get_status()["conditions"])

    wait_until(
        f"another node or {final_reason}", lambda: eds.get_ready_nodes("agent:2") - known_nodes or has_final_reason()
    )
    return None if has_final_reason() else min(eds.get_ready_nodes("agent:2") - known_nodes)


def test_outage_that_begins_at_completion_trips_the_circuit_breaker(env):
    nodes, eds = deploy_agent(env, 4, max_unavailable=3)
    canary_nodes = eds.start_canary(1)
    eds.wait_for_reason("Complete")
    for node in nodes - canary_nodes:
        env.mark_pod_unready(eds.get_pod_on_node(node))
    eds.wait_for_reason("Halted", "Stalled")
    wait_until("agent:1 on the broken nodes", lambda: eds.get_ready_nodes("agent:1") == nodes - canary_nodes)


def test_outage_that_begins_after_the_breaker_is_disarmed_causes_no_rollback(env):
    nodes, eds = deploy_agent(env, 3, max_unavailable=1)
    eds.start_canary(1)
    eds.wait_for_reason("Complete")
    time.sleep(3.5)
    eds.reset_counters()
    for node in nodes:
        env.mark_pod_unready(eds.get_pod_on_node(node))
    eds.wait_for_reason("Degraded", "Stalled")
    assert not eds.deleted_pod_uids


def test_cordon_of_a_node_with_a_broken_canary_is_not_a_graceful_removal(env):
    env.create_nodes(8)
    eds = env.deploy_eds(CANARY | {"duration": "1h"})
    eds.start_canary(1)
    lost_nodes = set()
    while node := wait_for_next_node(eds, lost_nodes, "CanaryNodesLost"):
        lost_nodes.add(node)
        env.mark_pod_unready(eds.get_pod_on_node(node))
        eds.wait_for_reason("PodNotReady", "Waiting")
        env.patch_node(node, {"spec": {"unschedulable": True}})
        env.delete_node(node)
        assert len(lost_nodes) <= 3, lost_nodes


def test_losses_of_nodes_under_pressure_trip_the_circuit_breaker(env):
    nodes, eds = deploy_agent(env, 8, minReadySeconds=2)
    healthy_nodes = set(sorted(nodes)[:1])
    conditions = make_node_conditions()
    next(condition for condition in conditions if condition["type"] == "MemoryPressure")["status"] = "True"
    for node in nodes - healthy_nodes:
        env.api.patch(f"/api/v1/nodes/{node}/status", {"status": {"conditions": conditions}})
    eds.start_canary(1)
    lost_nodes = set()
    while node := wait_for_next_node(eds, healthy_nodes | lost_nodes, "Halted"):
        lost_nodes.add(node)
        env.simulate_node_failure(node)
        env.delete_node(node)
        assert len(lost_nodes) <= 3, lost_nodes


def test_pod_that_flaps_without_restarting_is_unavailable(env):
    env.create_nodes(2)
    eds = env.deploy_eds()
    node = min(eds.get_ready_nodes("agent:1"))
    for expected_available_count in 2, 1:
        for is_ready in False, True:
            condition = {"type": "Ready", "status": str(is_ready), "lastTransitionTime": get_timestamp()}
            env.patch_pod_status(eds.get_pod_on_node(node), {"conditions": [condition]})
            wait_until("status.ready to follow", lambda is_ready=is_ready: eds.get_status()["ready"] == 1 + is_ready)
        assert eds.get_status()["available"] == expected_available_count


def test_creation_that_is_rejected_after_the_dry_run_halts_and_restores_the_nodes(env):
    nodes = env.create_nodes(3)
    eds = env.deploy_eds(MANUAL_VALIDATION, {"maxUnavailable": 1}, progressDeadline="4s")
    canary_nodes = eds.start_canary(1)
    name, base_path = env.namespace, "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    expression = "(request.dryRun && object.metadata.name != 'probe') || object.spec.containers[0].image != 'agent:2'"
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]}
    env.api.create(base_path + "ies", {"metadata": {"name": name}, "spec": policy})
    selector = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": env.namespace}}}
    binding = {"policyName": name, "validationActions": ["Deny"], "matchResources": selector}
    env.api.create(base_path + "ybindings", {"metadata": {"name": name}, "spec": binding})
    probe = {"metadata": {"name": "probe"}, "spec": {"containers": [{"name": "main", "image": "agent:2"}]}}

    def is_policy_enforced():
        try:
            env.api.create(f"/api/v1/namespaces/{env.namespace}/pods?dryRun=All", probe)
        except ApiError as error:
            return "ValidatingAdmissionPolicy" in str(error)
        return False

    wait_until("the policy to be enforced", is_policy_enforced)
    eds.validate_canary()
    eds.wait_for_reason("Halted", "Stalled")
    wait_until("agent:1 on the other nodes", lambda: eds.get_ready_nodes("agent:1") == nodes - canary_nodes)


def test_dead_node_does_not_block_the_return_to_a_completed_revision(env):
    nodes = env.create_nodes(4)
    eds = env.deploy_eds(None, {"maxUnavailable": 1}, minReadySeconds=1)
    eds.update_template("agent:2")
    first_nodes = wait_until("an updated node", lambda: eds.get_ready_nodes("agent:2"))
    dead_node = wait_for_next_node(eds, first_nodes, "Complete")
    env.simulate_node_failure(dead_node)
    eds.wait_for_reason("NodeNotReady", "Waiting")
    eds.update_template("agent:1")
    wait_until("agent:1 on the live nodes", lambda: eds.get_ready_nodes("agent:1") >= nodes - {dead_node})


def test_halt_restores_the_last_revision_that_completed(env):
    env.create_nodes(4)
    canary = MANUAL_VALIDATION | {"autoPause": {"maxRestarts": 1}, "autoFail": {"maxRestarts": 1}}
    eds = env.deploy_eds(canary, {"maxUnavailable": 1})
    env.kubelet.should_crash = lambda pod: get_image(pod) == "agent:3" and get_node_name(pod) not in canary_nodes
    canary_nodes = eds.start_canary(1)
    eds.set_annotation("rolling-update-paused", "true")
    eds.validate_canary()
    eds.wait_for_reason("Paused")
    eds.update_template("agent:3")
    eds.wait_for_reason("AwaitingApproval")
    canary_nodes = eds.get_ready_nodes("agent:3")
    eds.validate_canary()
    eds.set_annotation("rolling-update-paused", None)
    eds.wait_for_reason("Halted", "Stalled")
    wait_until("agent:1 on the node with the crashing pod", lambda: len(eds.get_ready_nodes("agent:1")) == 3)
    assert_remains_true("agent:2 does not return", lambda: not eds.get_ready_nodes("agent:2"), 1)
