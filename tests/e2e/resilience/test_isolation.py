"""One ExtendedDaemonSet's selections, templates and writes do not harm the controller or another one."""

import json
import random
import threading
import time
from contextlib import suppress

import pytest

from framework.api import KEY_PREFIX, ApiError
from framework.fake_kubelet import get_image
from framework.fixtures import MANUAL_VALIDATION, make_node, make_template
from framework.polling import assert_remains_true, wait_until

LABEL_KEYS = [f"key-{index}" for index in range(16)]
# With 30 nodes, this many keys exceed the cost up to which a selection runs on the event loop.
LONG_SELECTION = {"replicas": 5, "nodeAntiAffinityKeys": LABEL_KEYS, **MANUAL_VALIDATION}


def create_labelled_nodes(env, count=30):
    generator = random.Random(1)
    for _ in range(count):
        env.create_node({key: f"value-{generator.randrange(6)}" for key in LABEL_KEYS})


def start_background_loop(env, function, interval):
    """Calls `function` every `interval` seconds until the test ends or the returned Event is set."""
    stop = threading.Event()

    def run_loop():
        while not stop.wait(interval):
            with suppress(ApiError):
                function()

    thread = threading.Thread(target=run_loop)
    thread.start()
    env.cleanup.callback(thread.join)
    env.cleanup.callback(stop.set)
    return stop


def test_long_selection_equals_the_plan(env):
    create_labelled_nodes(env)
    eds = env.deploy_eds(LONG_SELECTION)
    plan = json.loads(env.check_plugin_output("plan", "agent", "-o", "json"))
    assert eds.start_canary(5) == {node["name"] for node in plan["chosen"]}


