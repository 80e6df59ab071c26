"""How the controller reports its canary node selection, when it selects again, and when it blocks instead."""

import time

import pytest

from framework.fixtures import make_pod_anti_affinity
from framework.polling import assert_remains_true, wait_until


def test_condition_and_event_report_the_selection_and_unmet_constraints(env):
    env.create_nodes(2, {"arch": "amd64", "zone": "a"})
    env.create_node({"arch": "s390x", "zone": "b"}, spec={"unschedulable": True})
    eds = env.deploy_eds({"replicas": 2, "nodeAntiAffinityKeys": ["zone"], "nodeCoverageKeys": ["arch"]})
    eds.start_canary(2)
    summary = (
        "Selected 2 canary nodes: n00, n01; 2 canaries share 1 value of zone; "
        "not covered: arch=s390x (1 node, all cordoned)"
    )
    assert eds.get_condition_message("CanaryNodesChosen") == summary
    events = wait_until("the CanaryNodesChosen Event", lambda: env.list_events("CanaryNodesChosen"))
    assert [event["message"] for event in events] == [summary]


def test_replacement_emits_an_event_even_if_the_summary_is_unchanged(env):
    env.create_nodes(8)
    eds = env.deploy_eds({"replicas": 8})
    eds.start_canary(8)
    summary = eds.get_condition_message("CanaryNodesChosen")
    unlisted_node = next(node for node in sorted(env.node_labels) if node not in summary)
    env.create_node()
    env.api.delete(f"/api/v1/nodes/{unlisted_node}")
    wait_until("the replacement canary node", lambda: "n08" in eds.get_canary_nodes())
    wait_until(
        "the Event's count to be 2",
        lambda: (
            [(event["message"], event["count"]) for event in env.list_events("CanaryNodesChosen")] == [(summary, 2)]
        ),
    )


def test_canary_is_blocked_until_a_candidate_node_exists(env):
    env.create_nodes(2)
    eds = env.deploy_eds({"nodeSelector": {"matchLabels": {"canary": "true"}}})
    eds.update_template("agent:2")
    wait_until(
        "the CanaryNodesChosen message",
        lambda: "2 excluded by nodeSelector" in eds.get_condition_message("CanaryNodesChosen"),
    )
    assert not eds.get_nodes_running("agent:2")
    env.patch_node("n01", {"metadata": {"labels": {"canary": "true"}}})
    assert eds.wait_for_canary("agent:2", 1) == {"n01"}


@pytest.mark.without_controller
def test_forbidden_affinity_pod_list_blocks_the_canary(env):
    proxy = env.start_controller_behind_proxy()
    affinity_lists = []

    def reject_affinity_lists(request):
        if request.query.get("labelSelector") != "app=db":
            return request.forward()
        affinity_lists.append(request)
        return request.reject(403, "Forbidden")

    proxy.handler = reject_affinity_lists
    for node in env.create_nodes(3):
        env.create_pod(node, {"app": "db"})
    nodes_without_db = env.create_nodes(1)
    eds = env.deploy_eds({"affinity": make_pod_anti_affinity("db")})
    assert not affinity_lists, "pods were listed for affinity although no selection was needed"
    eds.update_template("agent:2")
    wait_until(
        "the ReconcileError message and a retry",
        lambda: "Cannot list the pods" in eds.get_condition_message("ReconcileError") and len(affinity_lists) > 1,
    )
    assert not eds.get_canary_nodes() and not eds.deleted_pod_uids
    proxy.reset_handler()
    assert wait_until("the canary nodes to be selected", eds.get_canary_nodes, 45) == nodes_without_db


