"""Rollouts driven or observed by Helm, server-side apply, Argo CD and check-eds."""

import json
import shutil

import pytest
import yaml

from framework import ROOT
from framework.api import KEY_PREFIX
from framework.environment import ExtendedDaemonSet
from framework.fake_kubelet import get_image, get_node_name, is_pod_ready
from framework.fixtures import MANUAL_VALIDATION, make_eds_manifest, make_template
from framework.polling import assert_remains_true, wait_until
from framework.processes import check_output, find_tool, run_command

ARGO_CD_DIRECTORY = ROOT / "config/argocd"
SHORT_CANARY = {"duration": "1s", "noRestartsDuration": "1s", "autoFail": {"maxRestarts": 2}}

# Argo CD loads Lua's base and table libraries, but not the string library or its methods on string values.
LUA_SANDBOX = """
local allowed = {obj = %s, ipairs = ipairs, pairs = pairs, type = type, tostring = tostring, table = table}
local script = assert(loadfile(arg[1], "t", allowed))
getmetatable("").__index = nil
local health = script()
print(health.status, health.message)
"""


def render_manifest(image, canary):
    strategy = {"reconcileFrequency": "1s", "rollingUpdate": {"slowStartAdditiveIncrease": 9}, "canary": canary}
    return json.dumps(make_eds_manifest(template=make_template(image), strategy=strategy))


def format_lua_value(value):
    if isinstance(value, dict):
        entries = (
            f"[{format_lua_value(key)}] = {format_lua_value(item)}" for key, item in value.items() if item is not None
        )
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, list):
        return "{" + ", ".join(map(format_lua_value, value)) + "}"
    return json.dumps(value, ensure_ascii=False)


def get_argo_health(eds_object):
    return check_output(
        [find_tool("lua5.4"), "-", ARGO_CD_DIRECTORY / "health.lua"], stdin=LUA_SANDBOX % format_lua_value(eds_object)
    ).strip()


@pytest.mark.without_controller
def test_helm_wait_succeeds_for_a_healthy_release_and_fails_for_a_crashing_one(env, tmp_path):
    env.create_nodes(3)
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: agent, version: 1.0.0}")
    (tmp_path / "templates/agent.yaml").write_text(render_manifest("{{ .Values.image }}", SHORT_CANARY))
    eds = ExtendedDaemonSet(env, env.namespace, "agent")

    def run_helm_upgrade(image, timeout="50s"):
        argv = [find_tool("helm"), "upgrade", "--install", "agent", tmp_path, "-n", env.namespace]
        env_vars = {"KUBECONFIG": env.cluster.write_kubeconfig(), "HOME": str(env.cluster.directory)}
        return run_command([*argv, f"--set=image={image}", "--wait", f"--timeout={timeout}"], env_vars, timeout=90)

    assert "not ready" in run_helm_upgrade("agent:1", "2s").stderr, "expected --wait to time out without a controller"
    env.start_controller()
    for image in ("agent:1", "agent:2"):
        result = run_helm_upgrade(image)
        assert result.returncode == 0, result.stderr
        pods = env.list_objects("pods")  # eds.get_ready_images() uses a watch, which can lag
        ready_images = {get_node_name(pod): get_image(pod) for pod in pods if is_pod_ready(pod)}
        assert ready_images == dict.fromkeys(env.node_labels, image)

    eds.reset_counters()
    failed_upgrade = run_helm_upgrade("crash:3")
    assert failed_upgrade.returncode == 1, failed_upgrade.stderr
    assert "Failed" in failed_upgrade.stderr, failed_upgrade.stderr
    assert "deadline" not in failed_upgrade.stderr, failed_upgrade.stderr
    wait_until("the rollback", lambda: eds.get_ready_images() == dict.fromkeys(env.node_labels, "agent:2"))
    assert len(eds.deleted_pod_uids) == 2, "expected 2 deletions on the canary node: the update and the rollback"
    assert run_helm_upgrade("agent:2").returncode == 0


