"""The controller takes over objects in stored format 1, restarts no healthy pod, and keeps the rollout's state.

The hashes, annotations and statuses are those that the last controller of format 1 wrote. Do not regenerate them.
"""

import json
from dataclasses import dataclass, field
from datetime import datetime

import pytest

from framework.api import KEY_PREFIX, Json
from framework.fake_kubelet import get_image, get_node_name, get_timestamp, is_pod_ready
from framework.fixtures import MANUAL_VALIDATION, make_template
from framework.polling import assert_remains_true, wait_until

pytestmark = pytest.mark.without_controller

REVISION_KEY_PREFIX = "extendeddaemonsetreplicaset.datadoghq.com/"
TEMPLATE_HASHES = {
    "agent:1": "6358bb781f76a1dd8fd278127bc1ce2b",
    "agent:2": "df558d9b92e14c66e2479167d6df7097",
    "agent:3": "7331a44da8161b1ac9e05e004eec78a4",
}
ONE_NODE_FINGERPRINT, SECOND_STEP_FINGERPRINT = "7a1f306f24", "14b6807838"
DEFAULT_TOLERATIONS = [
    {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": effect}
    for effect, keys in {
        "NoExecute": ("not-ready", "unreachable"),
        "NoSchedule": ("disk-pressure", "memory-pressure", "unschedulable", "network-unavailable"),
    }.items()
    for key in keys
]
STRICT_CANARY = MANUAL_VALIDATION | {"autoPause": {"maxRestarts": 0}, "autoFail": {"maxRestarts": 0}}
STALLED_REASONS = ("CanaryFailed", "Halted")


@dataclass
class StoredRevision:
    role: str  # status.status
    conditions: dict[str, bool]  # a revision with the condition Active has been promoted
    nodes: list[str]  # those that have its pod
    canary_progress: Json | None = None
    annotations: dict[str, str] = field(default_factory=dict)


def make_condition(condition_type, is_true, timestamp, **fields):
    times = {"lastTransitionTime": timestamp, "lastUpdateTime": timestamp}
    return {"type": condition_type, "status": str(is_true), **times, **fields}


def make_owner_references(owner):
    identity = {key: owner["metadata"][key] for key in ("name", "uid")}
    kind = {key: owner[key] for key in ("apiVersion", "kind")}
    return [identity | kind | {"controller": True, "blockOwnerDeletion": True}]


def make_counters(desired, current):
    return {"desired": desired, "ignoredUnresponsiveNodes": 0} | dict.fromkeys(
        ("current", "ready", "available"), current
    )


def make_canary_progress(fingerprint=ONE_NODE_FINGERPRINT, **fields):
    return {"bakeStarted": get_timestamp(), "chosenUnder": fingerprint, **fields}


def create_revision(eds, number, revision):
    """Creates the ERS agent-`number`, whose image is agent:`number`, and its pods."""
    env, name, image = eds.env, f"agent-{number}", f"agent:{number}"
    timestamp = get_timestamp(number - 60)
    hash_annotation = {KEY_PREFIX + "templatehash": TEMPLATE_HASHES[image]}
    annotations = revision.annotations | {"revision": str(number)}
    if "Active" in revision.conditions:
        annotations["active-since"] = timestamp
    if revision.canary_progress:
        annotations["canary-progress"] = json.dumps(revision.canary_progress, separators=(",", ":"), sort_keys=True)
    collection_path = env.get_collection_path("extendeddaemonsetreplicasets")
    manifest = {
        "apiVersion": "datadoghq.com/v1alpha1",
        "kind": "ExtendedDaemonSetReplicaSet",
        "metadata": {
            "name": name,
            "labels": {KEY_PREFIX + "name": "agent"},
            "annotations": hash_annotation | {KEY_PREFIX + key: value for key, value in annotations.items()},
            "ownerReferences": make_owner_references(env.api.get(eds.path)),
        },
        "spec": {"template": make_template(image), "templateGeneration": TEMPLATE_HASHES[image]},
    }
    owner_references = make_owner_references(env.api.create(collection_path, manifest))
    conditions = [make_condition(key, is_true, timestamp) for key, is_true in revision.conditions.items()]
    counters = make_counters(len(revision.nodes), len(revision.nodes))
    status = {"status": revision.role, "conditions": conditions, **counters}
    env.api.patch(f"{collection_path}/{name}/status", {"status": status})

    labels = {"app": "agent", KEY_PREFIX + "name": "agent", REVISION_KEY_PREFIX + "name": name}
    metadata = {
        "generateName": f"{name}-",
        "labels": labels | ({REVISION_KEY_PREFIX + "canary": "true"} if revision.role == "canary" else {}),
        "annotations": hash_annotation | {"cluster-autoscaler.kubernetes.io/daemonset-pod": "true"},
        "ownerReferences": owner_references,
    }
    for node in revision.nodes:
        pod = make_template(image, nodeName=node, tolerations=DEFAULT_TOLERATIONS) | {"metadata": metadata}
        env.api.create(env.get_collection_path("pods"), pod)


def create_stored_eds(env, canary, revisions, state, reason, **status):
    """Creates the EDS and its `revisions`, oldest first. The last one has the EDS's template."""
    eds = env.create_eds(canary, {"maxUnavailable": 1}, template=make_template(f"agent:{len(revisions)}"))
    pod_count = sum(len(revision.nodes) for revision in revisions)
    true_type = "Ready" if reason == "Complete" else "Stalled" if reason in STALLED_REASONS else "Reconciling"
    conditions = [
        make_condition(condition_type, condition_type == true_type, get_timestamp(), reason=reason)
        for condition_type in ("Ready", "Reconciling", "Stalled")
    ]
    status |= make_counters(len(env.node_labels), pod_count) | {
        "state": state,
        "observedGeneration": 1,
        "conditions": conditions + status.get("conditions", []),
    }
    for number, revision in enumerate(revisions, 1):
        create_revision(eds, number, revision)
        if revision.role == "active":
            status |= {"activeReplicaSet": f"agent-{number}", "upToDate": len(revision.nodes)}
        elif revision.role == "canary":
            step_index = revision.canary_progress.get("step", 0)
            status["canary"] = {"replicaSet": f"agent-{number}", "nodes": revision.nodes, "step": step_index}
    env.api.patch(eds.path + "/status", {"status": status})
    wait_until("the pods to start", lambda: sum("startTime" in pod["status"] for pod in eds.get_pods()) == pod_count)
    return eds


def upgrade_controller(eds, expected_reason):
    """Starts the controller, then restarts it, so that it also reads what it has migrated."""
    healthy_uids = {pod["metadata"]["uid"] for pod in eds.get_pods() if is_pod_ready(pod)}

    def is_state_unchanged():
        return eds.get_condition("Ready")["reason"] == expected_reason and not healthy_uids & eds.deleted_pod_uids

    eds.env.start_controller()
    wait_until("the first status update", lambda: eds.get_condition_message("Ready"))
    assert_remains_true("the reason and the healthy pods are unchanged", is_state_unchanged, 1.5)
    eds.env.restart_controller()
    assert_remains_true("the reason and the healthy pods are unchanged after a restart", is_state_unchanged, 1.5)


def test_upgrade_at_rest(env):
    nodes = sorted(env.create_nodes(3))
    revisions = [
        StoredRevision("unknown", {"Active": False}, []),
        StoredRevision("active", {"Canary": False, "Active": True}, nodes, make_canary_progress()),
    ]
    eds = create_stored_eds(env, MANUAL_VALIDATION, revisions, "Running", "Complete")
    upgrade_controller(eds, "Complete")
    assert eds.get_status()["activeReplicaSet"] == "agent-2"
    assert len(env.list_objects("extendeddaemonsetreplicasets")) == 2


def test_upgrade_keeps_the_step_and_the_nodes_of_a_canary(env):
    env.create_nodes(4)
    progress = make_canary_progress(SECOND_STEP_FINGERPRINT, passed=["1 available"], step=1)
    revisions = [
        StoredRevision("active", {"Active": True}, ["n00", "n02"]),
        StoredRevision("canary", {"Canary": True}, ["n01", "n03"], progress),
    ]
    canary = {"steps": [{"replicas": 1}, {"replicas": 2, "pause": {}}]}
    eds = create_stored_eds(env, canary, revisions, "Canary", "AwaitingApproval")
    upgrade_controller(eds, "AwaitingApproval")
    assert eds.get_status()["canary"] == {"replicaSet": "agent-2", "nodes": ["n01", "n03"], "step": 1}
    eds.validate_canary()
    eds.wait_for_ready_pods("agent:2", 4)
    assert len(eds.deleted_pod_uids) == 2


def test_upgrade_keeps_the_start_of_the_bake_time(env):
    env.create_nodes(2)
    progress = make_canary_progress()
    revisions = [
        StoredRevision("active", {"Active": True}, ["n00"]),
        StoredRevision("canary", {"Canary": True}, ["n01"], progress),
    ]
    eds = create_stored_eds(env, {"duration": "1h"}, revisions, "Canary", "Baking")
    upgrade_controller(eds, "Baking")
    revision = env.api.get(f"{env.get_collection_path('extendeddaemonsetreplicasets')}/agent-2")
    stored = json.loads(revision["metadata"]["annotations"][KEY_PREFIX + "canary-progress"])
    assert datetime.fromisoformat(stored["bakeStarted"]) == datetime.fromisoformat(progress["bakeStarted"])
    eds.patch_canary(duration="3s")
    eds.wait_for_rollout("agent:2", 2)


def test_upgrade_keeps_a_canary_failed(env):
    nodes = sorted(env.create_nodes(3))
    failed_conditions = {"Canary": False, "Canary-Paused": True, "Canary-Failed": True}
    revisions = [
        StoredRevision("active", {"Active": True}, nodes),
        StoredRevision("canary-failed", failed_conditions, [], {"chosenUnder": ONE_NODE_FINGERPRINT}),
    ]
    message = "canary failed with ers: agent-2"
    failed = make_condition("Canary-Failed", True, get_timestamp(), reason="CanaryFailed", message=message)
    eds = create_stored_eds(env, MANUAL_VALIDATION, revisions, "Canary Failed", "CanaryFailed", conditions=[failed])
    upgrade_controller(eds, "CanaryFailed")
    assert not eds.nodes_by_image["agent:2"]
    eds.set_annotation("canary-retry", "agent-2")
    eds.wait_for_canary("agent:2", 1)


def test_upgrade_latches_a_halt_that_format_1_computed_from_the_pods(env):
    env.create_nodes(4)
    env.kubelet.should_crash = lambda pod: get_image(pod) == "agent:2" and get_node_name(pod) != "n03"
    revisions = [
        StoredRevision("unknown", {"Active": False}, ["n01", "n02"]),
        StoredRevision("active", {"Canary": False, "Active": True}, ["n00", "n03"], make_canary_progress()),
    ]
    eds = create_stored_eds(env, STRICT_CANARY, revisions, "Running", "Halted")
    wait_until("a restart", lambda: eds.get_pod_on_node("n00")["status"]["containerStatuses"][0]["restartCount"])
    upgrade_controller(eds, "Halted")
    wait_until("agent:1 on n00", lambda: eds.get_ready_nodes("agent:1") == {"n00", "n01", "n02"})
    env.kubelet.should_crash = lambda _: False
    eds.resume()
    eds.wait_for_rollout("agent:2", 4)


def test_upgrade_keeps_a_stored_halt_during_the_canary_of_a_fix(env):
    """The canary of the fix has replaced the only crashing pod, so only the annotation records the halt."""
    env.create_nodes(4)
    revisions = [
        StoredRevision("unknown", {"Active": False}, ["n02", "n03"]),
        StoredRevision("active", {"Canary": False, "Active": True}, ["n00"], make_canary_progress(halted=True)),
        StoredRevision("canary", {"Canary": True}, ["n01"], make_canary_progress()),
    ]
    eds = create_stored_eds(env, STRICT_CANARY, revisions, "Canary", "AwaitingApproval")
    upgrade_controller(eds, "AwaitingApproval")
    assert "The rolling update of agent-2 is halted" in eds.get_condition_message("Ready")
    new_node = env.create_node()
    wait_until("agent:1 on the new node", lambda: new_node in eds.get_ready_nodes("agent:1"))
    eds.validate_canary()
    eds.wait_for_rollout("agent:3", 5)
    assert eds.nodes_by_image["agent:2"] == {"n00"}


def test_upgrade_counts_the_stranded_nodes_annotation_against_the_budget(env):
    env.create_node(spec={"taints": [{"key": "repair", "effect": "NoSchedule"}]})
    env.create_nodes(2)
    created_at = datetime.fromisoformat(env.api.get("/api/v1/nodes/n00")["metadata"]["creationTimestamp"])
    revisions = [
        StoredRevision("unknown", {"Active": False}, ["n01", "n02"]),
        StoredRevision("active", {"Active": True}, [], None, {"stranded-nodes": f"n00@{created_at.timestamp():.0f}"}),
    ]
    eds = create_stored_eds(env, None, revisions, "Running", "Progressing")
    upgrade_controller(eds, "Progressing")
    assert "n00" in eds.wait_for_reason("NodeIneligible", "Waiting")["message"]
    eds.resume()
    eds.wait_for_rollout("agent:2", 2)
    assert KEY_PREFIX + "stranded-nodes" not in env.api.get(eds.get_active_revision_path())["metadata"]["annotations"]
