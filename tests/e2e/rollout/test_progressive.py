"""Canary steps, topologyKey, minReadySeconds, the progress deadline, the circuit breaker, and rollback."""

import itertools
import time

import pytest

from framework.api import ApiError
from framework.fake_kubelet import get_image, get_node_name, get_timestamp
from framework.fixtures import MANUAL_VALIDATION
from framework.polling import assert_remains_true, wait_until


def get_stalled_text(eds):
    """Returns "reason: message" of the Stalled condition if it is True, or else an empty string."""
    condition = eds.get_true_condition("Stalled")
    return f"{condition['reason']}: {condition['message']}" if condition else ""


def wait_for_approval_request(env):
    result = env.run_plugin("status", "agent", "--timeout=40s")
    assert result.returncode == 3, result.stdout + result.stderr


def wait_for_image_on_all_nodes(eds, image):
    wait_until(f"{image} on every node", lambda: eds.get_ready_images() == dict.fromkeys(eds.env.node_labels, image))


def test_steps_use_their_own_selectors_and_survive_restarts(env):
    for i, zone in enumerate("abc" * 4):
        env.create_node({"zone": zone, "ring": str(i // 3)})
    steps = [
        {"replicas": 1, "pause": {"duration": "4s"}},
        {"replicas": 3},
        {"replicas": "50%", "pause": {}, "nodeSelector": {"matchLabels": {"ring": "2"}}},
        {"replicas": 9, "pause": {}, "nodeSelector": {}},
    ]
    ring_selector = {"matchLabels": {"ring": "0"}}
    eds = env.deploy_eds(
        {"steps": steps, "nodeSelector": ring_selector, "nodeAntiAffinityKeys": ["zone"], "noRestartsDuration": "1s"}
    )
    pod_creations = []
    env.kubelet.observers.append(
        lambda event_type, pod: event_type == "ADDED" and pod_creations.append((get_node_name(pod), time.monotonic()))
    )
    eds.update_template("agent:2")
    wait_until("the first ready canary pod", lambda: "agent:2" in eds.get_ready_images().values())
    env.restart_controller()
    wait_for_approval_request(env)
    assert pod_creations[1][1] - pod_creations[0][1] > 3, "the controller restart shortened the pause of step 0"
    assert [env.node_labels[node]["ring"] for node, _ in pod_creations] == list("000222")
    step_2_nodes = eds.wait_for_canary("agent:2", 6)

    env.restart_controller()
    assert_remains_true(
        "the canary is paused at step 2",
        lambda: eds.get_nodes_running("agent:2") == step_2_nodes and eds.get_status()["canary"]["step"] == 2,
        2,
    )
    env.controller.stop()
    env.check_plugin_output("canary", "promote", "agent")
    env.start_controller()
    wait_for_approval_request(env)
    step_3_nodes = eds.wait_for_canary("agent:2", 9)
    assert step_2_nodes < step_3_nodes and env.count_nodes_by_label(step_3_nodes, "zone") == [3, 3, 3]
    env.check_plugin_output("canary", "promote", "agent")
    wait_for_image_on_all_nodes(eds, "agent:2")
    assert len(pod_creations) == 12
    assert eds.min_ready_count >= 10


def test_unpause_resets_the_limit_on_lost_canary_nodes(env):
    env.create_nodes(8)
    eds = env.deploy_eds(MANUAL_VALIDATION)
    eds.update_template("agent:2")
    lost_node = None
    for _ in range(2):
        for _ in range(3):
            (lost_node,) = eds.wait_for_canary("agent:2", 1, excluded_node=lost_node)
            wait_for_approval_request(env)
            env.api.delete(f"/api/v1/nodes/{lost_node}")
        wait_until("the canary to be paused", lambda: eds.get_status().get("reason") == "CanaryNodesLost")
        assert_remains_true("no replacement node is selected", lambda: not eds.get_canary_nodes(), 1)
        env.check_plugin_output("canary", "unpause", "agent")
    eds.wait_for_canary("agent:2", 1, excluded_node=lost_node)


def test_malformed_step_replaces_no_pod(env):
    env.create_nodes(3)
    eds = env.deploy_eds(MANUAL_VALIDATION)
    metric = {"name": "errors", "provider": "prod", "query": "up"}
    for canary, field_pattern in (
        ({"steps": [{"replicas": "many"}]}, r"steps\[0\].replicas"),
        ({"steps": [{"replicas": 1, "pause": {"duration": "soon"}}]}, r"steps\[0\].pause.duration"),
        ({"steps": [{"replicas": 2}, {"replicas": 1}]}, "canary.steps"),
        (
            {"analysis": {"metrics": [metric | {"thresholdRange": {"min": 2, "max": 1}}]}},
            r"metrics\[0\].thresholdRange",
        ),
        ({"analysis": {"webhooks": [{"name": "a", "provider": "http://qa", "path": "/"}]}}, r"webhooks\[0\].provider"),
    ):
        with pytest.raises(ApiError, match=field_pattern):
            eds.patch_canary(**canary)

    eds.patch_canary(steps=[{"replicas": 1, "nodeSelector": {"matchLabels": {"not a key": "x"}}}])  # passes the schema
    eds.update_template("agent:2")
    assert "InvalidSpec: spec.strategy.canary.steps[0].nodeSelector" in wait_until(
        "Stalled=True", lambda: get_stalled_text(eds)
    )
    status = env.run_plugin("status", "agent", "--timeout=40s")  # Stalled may be from the earlier update
    assert status.returncode == 1, status.stdout
    assert "steps[0].nodeSelector" in status.stdout, status.stdout
    env.create_node()
    wait_for_image_on_all_nodes(eds, "agent:1")
    assert_remains_true("no pod is deleted", lambda: not eds.deleted_pod_uids, 2)
    eds.patch_canary(steps=None)
    eds.wait_for_canary("agent:2", 1)


def test_topology_key_updates_one_zone_at_a_time(env):
    for zone in ["c", None, "b", "a"] * 2:
        env.create_node({"zone": zone} if zone else {})
    eds = env.deploy_eds(rolling_update={"topologyKey": "zone", "maxUnavailable": 3})
    zone_order = []
    env.kubelet.observers.append(
        lambda event_type, pod: (
            event_type == "ADDED" and zone_order.append(env.node_labels[get_node_name(pod)].get("zone"))
        )
    )
    eds.update_template("agent:2")
    wait_for_image_on_all_nodes(eds, "agent:2")
    assert [zone for zone, _ in itertools.groupby(zone_order)] == ["a", "b", "c", None]
    assert eds.min_ready_count >= 6, "two zones had unavailable pods at the same time"


def test_new_pod_is_available_only_after_min_ready_seconds(env):
    env.create_nodes(2)
    eds = env.deploy_eds(rolling_update={"maxUnavailable": 1}, minReadySeconds=4)
    pod_creations = []
    env.kubelet.observers.append(lambda event_type, _: event_type == "ADDED" and pod_creations.append(time.monotonic()))
    eds.update_template("agent:2")
    eds.wait_for_rollout("agent:2", 2)
    # The Ready condition's lastTransitionTime has a resolution of one second.
    assert pod_creations[1] - pod_creations[0] > 2.5 and time.monotonic() - pod_creations[1] > 2.5, pod_creations


def test_rollout_without_progress_is_stalled_until_it_progresses(env):
    env.create_nodes(4)
    eds = env.deploy_eds(progressDeadline="3s")
    eds.update_template("unready:2")
    wait_until("the rollout to reach maxUnavailable", lambda: len(eds.get_nodes_running("unready:2")) == 2)
    wait_until(
        "the Stalled message to name the nodes",
        lambda: all(node in get_stalled_text(eds) for node in eds.get_nodes_running("unready:2")),
    )
    assert get_stalled_text(eds).startswith("ProgressDeadlineExceeded: No progress for progressDeadline=3s")
    assert (eds.min_ready_count, len(eds.deleted_pod_uids)) == (2, 2)
    eds.update_template("agent:3")
    eds.wait_for_rollout("agent:3", 4)
    wait_until("Ready=True", lambda: eds.get_condition_status("Ready") == "True" and not get_stalled_text(eds))


def test_restart_after_promotion_halts_a_paused_rollout_until_resume(env):
    env.create_nodes(6)
    eds = env.deploy_eds(MANUAL_VALIDATION | {"autoPause": {"maxRestarts": 0}, "autoFail": {"maxRestarts": 0}})
    (canary_node,) = eds.start_canary(1)
    wait_for_approval_request(env)
    eds.set_annotation("rolling-update-paused", "true")
    env.check_plugin_output("canary", "validate", "agent")
    eds.wait_for_state("RollingUpdate Paused")
    # One restarted pod is within maxUnavailable, so only the circuit breaker can block.
    pod = wait_until("the pod on the node", lambda: eds.get_pod_on_node(canary_node))
    env.patch_pod_status(pod, make_restarted_status(pod))
    assert wait_until("Stalled=True", lambda: get_stalled_text(eds)).startswith("Halted: ")
    assert canary_node in get_stalled_text(eds)
    eds.set_annotation("rolling-update-paused", None)
    env.restart_controller()
    assert_remains_true("no other pod is replaced", lambda: eds.nodes_by_image["agent:2"] == {canary_node}, 2)
    assert env.run_plugin("status", "agent").returncode == 1

    eds.resume()
    eds.wait_for_rollout("agent:2", 6)
    assert not get_stalled_text(eds)


def make_restarted_status(pod):
    terminated_state = {
        "exitCode": 137,
        "reason": "OOMKilled",
        "finishedAt": get_timestamp(),
        "startedAt": get_timestamp(),
    }
    (container,) = pod["status"]["containerStatuses"]
    return {"containerStatuses": [container | {"restartCount": 1, "lastState": {"terminated": terminated_state}}]}


def test_abort_in_a_later_step_then_retry_then_abort_after_promotion(env):
    env.create_nodes(6)
    eds = env.deploy_eds({"steps": [{"replicas": 1}, {"replicas": 3, "pause": {}}]})
    eds.update_template("agent:2")
    wait_for_approval_request(env)
    env.check_plugin_output("abort", "agent")
    wait_for_image_on_all_nodes(eds, "agent:1")
    assert "Manually failed" in wait_until("Stalled=True", lambda: get_stalled_text(eds))
    assert eds.min_ready_count >= 4 and get_image(env.api.get(eds.path)["spec"]["template"]) == "agent:2"

    env.check_plugin_output("canary", "retry", "agent")
    wait_for_approval_request(env)
    healthy_nodes = eds.wait_for_canary("agent:2", 3)
    env.kubelet.should_crash = lambda pod: get_image(pod) == "agent:2" and get_node_name(pod) not in healthy_nodes
    env.check_plugin_output("canary", "promote", "agent")
    wait_until("the rollout to reach maxUnavailable", lambda: len(eds.get_nodes_running("agent:2")) == 5)
    env.check_plugin_output("abort", "agent")
    wait_for_image_on_all_nodes(eds, "agent:1")
    assert eds.min_ready_count >= 4 and env.run_plugin("status", "agent").returncode == 1, eds.min_ready_count


def test_history_is_pruned_to_revision_history_limit(env):
    env.create_node()
    eds = env.deploy_eds(revisionHistoryLimit=1)
    for image in ("agent:2", "agent:3"):
        eds.update_template(image)
        eds.wait_for_rollout(image, 1)
    wait_until(
        "agent:1 to be pruned from the history",
        lambda: "agent:1" not in env.run_plugin("history", "agent").stdout,
        interval=0.5,
    )
    env.check_plugin_output("undo", "agent")
    eds.wait_for_rollout("agent:2", 1)