def test_reapplying_neither_conflicts_nor_restarts_a_failed_canary(env):
    env.create_nodes(3)
    eds = ExtendedDaemonSet(env, env.namespace, "agent")

    def apply_manifest(image):
        text = render_manifest(image, MANUAL_VALIDATION)
        env.cluster.run_kubectl(
            "apply", "--server-side", "--field-manager=gitops", "-n", env.namespace, "-f-", stdin=text
        )
        stored = env.api.get(eds.path)
        assert stored["spec"] == json.loads(text)["spec"]
        return stored["metadata"]["generation"]

    apply_manifest("agent:1")
    eds.wait_for_rollout("agent:1", 3)
    apply_manifest("agent:2")
    eds.wait_for_canary("agent:2", 1)
    assert apply_manifest("agent:2") == 2
    assert env.run_plugin("abort", "agent").returncode == 0
    eds.wait_for_rollout("agent:1", 3)
    assert apply_manifest("agent:2") == 2
    assert_remains_true(
        "no pod is deleted and Stalled is True",
        lambda: not eds.deleted_pod_uids and eds.get_condition_status("Stalled") == "True",
        2,
    )

    apply_manifest("agent:1")
    wait_until("Ready=True", lambda: eds.get_condition_status("Ready") == "True")
    apply_manifest("agent:2")
    eds.wait_for_state("Canary Failed")
    assert_remains_true("reapplying the failed template deletes no pod", lambda: not eds.deleted_pod_uids, 2)


@pytest.mark.controller("--revert-failed-template")
def test_check_eds_fails_after_the_template_is_reverted(env):
    env.create_nodes(2)
    eds = env.deploy_eds(SHORT_CANARY | {"duration": "3s"})

    def run_check_eds():
        argv = [env.program_directory / "check-eds", "upgrade", "agent", "-n", env.namespace, "--interval=300ms"]
        return run_command(argv, {"KUBECONFIG": env.cluster.write_kubeconfig()})

    eds.update_template("crash:2")
    wait_until("the revert", lambda: get_image(env.api.get(eds.path)["spec"]["template"]) == "agent:1")
    eds.wait_for_rollout("agent:1", 2)
    env.restart_controller()
    failed = run_check_eds()
    assert failed.returncode == 1, failed
    assert "spec.template was reverted to the stable revision" in failed.stderr, failed
    assert env.run_plugin("status", "agent").returncode == 1
    eds.update_template("agent:3")
    assert run_check_eds().returncode == 0
    eds.wait_for_rollout("agent:3", 2)

    eds.patch_canary(duration="1h")
    eds.start_canary(1, "agent:4")
    assert env.run_plugin("abort", "agent").returncode == 0
    wait_until(
        "the second revert", lambda: "the controller reverted spec.template" in env.run_plugin("status", "agent").stdout
    )
    assert "when its template is applied" in env.run_plugin("canary", "retry", "agent").stdout
    wait_until("the failure to be cleared", lambda: env.run_plugin("status", "agent").returncode == 0, interval=0.5)
    eds.start_canary(1, "agent:4")


