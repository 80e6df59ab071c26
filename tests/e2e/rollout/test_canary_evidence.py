"""What counts for and against a canary: lost nodes, readiness and restarts."""

import json
import time

import pytest

from framework.api import KEY_PREFIX
from framework.fake_kubelet import get_image, get_pod_path, make_terminated_state
from framework.fixtures import MANUAL_VALIDATION
from framework.polling import assert_remains_true, wait_until


def get_canary_progress(eds):
    path = f"{eds.env.get_collection_path('extendeddaemonsetreplicasets')}/{eds.get_canary_revision()}"
    return eds.api.get(path)["metadata"]["annotations"].get(KEY_PREFIX + "canary-progress", "{}")


def set_restart_count(eds, node, restart_count):
    """Reports restarts of the pod on `node`, which stays Ready. Returns the pod."""
    wait_until(f"a ready canary pod on {node}", lambda: node in eds.get_ready_nodes("agent:2"))
    pod = eds.get_pod_on_node(node)
    restarts = {"restartCount": restart_count, "lastState": make_terminated_state(1)}
    eds.env.patch_pod_status(pod, {"containerStatuses": [pod["status"]["containerStatuses"][0] | restarts]})
    return pod


def test_replacement_of_a_failed_canary_node_bakes_for_the_whole_duration(env):
    env.create_nodes(3)
    eds = env.deploy_eds({"duration": "1h", "noRestartsDuration": "1s"})
    (failed_node,) = eds.start_canary(1)
    eds.wait_for_reason("Baking")
    time.sleep(3)
    env.simulate_node_failure(failed_node)
    eds.wait_for_reason("NodeNotReady", "Waiting")
    eds.patch_canary(duration="3s")
    deleted_at = time.monotonic()
    env.delete_node(failed_node)
    wait_until("the promotion", lambda: "canary" not in eds.get_status())
    assert time.monotonic() - deleted_at >= 3
    eds.wait_for_rollout("agent:2", 2)


def test_graceful_removal_of_a_canary_node_keeps_the_elapsed_bake_time(env):
    def get_bake_start():
        return json.loads(get_canary_progress(eds)).get("bakeStarted")

    env.create_nodes(2)
    eds = env.deploy_eds({"duration": "1h"})
    (node,) = eds.start_canary(1)
    bake_start = wait_until("the start of the bake time", get_bake_start)
    env.patch_node(node, {"spec": {"unschedulable": True}})
    env.simulate_node_failure(node)
    env.delete_node(node)
    eds.wait_for_canary("agent:2", 1, excluded_node=node)
    eds.wait_for_reason("Baking")
    assert get_bake_start() == bake_start


