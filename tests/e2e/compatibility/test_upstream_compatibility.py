"""Other upstream features: Settings, node annotations, migration, template hashes, PodTemplates and adoption."""

import json

from framework import ROOT
from framework.api import KEY_PREFIX
from framework.fake_kubelet import get_image, is_pod_ready, is_pod_terminal
from framework.fixtures import MANUAL_VALIDATION, make_daemonset, make_template
from framework.polling import assert_remains_true, wait_until


def count_non_terminal_pods(env):
    return sum(not is_pod_terminal(pod) for pod in env.kubelet.get_pods())


def get_cpu_request(eds, node):
    pod = eds.get_pod_on_node(node)
    return pod and pod["spec"]["containers"][0]["resources"].get("requests", {}).get("cpu")


def wait_for_setting_errors(env, **expected):
    def get_errors():
        return {
            setting["metadata"]["name"]: setting["status"].get("error")
            for setting in env.list_objects("extendeddaemonsetsettings")
            if "status" in setting
        }

    wait_until(f"the Settings' errors to be {expected}", lambda: get_errors() == expected)


def wait_for_warning_event(env, reason):
    path = f"/api/v1/namespaces/{env.namespace}/events?fieldSelector=reason={reason},type=Warning"
    return wait_until(f"the Event {reason}", lambda: env.api.list_items(path))[0]["message"]


def set_resources_annotation(env, node, text):
    env.patch_node(node, {"metadata": {"annotations": {f"resources.{KEY_PREFIX}{env.namespace}.agent.main": text}}})


def test_node_annotation_overrides_setting_which_overrides_template(env):
    env.namespace_prefix = "short"  # the annotation key contains the namespace and is limited to 63 characters
    env.namespace = env.create_namespace()
    big_node = env.create_node({"size": "big"})
    annotated_big_node = env.create_node({"size": "big"})
    invalid_node = env.create_node()
    plain_node = env.create_node()
    set_resources_annotation(env, annotated_big_node, json.dumps({"Requests": {"cpu": "0.5"}}))
    set_resources_annotation(env, invalid_node, "{")
    eds = env.deploy_eds()
    assert f"Node {invalid_node}: annotation" in wait_for_warning_event(env, "InvalidNodeAnnotation")

    env.create_setting("big", {"size": "big"}, "2")
    wait_until("the Setting's cpu", lambda: get_cpu_request(eds, big_node) == "2")
    assert_remains_true("no other pod is replaced", lambda: len(eds.deleted_pod_uids) == 1, 2)
    cpu_requests = [get_cpu_request(eds, node) for node in (annotated_big_node, invalid_node, plain_node)]
    assert cpu_requests == ["500m", None, None]
    assert eds.get_pod_on_node(big_node)["metadata"]["labels"]["extendeddaemonsetsetting.datadoghq.com/name"] == "big"

    set_resources_annotation(env, annotated_big_node, None)
    wait_until("the Setting's cpu to replace the annotation's", lambda: get_cpu_request(eds, annotated_big_node) == "2")
    env.api.delete(f"{env.get_collection_path('extendeddaemonsetsettings')}/big")
    wait_until(
        "the template's cpu",
        lambda: (get_cpu_request(eds, big_node), get_cpu_request(eds, annotated_big_node)) == (None, None),
    )
    assert len(env.list_objects("extendeddaemonsetreplicasets")) == 1


def test_settings_conflict_only_while_a_node_matches_both(env):
    big_node, gpu_node = env.create_node({"size": "big"}), env.create_node({"kind": "gpu"})
    env.create_setting("big", {"size": "big"}, "2")
    env.create_setting("gpu", {"kind": "gpu"}, "4")
    env.create_setting("other", {}, "8", eds_name="other")
    wait_for_setting_errors(env, big=None, gpu=None, other=None)
    eds = env.deploy_eds()
    assert (get_cpu_request(eds, big_node), get_cpu_request(eds, gpu_node)) == ("2", "4")

    env.patch_node(gpu_node, {"metadata": {"labels": {"size": "big"}}})
    wait_for_setting_errors(env, big="conflict with another ExtendedDaemonsetSetting: gpu", gpu=None, other=None)
    assert_remains_true("the conflicting Setting causes no pod deletion", lambda: not eds.deleted_pod_uids, 2)
    env.patch_node(gpu_node, {"metadata": {"labels": {"kind": None}}})
    wait_for_setting_errors(env, big=None, gpu=None, other=None)
    wait_until("the other Setting's cpu", lambda: get_cpu_request(eds, gpu_node) == "2")


