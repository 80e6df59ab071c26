"""Objects and strings that the API server stores, but that exceed the controller's limits."""

import pytest

from framework.api import GROUP_PATH, KEY_PREFIX
from framework.endpoints import scrape_metrics
from framework.fixtures import HOSTNAME_LABEL, REQUIRED_TERMS, make_template
from framework.polling import assert_remains_true, wait_until

EXCESSIVE_VALUE_COUNT = 100_001  # one more than the limit on JSON values in a spec field


def wait_for_reconcile_error(eds, expected_text):
    wait_until(
        f"a ReconcileError message that contains {expected_text!r}",
        lambda: expected_text in eds.get_condition_message("ReconcileError"),
    )


@pytest.mark.parametrize(
    ("invalid_fields", "expected_text"),
    [
        ({"terminationGracePeriodSeconds": 10**19}, "spec.template: too big integer"),
        ({"nodeSelector": {"a\0": "b"}}, "spec.template: NUL byte"),
        ({"extra": [0] * EXCESSIVE_VALUE_COUNT}, "spec.template: exceeds the limit of 100000 JSON values"),
    ],
    ids=["integer", "nul", "values"],
)
def test_unparsable_template_blocks_the_rollout_and_is_reported(env, invalid_fields, expected_text):
    env.create_nodes(4)
    eds = env.deploy_eds(None, {"maxUnavailable": 1})
    env.kubelet.unresponsive_nodes.add("n00")
    eds.update_template("agent:2")
    wait_until("the first pod deletion", lambda: eds.deleted_pod_uids)
    eds.update_template("agent:2", **invalid_fields)
    wait_for_reconcile_error(eds, expected_text)
    env.kubelet.resume_nodes()
    env.restart_controller()
    new_node = env.create_node()
    wait_until(
        "pods of the active revision on the nodes without a pod",
        lambda: {"n00", new_node} <= set(eds.get_ready_images()),
    )
    assert_remains_true("no other pod is deleted", lambda: len(eds.get_nodes_running("agent:1")) == 3, 2)
    eds.update_template("agent:2", **dict.fromkeys(invalid_fields))
    eds.wait_for_rollout("agent:2", 5)


def test_template_just_below_the_value_limit_rolls_out(env):
    env.create_nodes(1)
    template = make_template("agent:1")
    template["spec"]["containers"][0]["args"] = [""] * (EXCESSIVE_VALUE_COUNT - 20)
    env.deploy_eds(template=template)


def test_stored_revision_above_the_limit_still_creates_pods_and_can_be_replaced(env):
    env.create_nodes(1)
    eds = env.deploy_eds()
    env.controller.stop()
    template = make_template("agent:1")
    template["spec"]["containers"][0]["args"] = [""] * EXCESSIVE_VALUE_COUNT
    for path in (eds.path, eds.get_active_revision_path()):
        env.api.patch(path, {"spec": {"template": template}})
    env.start_controller()
    wait_for_reconcile_error(eds, "spec.template: exceeds the limit of")
    new_node = env.create_node()
    wait_until("a pod on the new node", lambda: new_node in eds.get_ready_images())
    assert len(eds.get_pod_on_node(new_node)["spec"]["containers"][0]["args"]) == EXCESSIVE_VALUE_COUNT
    assert not eds.deleted_pod_uids
    eds.update_template("agent:2")
    eds.wait_for_rollout("agent:2", 2)


def test_unparsable_active_revision_deletes_no_pod_and_reports_the_next_step(env):
    env.create_nodes(2)
    eds = env.deploy_eds({"replicas": 1})
    revisions_path = env.get_collection_path("extendeddaemonsetreplicasets")
    active_revision = eds.get_status()["activeReplicaSet"]
    env.api.patch(f"{revisions_path}/{active_revision}", {"spec": {"template": {"spec": {"extra": 10**19}}}})
    wait_for_reconcile_error(eds, "cannot be read")
    eds.update_template("agent:2")
    wait_for_reconcile_error(eds, "canary-valid")
    assert not eds.deleted_pod_uids
    (new_revision,) = {revision["metadata"]["name"] for revision in env.api.list_items(revisions_path)} - {
        active_revision
    }
    eds.set_annotation("canary-valid", new_revision)
    eds.wait_for_rollout("agent:2", 2)


def test_unparsable_setting_deletes_no_pod(env):
    env.create_nodes(1, {"size": "big"})
    env.create_setting("big", {"size": "big"}, "2")
    eds = env.deploy_eds()
    path = f"{GROUP_PATH}/namespaces/{env.namespace}/extendeddaemonsetsettings/big"
    oversized_expressions = [{"key": "size", "operator": "In", "values": ["big"] * EXCESSIVE_VALUE_COUNT}]
    env.api.patch(path, {"spec": {"nodeSelector": {"matchExpressions": oversized_expressions}}})
    wait_until(
        "the Setting's status.error",
        lambda: "spec.nodeSelector: exceeds the limit of" in env.api.get(path)["status"].get("error", ""),
    )
    assert_remains_true("no pod is deleted", lambda: not eds.deleted_pod_uids, 2)


def test_url_above_the_length_limit_is_reported_and_not_sent(env):
    env.create_nodes(2)
    values = [f"{i:060d}" for i in range(1200)]
    selector = {"matchExpressions": [{"key": "app", "operator": "In", "values": values}]}
    term = {"topologyKey": HOSTNAME_LABEL, "labelSelector": selector}
    affinity = {"podAntiAffinity": {REQUIRED_TERMS: [term]}}
    affinity_eds = env.deploy_eds({"replicas": 1, "affinity": affinity})
    affinity_eds.update_template("agent:2")
    wait_for_reconcile_error(affinity_eds, "affinity terms select: the request URL exceeds the limit")
    migrating_eds = env.create_eds(name="migrating", annotations={KEY_PREFIX + "old-daemonset": "a" * 70_000})
    wait_for_reconcile_error(migrating_eds, "old-daemonset: the request URL exceeds the limit")
    assert not any(count for name, count in scrape_metrics(env.controller.metrics_port).items() if "<error>" in name)