def test_long_selection_completes_while_every_node_changes(env):
    create_labelled_nodes(env)
    eds = env.deploy_eds(LONG_SELECTION)

    def change_nodes():
        for name in env.node_labels:
            env.patch_node(name, {"metadata": {"labels": {"changed-at": str(time.time_ns())}}})
        env.api.create("/api/v1/nodes", make_node("transient"))
        env.api.delete("/api/v1/nodes/transient")

    start_background_loop(env, change_nodes, 0)
    lost_node = min(eds.start_canary(5))
    env.patch_node(lost_node, {"spec": {"taints": [{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]}})
    wait_until("a replacement node", lambda: len(eds.get_canary_nodes() - {lost_node}) == 5)


def test_edits_deletion_and_shutdown_during_long_selections(env):
    """The `env` fixture checks the exit status and the sanitizer reports."""
    create_labelled_nodes(env)
    edited, deleted = (env.deploy_eds(LONG_SELECTION, name=name) for name in ("edited", "deleted"))
    for eds in (edited, deleted):
        eds.update_template("agent:2")
    for replicas in (12, 9, 15, 7):
        for eds in (edited, deleted):
            eds.patch_canary(replicas=replicas)
    env.api.delete(deleted.path)
    edited.wait_for_canary("agent:2", 7)
    edited.patch_canary(replicas=20)


def test_pod_template_has_the_template_of_the_active_revision(env):
    env.create_nodes(2)
    eds = env.deploy_eds({"replicas": 1, **MANUAL_VALIDATION})
    templates_path = env.get_collection_path("podtemplates")

    def get_images():
        return [get_image(item["template"]) for item in env.api.list_items(templates_path)]

    eds.start_canary(1)
    env.api.delete(f"{templates_path}/agent")
    wait_until("the active template during a canary", lambda: get_images() == ["agent:1"])
    env.check_plugin_output("canary", "fail", "agent")
    eds.wait_for_ready_pods("agent:1", 2)
    assert get_images() == ["agent:1"]
    eds.start_canary(1, "agent:3")
    eds.set_annotation("canary-valid", eds.get_canary_revision())
    wait_until("the promoted template", lambda: get_images() == ["agent:3"])
    annotations = env.api.get(f"{templates_path}/agent")["metadata"]["annotations"]
    revision = env.api.get(eds.get_active_revision_path())
    assert annotations[KEY_PREFIX + "templatehash"] == revision["spec"]["templateGeneration"]


def mutate_requests(proxy, resource, mutate_body):
    """Edits the body of each write to `resource`, as a mutating webhook does. Returns the list of changed requests."""
    changed_requests = []

    def handle_request(request):
        if request.is_write and request.resource == resource and request.body:
            body = json.loads(request.body)
            mutate_body(body)
            if body != json.loads(request.body):
                request.body = json.dumps(body).encode()
                changed_requests.append(request)
        request.forward()

    proxy.handler = handle_request
    return changed_requests


def assert_backs_off(requests):
    count = len(requests)
    assert_remains_true("the writes back off", lambda: len(requests) <= count + 4, 4)


def wait_for_reconcile_error(eds, expected_text):
    wait_until(
        f"a ReconcileError message that contains {expected_text!r}",
        lambda: expected_text in eds.get_true_condition("ReconcileError").get("message", ""),
    )


@pytest.mark.without_controller
def test_stripped_revision_annotation_backs_off_and_is_reported(env):
    proxy = env.start_controller_behind_proxy()
    env.create_nodes(2)
    eds = env.deploy_eds({"replicas": 1, **MANUAL_VALIDATION})
    key = KEY_PREFIX + "canary-progress"
    requests = mutate_requests(
        proxy, "extendeddaemonsetreplicasets", lambda body: body.get("metadata", {}).get("annotations", {}).pop(key, 0)
    )
    eds.update_template("agent:2")
    wait_for_reconcile_error(eds, key)
    assert_backs_off(requests)
    proxy.reset_handler()
    wait_until("the error to be cleared", lambda: not eds.get_true_condition("ReconcileError"), 40)
    eds.wait_for_canary("agent:2", 1)


@pytest.mark.without_controller
@pytest.mark.controller("--revert-failed-template")
def test_stripped_template_revert_backs_off_and_is_reported(env):
    proxy = env.start_controller_behind_proxy()
    env.create_nodes(2)
    eds = env.deploy_eds({"replicas": 1, **MANUAL_VALIDATION})
    eds.start_canary(1)
    requests = mutate_requests(proxy, "extendeddaemonsets", lambda body: body.pop("spec", None))
    env.check_plugin_output("canary", "fail", "agent")
    wait_for_reconcile_error(eds, "spec.template")
    assert_backs_off(requests)


def test_owner_reference_that_another_controller_removes_backs_off_and_is_reported(env):
    env.create_nodes(1)
    eds = env.deploy_eds()
    path = eds.get_active_revision_path()
    removals = []

    def remove_owner():
        if env.api.get(path)["metadata"].get("ownerReferences"):
            removals.append(env.api.patch(path, {"metadata": {"ownerReferences": None}}))

    start_background_loop(env, remove_owner, 0.01)
    wait_for_reconcile_error(eds, "metadata.ownerReferences")
    assert_backs_off(removals)
    assert not eds.deleted_pod_uids


@pytest.mark.without_controller
def test_revision_that_admission_rewrites_backs_off_and_is_reported(env):
    proxy = env.start_controller_behind_proxy()
    env.create_nodes(1)
    eds = env.deploy_eds()

    def rewrite_spec(body):
        if "spec" in body:
            body["spec"] |= {"templateGeneration": "rewritten", "template": make_template("mirror/agent:2")}

    requests = mutate_requests(proxy, "extendeddaemonsetreplicasets", rewrite_spec)
    eds.update_template("agent:2")
    wait_for_reconcile_error(eds, "deletes or changes")
    assert_backs_off(requests)
    assert not eds.deleted_pod_uids


@pytest.mark.without_controller
@pytest.mark.parametrize(
    ("resource", "mutate_body", "field"),
    [
        ("podtemplates", lambda body: body["metadata"].pop("annotations"), "metadata.annotations"),
        ("podtemplates", lambda body: body["metadata"].pop("ownerReferences"), "metadata.ownerReferences"),
        ("extendeddaemonsetsettings", lambda body: body["status"].update(status="error"), "status"),
    ],
    ids=["annotations", "owner", "setting"],
)
def test_stripped_field_of_a_secondary_object_backs_off_and_is_logged(env, resource, mutate_body, field):
    requests = mutate_requests(env.start_http_proxy(), resource, mutate_body)
    env.start_controller()
    env.create_setting("big", {"size": "big"}, "2")
    env.create_eds()
    wait_until(
        "a warning that names the field",
        lambda: any("does not keep" in line and field in line for line in env.controller.read_log().splitlines()),
    )
    assert_backs_off(requests)