def create_daemonset_with_pods(env, nodes):
    daemonset = env.api.create(env.get_collection_path("daemonsets"), make_daemonset("old", "other:1"))
    owner = {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "name": "old",
        "uid": daemonset["metadata"]["uid"],
        "controller": True,
    }
    for node in nodes:
        env.create_pod(node, {"app": "agent"}, owners=[owner])
    wait_until("the old pods", lambda: sum(map(is_pod_ready, env.kubelet.get_pods())) == len(nodes))


def test_migrates_from_a_daemonset(env):
    create_daemonset_with_pods(
        env, env.create_nodes(4, spec={"taints": [{"key": "migrating", "effect": "NoSchedule"}]})
    )
    pod_counts = []
    env.kubelet.observers.append(lambda *_: pod_counts.append(count_non_terminal_pods(env)))
    env.deploy_eds(
        rolling_update={"maxUnavailable": 1},
        annotations={KEY_PREFIX + "old-daemonset": "old"},
        template=make_template("agent:1", tolerations=[{"key": "migrating", "operator": "Exists"}]),
    )
    assert [get_image(pod) for pod in env.kubelet.pods.values()] == ["agent:1"] * 4
    assert (min(pod_counts), max(pod_counts)) == (3, 4), pod_counts


def test_migration_waits_while_the_daemonset_would_recreate_pods(env):
    create_daemonset_with_pods(env, env.create_nodes(3))
    initial_uids = set(env.kubelet.pods)
    eds = env.create_eds(annotations={KEY_PREFIX + "old-daemonset": "old"})
    wait_until("the status to suggest `migrate`", lambda: "eds migrate" in json.dumps(eds.get_status()))
    assert_remains_true("only the DaemonSet's pods exist", lambda: set(env.kubelet.pods) == initial_uids, 3)


def test_template_hashes_match_upstream(env):
    for i, case in enumerate(json.loads((ROOT / "tests/unit/strategy/template-hashes.json").read_text())):
        env.create_eds(name=f"case-{i}", template=case["template"])
        revisions_path = env.get_collection_path("extendeddaemonsetreplicasets")
        path = f"{revisions_path}?labelSelector={KEY_PREFIX}name=case-{i}"
        actual_hashes = {
            ers["spec"]["templateGeneration"]
            for ers in wait_until("an ERS", lambda path=path: env.api.list_items(path))
        }
        assert actual_hashes == {case["hash"]}, f"case {i}: {actual_hashes}"


def test_revision_omits_the_template_name(env):
    """After a switch back to upstream's controller, it would give that name to every pod."""
    env.create_eds(template=make_template("agent:1") | {"metadata": {"name": "named"}})
    (ers,) = wait_until("a revision", lambda: env.list_objects("extendeddaemonsetreplicasets"))
    assert ers["spec"]["template"]["metadata"] == {}


def test_upstream_plugin_can_fail_a_retried_canary(env):
    def append_failed_condition():
        path = f"{env.get_collection_path('extendeddaemonsetreplicasets')}/{eds.get_canary_revision()}/status"
        failure = {"type": "Canary-Failed", "status": "True", "reason": "Manually failed"}
        patch = [{"op": "add", "path": "/status/conditions/-", "value": failure}]
        env.api.send_request("PATCH", path, patch, "application/json-patch+json")
        eds.wait_for_state("Canary Failed")
        wait_until("the rollback", lambda: not eds.get_nodes_running("agent:2"))

    env.create_nodes(3)
    eds = env.deploy_eds(MANUAL_VALIDATION)
    eds.start_canary(1)
    append_failed_condition()
    assert env.run_plugin("canary", "retry", "agent").returncode == 0
    eds.wait_for_canary("agent:2", 1)
    append_failed_condition()