@pytest.mark.without_controller
def test_argo_cd_health_matches_the_conditions_in_every_state(env):
    env.create_nodes(2)
    eds = env.create_eds({"steps": [{"replicas": 1, "pause": {"duration": "1h"}}, {"replicas": 1, "pause": {}}]})

    def assert_health(reason, health, true_condition_type):
        def get_if_reason_matches():
            eds_object = env.api.get(eds.path)
            conditions = {condition["type"]: condition for condition in eds_object["status"].get("conditions", [])}
            is_observed = eds_object["status"]["observedGeneration"] == eds_object["metadata"]["generation"]
            return is_observed and conditions["Ready"]["reason"] == reason and (eds_object, conditions)

        eds_object, conditions = wait_until(f"the Ready condition to have reason {reason}", get_if_reason_matches)
        statuses = {
            condition_type: conditions[condition_type]["status"]
            for condition_type in ("Ready", "Reconciling", "Stalled")
        }
        assert statuses == {condition_type: str(condition_type == true_condition_type) for condition_type in statuses}
        assert get_argo_health(eds_object) == f"{health}\t{conditions[true_condition_type]['message']}"
        return eds_object

    unobserved_health = "Progressing\tWaiting for the controller to observe the current metadata.generation"
    initial = env.api.get(eds.path)
    assert get_argo_health(initial) == get_argo_health(initial | {"status": None}) == unobserved_health
    env.start_controller()
    complete = assert_health("Complete", "Healthy", "Ready")
    assert get_argo_health(complete | {"metadata": {"generation": 2}}) == unobserved_health
    assert get_argo_health(complete | {"status": complete["status"] | {"observedGeneration": None}}).startswith(
        "Healthy"
    )

    eds.update_template("unready:2")
    assert_health("Progressing", "Progressing", "Reconciling")
    eds.patch_canary(nodeSelector={"matchLabels": {"absent": "label"}})
    assert_health("Holding", "Progressing", "Reconciling")
    env.api.patch(eds.path, {"spec": {"strategy": {"progressDeadline": "1s"}}})
    assert_health("ProgressDeadlineExceeded", "Degraded", "Stalled")
    env.api.patch(eds.path, {"spec": {"strategy": {"progressDeadline": None, "canary": {"nodeSelector": None}}}})
    eds.update_template("agent:3")
    assert_health("Baking", "Progressing", "Reconciling")
    for annotation, reason in (("canary-paused", "Paused"), ("rollout-frozen", "Frozen")):
        eds.set_annotation(annotation, "true")
        assert_health(reason, "Suspended", "Reconciling")
    resume_annotations = {
        KEY_PREFIX + "canary-paused": "false",
        KEY_PREFIX + "canary-unpaused": "true",
        KEY_PREFIX + "rollout-frozen": None,
    }
    env.api.patch(eds.path, {"metadata": {"annotations": resume_annotations}})
    eds.set_annotation("canary-promote", eds.get_canary_revision() + "/0")
    assert_health("AwaitingApproval", "Suspended", "Reconciling")
    assert env.run_plugin("abort", "agent").returncode == 0
    failed = assert_health("CanaryFailed", "Degraded", "Stalled")
    assert get_argo_health(failed | {"metadata": {"generation": 99}}) == unobserved_health, (
        "an unobserved generation must take precedence over the failure"
    )
    eds.patch_canary(analysis={"webhooks": [{"name": "smoke", "provider": "absent", "path": "/"}]})
    assert_health("InvalidSpec", "Degraded", "Stalled")


def test_new_node_does_not_reset_the_ready_condition(env):
    env.create_node()
    eds = env.deploy_eds()
    env.cluster.run_kubectl("wait", "-n", env.namespace, "eds/agent", "--for=condition=Ready", "--timeout=30s")
    env.kubelet.unresponsive_nodes.add("n01")
    env.create_node()
    wait_until("the pod on the node", lambda: eds.get_status()["current"] == 2)
    assert eds.get_status()["ready"] == 1
    assert eds.get_condition_status("Ready") == "True"
    assert eds.get_condition_status("Reconciling") == "False"


def test_argo_cd_component_adds_the_health_script_to_argocd_cm(tmp_path):
    shutil.copytree(ARGO_CD_DIRECTORY, tmp_path / "health")
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}, "data": {"url": "unchanged"}}
    (tmp_path / "argocd.yaml").write_text(json.dumps(config))
    (tmp_path / "kustomization.yaml").write_text("{resources: [argocd.yaml], components: [health]}")
    config["data"]["resource.customizations.health.datadoghq.com_ExtendedDaemonSet"] = (
        ARGO_CD_DIRECTORY / "health.lua"
    ).read_text()
    assert yaml.safe_load(check_output([find_tool("kubectl"), "kustomize", tmp_path])) == config
