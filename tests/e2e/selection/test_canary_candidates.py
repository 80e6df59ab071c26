"""Which nodes become and stay canary nodes when their health or the canary's pod terms change."""

import pytest

from framework.fixtures import make_node_conditions, make_pod_anti_affinity
from framework.polling import assert_remains_true


@pytest.mark.parametrize("condition_type", ["DiskPressure", "NetworkUnavailable"])
def test_new_template_replaces_a_canary_node_that_is_no_longer_a_candidate(env, condition_type):
    nodes = env.create_nodes(2)
    eds = env.deploy_eds({"replicas": 1})
    (unhealthy_node,) = eds.start_canary(1)
    conditions = [condition for condition in make_node_conditions() if condition["type"] != condition_type]
    conditions.append({"type": condition_type, "status": "True"})
    env.api.patch(f"/api/v1/nodes/{unhealthy_node}/status", {"status": {"conditions": conditions}})
    assert_remains_true("the running canary keeps its node", lambda: eds.get_canary_nodes() == {unhealthy_node}, 1)
    assert eds.start_canary(1, "agent:3") == nodes - {unhealthy_node}


def test_edited_pod_terms_apply_to_a_running_canary(env):
    nodes = env.create_nodes(2)
    eds = env.deploy_eds({"replicas": 1})
    (first_node,) = eds.start_canary(1)
    env.create_pod(first_node, {"app": "store"})
    eds.patch_canary(affinity=make_pod_anti_affinity("store"))
    assert eds.wait_for_canary("agent:2", 1, excluded_node=first_node) == nodes - {first_node}


def test_device_plugin_fix_gets_a_canary_when_no_gpu_is_allocatable(env):
    gpu_nodes = env.create_nodes(2, allocatable={"nvidia.com/gpu": "0"})
    env.create_node()
    eds = env.deploy_eds({"replicas": 1}, pod_count=2, spec={"nodeProfile": {"gpus": 1}})
    assert eds.start_canary(1) < gpu_nodes
