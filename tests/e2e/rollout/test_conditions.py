"""The Ready, Stalled and Waiting conditions describe the pods and the nodes as they are."""

from framework.fixtures import MANUAL_VALIDATION, make_template
from framework.polling import assert_remains_true, wait_until

RUNTIME_CLASSES_PATH = "/apis/node.k8s.io/v1/runtimeclasses"


def test_outage_after_completion_is_degraded_until_the_pods_recover(env):
    env.create_nodes(3)
    eds = env.deploy_eds(None, {"maxUnavailable": 1})
    eds.wait_for_reason("Complete")
    pods = eds.get_pods()
    for pod in pods:
        env.mark_pod_unready(pod)
    assert eds.wait_for_reason("NoAvailablePods")["status"] == "False"

    env.api.patch(eds.path, {"spec": {"strategy": {"progressDeadline": "2s"}}})
    stalled = eds.wait_for_reason("Degraded", "Stalled")
    assert stalled["status"] == "True" and "3 of 3 Ready nodes" in stalled["message"]
    env.kubelet.update_pod_status(pods[0])
    wait_until("2 nodes in the message", lambda: "2 of 3 Ready nodes" in eds.get_condition_message("Stalled"))
    assert eds.get_condition_status("Ready") == "False"

    env.kubelet.update_pod_status(pods[1])
    ready = eds.wait_for_reason("Complete")
    assert ready["status"] == "True" and pods[2]["spec"]["nodeName"] in ready["message"]
    assert not eds.get_true_condition("Stalled") and not eds.deleted_pod_uids


def test_canary_starts_when_the_first_eligible_nodes_appear(env):
    env.create_node()
    eds = env.create_eds(MANUAL_VALIDATION, template=make_template("agent:1", nodeSelector={"pool": "gpu"}))
    assert eds.wait_for_reason("NoEligibleNodes")["status"] == "True"
    eds.update_template("agent:2")
    assert eds.wait_for_reason("NoEligibleNodes")["status"] == "True"
    env.create_nodes(3, {"pool": "gpu"})
    eds.wait_for_reason("AwaitingApproval")
    eds.wait_for_canary("agent:2", 1)
    wait_until("agent:1 on the other nodes", lambda: len(eds.get_ready_nodes("agent:1")) == 2)
    eds.validate_canary()
    eds.wait_for_rollout("agent:2", 3)


def test_pod_selector_in_spec_selector_is_invalid_until_a_node_matches_it(env):
    env.create_nodes(2)
    eds = env.create_eds(spec={"selector": {"matchLabels": {"app": "agent"}}})
    stalled = eds.wait_for_reason("InvalidSpec", "Stalled")
    assert stalled["status"] == "True" and stalled["message"].startswith("spec.selector: ")
    assert eds.get_condition_status("Ready") == "False"
    env.patch_node("n00", {"metadata": {"labels": {"app": "agent"}}})
    eds.wait_for_rollout("agent:1", 1)
    eds.wait_for_reason("Complete")


def test_pod_selector_added_to_a_running_eds_deletes_no_pod(env):
    env.create_nodes(2)
    eds = env.deploy_eds()
    env.api.patch(eds.path, {"spec": {"selector": {"matchLabels": {"app": "agent"}}}})
    eds.wait_for_reason("InvalidSpec", "Stalled")
    env.restart_controller()
    assert_remains_true("no pod is deleted", lambda: not eds.deleted_pod_uids, 2)


def test_waiting_condition_has_the_message_of_the_scheduler(env):
    env.start_scheduler()
    env.create_nodes(2)
    eds = env.deploy_eds(MANUAL_VALIDATION)
    template = make_template("agent:2")
    template["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "10"}}
    for node in env.node_labels:
        pod = make_template("other:1", nodeName=node) | {"metadata": {"name": f"other-{node}"}}
        pod["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "10"}}
        env.api.create(env.get_collection_path("pods"), pod)
    env.api.patch(eds.path, {"spec": {"template": template}})
    waiting = eds.wait_for_reason("PodUnschedulable", "Waiting")
    (canary_node,) = eds.get_canary_nodes()
    assert (
        waiting["status"] == "True" and "Insufficient cpu" in waiting["message"] and canary_node in waiting["message"]
    )
    env.api.delete(f"{env.get_collection_path('pods')}/other-{canary_node}")
    eds.wait_for_reason("AwaitingApproval")
    assert not eds.get_condition("Waiting")


def test_node_selector_of_a_runtime_class_limits_the_eligible_nodes(env):
    scheduling = {"nodeSelector": {"sandbox": "true"}}
    env.api.create(
        RUNTIME_CLASSES_PATH, {"metadata": {"name": "sandbox"}, "handler": "runsc", "scheduling": scheduling}
    )
    env.cleanup.callback(env.api.delete, f"{RUNTIME_CLASSES_PATH}/sandbox")
    env.create_nodes(2)
    matching_nodes = env.create_nodes(2, {"sandbox": "true"})
    eds = env.deploy_eds(MANUAL_VALIDATION, template=make_template("agent:1", runtimeClassName="sandbox"), pod_count=2)
    eds.update_template("agent:2")
    eds.wait_for_reason("AwaitingApproval")
    eds.validate_canary()
    eds.wait_for_rollout("agent:2", 2)
    eds.wait_for_reason("Complete")
    assert eds.nodes_by_image["agent:1"] == eds.nodes_by_image["agent:2"] == matching_nodes