@pytest.mark.without_controller
def test_spec_update_cancels_an_outdated_affinity_pod_list(env):
    proxy = env.start_controller_behind_proxy()
    page_requests = []

    def paginate_forever(request):
        if request.query.get("labelSelector") != "app=db":
            return request.forward()
        page_requests.append(request)
        time.sleep(0.1)
        return request.respond(200, {"Content-Type": "application/json"}, b'{"metadata":{"continue":"on"},"items":[]}')

    proxy.handler = paginate_forever
    env.create_nodes(2)
    eds = env.deploy_eds({"affinity": make_pod_anti_affinity("db")})
    eds.update_template("agent:2")
    wait_until("a second page", lambda: len(page_requests) > 1)
    eds.patch_canary(affinity=make_pod_anti_affinity("cache"))
    wait_until("the canary nodes to be selected", eds.get_canary_nodes)
    page_count = len(page_requests)
    assert_remains_true("no further page is requested", lambda: len(page_requests) <= page_count + 1, 1)


def test_repeated_canary_node_loss_pauses_the_canary(env):
    env.create_nodes(4)
    eds = env.deploy_eds({"replicas": 1})

    def fail_and_delete_node(node):
        env.simulate_node_failure(node)
        assert_remains_true("the unready node stays selected", lambda: eds.get_canary_nodes() == {node}, 1)
        env.api.delete(f"/api/v1/nodes/{node}")

    (first_node,) = eds.start_canary(1)
    fail_and_delete_node(first_node)
    (second_node,) = eds.wait_for_canary("agent:2", 1, excluded_node=first_node)
    fail_and_delete_node(second_node)
    wait_until("the canary to be paused", lambda: eds.get_status().get("reason") == "CanaryNodesLost")
    assert_remains_true(
        "no third node runs agent:2", lambda: eds.get_nodes_running("agent:2") <= {first_node, second_node}, 1
    )


@pytest.mark.parametrize(
    "spec_patch",
    [
        {"strategy": {"canary": {"nodeProfile": {"gpus": 1}}}},
        {"nodeProfile": {"gpus": 1}},
        {"nodeProfile": {"cpu": 64}},
    ],
    ids=["canary-gpus", "spec-gpus", "spec-cpu"],
)
def test_canary_node_is_replaced_when_it_fails_a_new_node_profile(env, spec_patch):
    small_node = env.create_node()
    eds = env.deploy_eds({"replicas": 1})
    eds.start_canary(1)
    large_node = env.create_node(allocatable={"nvidia.com/gpu": "1", "cpu": "64"})
    wait_until("the pod on the node", lambda: large_node in eds.get_ready_images())
    env.api.patch(eds.path, {"spec": spec_patch})
    assert eds.wait_for_canary("agent:2", 1, excluded_node=small_node) == {large_node}


def test_canary_node_that_lost_its_gpus_stays_selected_after_an_update(env):
    env.create_nodes(3, allocatable={"nvidia.com/gpu": "1"})
    eds = env.deploy_eds({"replicas": 1, "nodeProfile": {"gpus": 1}})
    (unhealthy_node,) = eds.start_canary(1)
    env.api.patch(f"/api/v1/nodes/{unhealthy_node}/status", {"status": {"allocatable": {"nvidia.com/gpu": "0"}}})
    assert_remains_true("the node without GPUs stays selected", lambda: eds.get_canary_nodes() == {unhealthy_node}, 1)
    eds.patch_canary(replicas=2)
    assert unhealthy_node in eds.wait_for_canary("agent:2", 2)


def test_required_anti_affinity_is_restored_after_a_relabel(env):
    for zone in "abc":
        env.create_node({"zone": zone})
    eds = env.deploy_eds({"replicas": 2, "nodeAntiAffinityKeys": ["zone"], "nodeAntiAffinityPolicy": "Required"})
    first_node, second_node = eds.start_canary(2)
    (unselected_node,) = set(env.node_labels) - {first_node, second_node}
    env.patch_node(first_node, {"metadata": {"labels": {"zone": env.node_labels[second_node]["zone"]}}})
    wait_until("the node in the unused zone to be selected", lambda: unselected_node in eds.get_canary_nodes())
    assert len(eds.wait_for_canary("agent:2", 2) & {first_node, second_node}) == 1