def test_graceful_removals_of_canary_nodes_count_towards_no_limit(env):
    env.create_nodes(6)
    eds = env.deploy_eds(MANUAL_VALIDATION)
    (node,) = eds.start_canary(1)
    autoscaler_taint = {"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}
    for spec in [{"unschedulable": True}, {"taints": [autoscaler_taint]}] * 2:
        wait_until("a ready canary pod", lambda node=node: node in eds.get_ready_nodes("agent:2"))
        env.patch_node(node, {"spec": spec})
        env.simulate_node_failure(node)
        env.delete_node(node)
        (node,) = eds.wait_for_canary("agent:2", 1, excluded_node=node)
    eds.wait_for_reason("AwaitingApproval")
    assert not env.list_events("CanaryPaused")


@pytest.mark.parametrize("image", ["unready:2", "nopull:2"])
def test_canary_that_never_becomes_ready_is_rolled_back(env, image):
    env.create_nodes(3)
    eds = env.deploy_eds({})
    env.api.patch(eds.path, {"spec": {"strategy": {"progressDeadline": "3s"}}})
    eds.update_template(image)
    assert "ProgressDeadlineExceeded" in eds.wait_for_reason("CanaryFailed")["message"]
    eds.wait_for_ready_pods("agent:1", 3)
    assert len(eds.nodes_by_image[image]) == 1


def test_fix_avoids_the_node_that_failed_under_the_previous_canary(env):
    env.create_nodes(3)
    eds = env.deploy_eds({})
    (failed_node,) = eds.start_canary(1)
    env.simulate_node_failure(failed_node)
    eds.wait_for_reason("NodeNotReady", "Waiting")
    eds.update_template("agent:3")
    eds.wait_for_canary("agent:3", 1, excluded_node=failed_node)


def test_restart_count_survives_pod_deletion_and_a_controller_restart(env):
    env.create_nodes(2)
    eds = env.deploy_eds({"autoPause": {"enabled": False}, "autoFail": {"maxRestarts": 3}})
    (node,) = eds.start_canary(1)
    pod = set_restart_count(eds, node, 2)
    wait_until("the restarts to be persisted", lambda: node in get_canary_progress(eds))
    env.api.delete(get_pod_path(pod))
    wait_until("the pod's removal", lambda: pod["metadata"]["uid"] not in eds.get_pod_uids())
    env.restart_controller()
    set_restart_count(eds, node, 1)
    assert_remains_true("3 restarts do not fail the canary", lambda: eds.get_status()["state"] == "Canary", 1)
    set_restart_count(eds, node, 2)
    eds.wait_for_reason("CanaryFailed")


def test_resume_lifts_an_automatic_pause_and_keeps_auto_pause_enabled(env):
    env.create_nodes(2)
    eds = env.deploy_eds({"autoPause": {"maxRestarts": 1}, "autoFail": {"maxRestarts": 3}})
    (node,) = eds.start_canary(1)
    set_restart_count(eds, node, 2)
    eds.wait_for_state("Canary Paused")
    eds.resume()
    eds.wait_for_state("Canary")
    set_restart_count(eds, node, 3)
    assert_remains_true("one new restart does not pause", lambda: eds.get_status()["state"] == "Canary", 1)
    set_restart_count(eds, node, 4)
    eds.wait_for_state("Canary Paused")


def test_resume_does_not_lift_a_pause_by_a_user(env):
    env.create_nodes(2)
    eds = env.deploy_eds({})
    eds.start_canary(1)
    eds.set_annotation("canary-paused", "true")
    eds.wait_for_state("Canary Paused")
    eds.resume()
    assert_remains_true("the canary stays paused", lambda: eds.get_status()["state"] == "Canary Paused", 0.5)


def test_loss_of_thousands_of_canary_nodes_pauses_the_canary(env):
    """Starts from the status that a large scale-down leaves while the controller is stopped."""
    env.create_nodes(4)
    eds = env.deploy_eds({"replicas": "50%", "duration": "1h"})
    canary_nodes = eds.start_canary(2)
    eds.wait_for_reason("Baking")
    env.controller.stop()
    lost_nodes = {f"node-{index:05d}".ljust(60, "x") for index in range(2500)}
    env.api.patch(eds.path + "/status", {"status": {"canary": {"nodes": sorted(canary_nodes | lost_nodes)}}})
    env.start_controller()
    new_node = env.create_node()
    wait_until("a ready pod on the new node", lambda: new_node in eds.get_ready_images())
    wait_until("the pause", lambda: eds.get_status().get("reason") == "CanaryNodesLost")


def test_pods_whose_annotations_are_stripped_are_replaced_with_backoff(env):
    env.create_nodes(2)
    eds = env.deploy_eds({})
    created_pods = []
    update_pod_status = env.kubelet.update_pod_status

    def strip_annotations(pod):
        created_pods.append(get_image(pod))
        env.api.patch(get_pod_path(pod), {"metadata": {"annotations": None}})
        update_pod_status(pod)

    env.kubelet.update_pod_status = strip_annotations
    eds.update_template("agent:2")
    eds.wait_for_reason("PodModified", "Waiting")
    assert_remains_true("at most 3 pods are created", lambda: len(created_pods) <= 3, 3)
    assert len(eds.nodes_by_image["agent:2"]) == 1
