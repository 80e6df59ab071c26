"""The first reconcile after a restart uses the Settings, regardless of the order in which the informers sync."""

import threading

import pytest

from framework.fake_kubelet import get_node_name
from framework.polling import assert_remains_true, wait_until

SETTINGS = "extendeddaemonsetsettings"
WATCHED_RESOURCES = {"nodes", "pods", "extendeddaemonsets", "extendeddaemonsetreplicasets", SETTINGS}
NODE_LABELS = [{"a": "true"}, {"b": "true"}, {"a": "true", "b": "true"}]

pytestmark = pytest.mark.parametrize("last_resource", [SETTINGS, "nodes"])


def deploy_eds_with_conflicting_settings(env):
    """Both Settings match the third node, so their validity depends on the node list as well as the Setting list."""
    for labels in NODE_LABELS:
        env.create_node(labels)
    env.create_setting("a", {"a": "true"}, "1")
    env.create_setting("b", {"b": "true"}, "2")
    wait_until(
        "one valid Setting and one with an error",
        lambda: {item.get("status", {}).get("status") for item in env.list_objects(SETTINGS)} == {"valid", "error"},
    )
    eds = env.deploy_eds()
    wait_until("the Ready condition", lambda: eds.get_true_condition("Ready"))
    return eds


def start_controller_with_delayed_list(env, last_resource):
    """Starts a controller whose informer for `last_resource` syncs after all others. Returns its proxy."""
    proxy = env.start_http_proxy()
    list_allowed = threading.Event()

    def delay_last_resource(request):
        if request.resource == last_resource:
            list_allowed.wait(60)
        request.forward()

    def get_watched_resources():
        return {request.resource for request in proxy.requests if request.is_streaming}

    proxy.handler = delay_last_resource
    env.start_controller()
    wait_until("the other informers to sync", lambda: get_watched_resources() >= WATCHED_RESOURCES - {last_resource})
    list_allowed.set()
    wait_until("the last informer to sync", lambda: last_resource in get_watched_resources())
    return proxy


def get_resources_by_node(eds):
    return {get_node_name(pod): pod["spec"]["containers"][0]["resources"] for pod in eds.get_pods()}


def test_existing_pods_stay_up_to_date_after_restart(env, last_resource):
    eds = deploy_eds_with_conflicting_settings(env)
    ready_condition = eds.get_condition("Ready")
    env.controller.stop()

    proxy = start_controller_with_delayed_list(env, last_resource)

    assert_remains_true("the Ready condition is unchanged", lambda: eds.get_condition("Ready") == ready_condition, 3)
    assert not [request.path for request in proxy.requests if request.resource == "pods" and request.method != "GET"]


def test_pods_created_after_restart_use_settings(env, last_resource):
    eds = deploy_eds_with_conflicting_settings(env)
    expected_resources = get_resources_by_node(eds)
    env.controller.stop()
    env.api.send_request("DELETE", env.get_collection_path("pods"), {"gracePeriodSeconds": 0})
    wait_until("the pods to be deleted", lambda: not eds.get_pods())
    eds.reset_counters()

    start_controller_with_delayed_list(env, last_resource)

    wait_until("pods with the Settings' resources", lambda: get_resources_by_node(eds) == expected_resources)
    assert not eds.deleted_pod_uids