def test_pod_template_is_synced_unless_another_controller_owns_it(env):
    templates_path = env.get_collection_path("podtemplates")

    def get_template_images():
        return {item["metadata"]["name"]: get_image(item["template"]) for item in env.api.list_items(templates_path)}

    owner = env.api.create(env.get_collection_path("configmaps"), {"metadata": {"name": "owner"}})["metadata"]
    owners = [{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["uid"], "controller": True}]
    env.api.create(
        templates_path,
        {"metadata": {"name": "conflicting", "ownerReferences": owners}, "template": make_template("other:1")},
    )
    env.create_eds(name="conflicting")
    wait_for_warning_event(env, "PodTemplateConflict")

    eds = env.create_eds()
    wait_until("a PodTemplate", lambda: get_template_images() == {"agent": "agent:1", "conflicting": "other:1"})
    eds.update_template("agent:2")
    wait_until("the new template", lambda: get_template_images()["agent"] == "agent:2")
    env.api.delete(f"{templates_path}/agent")
    wait_until(
        "the PodTemplate to be recreated",
        lambda: get_template_images() == {"agent": "agent:2", "conflicting": "other:1"},
    )
    labels = env.api.get(f"{templates_path}/agent")["metadata"]["labels"]
    assert labels["cluster-autoscaler.kubernetes.io/daemonset-pod"] == "true"


def test_orphaned_objects_are_adopted_by_a_recreated_eds(env):
    env.create_nodes(3)
    eds = env.deploy_eds()
    original_uids = eds.get_pod_uids()

    def delete_with_orphan_policy(*objects):
        env.cluster.run_kubectl("delete", "-n", env.namespace, "--cascade=orphan", *objects)

    def get_owner_uids(objects):
        return {owner["uid"] for item in objects for owner in item["metadata"].get("ownerReferences", [])}

    def redeploy_and_check_adoption():
        eds_object = env.api.get(env.deploy_eds().path)
        (ers,) = env.list_objects("extendeddaemonsetreplicasets")
        assert get_owner_uids([ers]) == {eds_object["metadata"]["uid"]}
        wait_until(
            "the adoption", lambda: all(get_owner_uids([pod]) == {ers["metadata"]["uid"]} for pod in eds.get_pods())
        )
        assert eds.get_pod_uids() == original_uids

    delete_with_orphan_policy("eds/agent")
    assert not get_owner_uids(env.list_objects("extendeddaemonsetreplicasets"))
    redeploy_and_check_adoption()

    delete_with_orphan_policy("eds/agent")
    delete_with_orphan_policy("ers", "--all")
    wait_until("ownerless pods", lambda: not get_owner_uids(eds.get_pods()))
    redeploy_and_check_adoption()


def test_ownerless_pod_with_the_name_label_is_adopted_and_replaced(env):
    env.create_pod(env.create_node(), {KEY_PREFIX + "name": "agent"})
    wait_until("the ownerless pod", lambda: env.kubelet.pods)
    pod_counts = []
    env.kubelet.observers.append(lambda *_: pod_counts.append(count_non_terminal_pods(env)))
    env.deploy_eds()
    assert max(pod_counts) == 1


def test_deleting_the_eds_removes_its_pods(env):
    env.create_nodes(3)
    eds = env.deploy_eds()
    env.api.send_request("DELETE", eds.path, {"propagationPolicy": "Foreground"})
    wait_until(
        "the ExtendedDaemonSet and its pods to be deleted",
        lambda: not env.api.list_items(eds.path.rpartition("/")[0]) and not eds.get_pods(),
        60,
    )
    assert_remains_true("no pod is recreated", lambda: not eds.get_pods(), 1)
    assert len(eds.deleted_pod_uids) == 3, f"{len(eds.deleted_pod_uids) - 3} pods were created for a terminating owner"
