"""kubectl-eds must reach the same conclusions as the controller about canary readiness and node selection."""

import json

import pytest

from framework.environment import ExtendedDaemonSet, TestEnvironment
from framework.fake_kubelet import get_timestamp
from framework.fault_proxy import HttpProxy
from framework.fixtures import make_node_conditions
from framework.polling import wait_until

GPU = "nvidia.com/gpu"
APPROVAL_COMMANDS = ("promote", "validate")


def wait_for_reconciling_reason(eds: ExtendedDaemonSet, reason: str) -> None:
    wait_until(f"the Reconciling reason {reason}", lambda: eds.get_condition("Reconciling").get("reason") == reason)


def start_gpu_canary(env: TestEnvironment) -> tuple[ExtendedDaemonSet, str]:
    """Returns an EDS whose one-node canary awaits approval, and the name of that node."""
    env.create_nodes(3, allocatable={GPU: "1"})
    eds = env.deploy_eds({"replicas": 1, "validationMode": "manual", "nodeProfile": {"gpus": 1}})
    (node,) = eds.start_canary(1)
    wait_for_reconciling_reason(eds, "AwaitingApproval")
    return eds, node


def set_gpu_count(env: TestEnvironment, node: str, count: int) -> None:
    env.api.patch(f"/api/v1/nodes/{node}/status", {"status": {"allocatable": {GPU: str(count)}}})


@pytest.mark.parametrize("fault", ["not-ready", "no-gpus"])
def test_approval_requires_force_if_a_canary_node_is_unhealthy(env: TestEnvironment, fault: str):
    eds, node = start_gpu_canary(env)
    if fault == "no-gpus":
        set_gpu_count(env, node, 0)
    else:
        conditions = make_node_conditions(ready=False, transition_time=get_timestamp())
        env.api.patch(f"/api/v1/nodes/{node}/status", {"status": {"conditions": conditions}})
    wait_for_reconciling_reason(eds, "Progressing")
    assert eds.get_ready_images()[node] == "agent:2"

    for command in APPROVAL_COMMANDS:
        result = env.run_plugin("canary", command, "agent")
        assert result.returncode == 1, result
        assert f"not Ready on 1 of 1 nodes ({node}: " in result.stderr
        assert "--force" in result.stderr
    assert env.run_plugin("canary", "validate", "agent", "--force").returncode == 0


def test_approval_uses_the_controller_status_if_nodes_are_forbidden(env: TestEnvironment):
    eds, node = start_gpu_canary(env)
    with HttpProxy(env.cluster) as proxy:
        proxy.reject_requests(lambda request: request.resource == "nodes", 403, "Forbidden")
        set_gpu_count(env, node, 0)
        wait_for_reconciling_reason(eds, "Progressing")
        for command in APPROVAL_COMMANDS:
            result = env.run_plugin("canary", command, "agent", proxy=proxy)
            assert result.returncode == 1, result
            assert "cannot read the canary nodes" in result.stderr
            assert "--force" in result.stderr

        set_gpu_count(env, node, 1)
        wait_for_reconciling_reason(eds, "AwaitingApproval")
        result = env.run_plugin("canary", "promote", "agent", proxy=proxy)
        assert result.returncode == 0, result


def test_plan_selects_no_replacement_after_canary_nodes_lost(env: TestEnvironment):
    remaining_nodes = env.create_nodes(6)
    eds = env.deploy_eds({"replicas": 2})
    nodes = eds.start_canary(2)
    surviving_node = min(nodes)

    def delete_unready_node(node: str) -> None:
        env.simulate_node_failure(node)
        env.api.delete(f"/api/v1/nodes/{node}")
        remaining_nodes.remove(node)

    delete_unready_node(max(nodes))
    (replacement,) = eds.wait_for_canary("agent:2", 2, excluded_node=max(nodes)) - {surviving_node}
    delete_unready_node(replacement)
    wait_until(
        "the CanaryNodesLost pause",
        lambda: eds.get_status().get("reason") == "CanaryNodesLost" and eds.get_canary_nodes() == {surviving_node},
    )

    # Offline, `plan` has no ERS and must use status.reason instead.
    export = json.dumps([env.api.get(eds.path), *(env.api.get(f"/api/v1/nodes/{node}") for node in remaining_nodes)])
    for args in (["agent"], ["-f", "-"]):
        result = env.run_plugin("plan", *args, "-o", "json", stdin=export)
        assert result.returncode == 0, result
        plan = json.loads(result.stdout)
        assert [node["name"] for node in plan["chosen"]] == [surviving_node]
        assert plan["unmet"] == ["only 1 of 2 canaries: the canary is paused with reason CanaryNodesLost"]
        assert any("canary unpause" in warning for warning in plan["warnings"]), plan["warnings"]

    env.api.delete(f"/api/v1/nodes/{surviving_node}")
    result = env.run_plugin("plan", "agent")
    assert result.returncode == 2, result
    assert "No canary nodes: the canary is paused with reason CanaryNodesLost" in result.stdout
