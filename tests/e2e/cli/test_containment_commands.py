"""`resume`, and what `status`, `get`, `logs`, `abort` and `undo` do when a release is faulty."""

import pytest

from framework.api import KEY_PREFIX, Json
from framework.endpoints import MockHttpServer
from framework.environment import ExtendedDaemonSet, TestEnvironment
from framework.fake_kubelet import get_timestamp
from framework.fixtures import MANUAL_VALIDATION, make_node_conditions, make_template
from framework.polling import wait_until


def wait_for_reason(eds: ExtendedDaemonSet, reason: str) -> None:
    wait_until(f"the Ready reason {reason}", lambda: eds.get_condition("Ready").get("reason") == reason)


def wait_for_status_text(env: TestEnvironment, text: str) -> str:
    def get_output_if_matching() -> str:
        stdout = env.run_plugin("status", "agent").stdout
        return stdout if text in stdout else ""

    return wait_until(f"`status` to print {text!r}", get_output_if_matching, interval=0.3)


def assert_resume_error(env: TestEnvironment, eds: ExtendedDaemonSet, expected_error: str) -> None:
    result = env.run_plugin("resume", "agent")
    assert (result.returncode, result.stdout) == (1, ""), result
    assert expected_error in result.stderr
    assert KEY_PREFIX + "resume" not in env.api.get(eds.path)["metadata"].get("annotations", {})


def assert_get_shows_reason(env: TestEnvironment, eds: ExtendedDaemonSet, reason: str) -> None:
    assert eds.get_status()["state"] == "Running"
    for table in env.check_plugin_output("get"), env.cluster.run_kubectl("get", "eds", "-n", env.namespace):
        assert reason in table.split() and "Running" not in table.split(), table


def halt_rollout(env: TestEnvironment) -> ExtendedDaemonSet:
    """Returns an EDS on 4 nodes whose revision agent:2 is halted, because it crashes outside its canary node."""
    env.create_nodes(4)
    canary = MANUAL_VALIDATION | {"autoPause": {"maxRestarts": 1}, "autoFail": {"maxRestarts": 1}}
    eds = env.deploy_eds(canary, {"maxUnavailable": 1})
    assert "Running" in env.cluster.run_kubectl("get", "eds", "-n", env.namespace).split()
    (canary_node,) = eds.start_canary(1)
    wait_for_reason(eds, "AwaitingApproval")
    env.kubelet.should_crash = lambda pod: (
        pod["spec"]["containers"][0]["image"] == "agent:2" and pod["spec"].get("nodeName") != canary_node
    )
    env.check_plugin_output("canary", "validate", "agent")
    wait_for_reason(eds, "Halted")
    return eds


def test_resume_refuses_unless_the_controller_stopped_the_rollout(env: TestEnvironment):
    env.create_nodes(2)
    eds = env.deploy_eds(MANUAL_VALIDATION)
    assert_resume_error(env, eds, "has nothing to resume")
    for command in ("pause-rolling-update", "freeze-rollout"):
        env.check_plugin_output(command, "agent")
        assert_resume_error(env, eds, f'run "kubectl eds un{command} agent -n')
        env.check_plugin_output("un" + command, "agent")
    eds.start_canary(1)
    env.check_plugin_output("canary", "pause", "agent")
    assert_resume_error(env, eds, 'run "kubectl eds canary unpause agent -n')
    env.check_plugin_output("canary", "fail", "agent")
    assert_resume_error(env, eds, 'has failed; apply a fix, or run "kubectl eds canary retry agent -n')


def test_resume_lifts_an_automatic_pause_and_leaves_auto_pause_enabled(env: TestEnvironment):
    env.create_nodes(2)
    eds = env.deploy_eds(MANUAL_VALIDATION | {"autoPause": {"maxRestarts": 1}, "autoFail": {"enabled": False}})
    (node,) = eds.start_canary(1)
    for _ in range(2):
        env.kubelet.should_crash = lambda pod: pod["spec"]["containers"][0]["image"] == "agent:2"
        env.kubelet.update_pod_status(eds.get_pod_on_node(node))
        eds.wait_for_state("Canary Paused")
        env.kubelet.should_crash = lambda _: False
        wait_until(
            "the pod to recover",
            lambda: node in eds.get_ready_images() or env.kubelet.update_pod_status(eds.get_pod_on_node(node)),
            interval=0.5,
        )
        wait_for_status_text(env, "kubectl eds resume agent")
        assert "lifts the automatic pause of canary" in env.check_plugin_output("resume", "agent")
        eds.wait_for_state("Canary")


def test_halt_is_reported_until_resume_lifts_it(env: TestEnvironment):
    eds = halt_rollout(env)
    assert_get_shows_reason(env, eds, "Halted")
    status = env.run_plugin("status", "agent")
    assert status.returncode == 1 and "or: kubectl eds resume agent" in status.stdout, status
    env.kubelet.should_crash = lambda _: False
    wait_until("the broken pod to be replaced", lambda: len(eds.get_ready_images()) == 4)
    assert "lifts the halt of revision" in env.check_plugin_output("resume", "agent")
    assert "4/4 updated" in env.check_plugin_output("status", "agent", "--timeout=60s")


def test_abort_and_undo_report_that_the_halt_remains(env: TestEnvironment):
    eds = halt_rollout(env)
    eds.start_canary(1, "agent:3")
    for command in ("abort", "undo"):
        result = env.run_plugin(command, "agent", *(["--force"] if command == "abort" else []))
        assert result.returncode == 0 and "stays halted" in result.stderr, result
    wait_for_reason(eds, "Halted")


def test_resume_names_the_unhealthy_node_that_the_rollout_waits_for(env: TestEnvironment):
    env.create_nodes(3)
    eds = env.deploy_eds(None, {"maxUnavailable": 1})
    env.kubelet.should_crash = lambda pod: pod["spec"]["containers"][0]["image"] == "agent:2"
    eds.update_template("agent:2")
    (node,) = wait_until("a pod of agent:2", lambda: eds.get_nodes_running("agent:2"))
    env.simulate_node_failure(node)
    env.kubelet.should_crash = lambda _: False
    wait_for_status_text(env, "Next: kubectl eds resume agent")
    assert f"stops waiting for 1 unhealthy or ineligible node: {node}\n" in env.check_plugin_output("resume", "agent")
    eds.wait_for_ready_pods("agent:2", 2)


def test_status_does_not_report_success_without_available_pods(env: TestEnvironment):
    env.create_nodes(2)
    eds = env.deploy_eds()
    env.kubelet.should_crash = lambda _: True
    for pod in eds.get_pods():
        env.kubelet.update_pod_status(pod)
    wait_for_reason(eds, "NoAvailablePods")
    assert wait_for_status_text(env, "container main").startswith("NO AVAILABLE PODS")
    assert env.run_plugin("status", "agent").returncode == 4
    assert_get_shows_reason(env, eds, "NoAvailablePods")

    env.api.patch(eds.path, {"spec": {"strategy": {"progressDeadline": "2s"}}})
    wait_for_reason(eds, "Degraded")
    status = env.run_plugin("status", "agent")
    assert status.returncode == 1 and status.stdout.startswith("DEGRADED"), status
    assert_get_shows_reason(env, eds, "Degraded")


def test_status_reports_no_eligible_nodes(env: TestEnvironment):
    wait_for_reason(env.create_eds(), "NoEligibleNodes")
    assert env.check_plugin_output("status", "agent").startswith("NO ELIGIBLE NODES")


def test_status_lists_a_broken_stable_pod_during_a_canary(env: TestEnvironment):
    nodes = env.create_nodes(3)
    eds = env.deploy_eds(MANUAL_VALIDATION)
    node = min(nodes - eds.start_canary(1))
    waiting = {"reason": "CreateContainerError", "message": "no \u202edevice"}
    container = {"name": "main", "image": "agent:1", "imageID": "", "ready": False, "restartCount": 0}
    status: Json = {
        "conditions": [{"type": "Ready", "status": "False"}],
        "containerStatuses": [container | {"state": {"waiting": waiting}}],
    }
    env.kubelet.unresponsive_nodes.add(node)
    env.patch_pod_status(eds.get_pod_on_node(node), status)
    stdout = wait_for_status_text(env, "1 of 2 pods of agent:1 not Ready")
    assert f"  {node}  CreateContainerError, container main: no \\xe2\\x80\\xaedevice\n" in stdout
    assert "\u202e" not in stdout


@pytest.mark.parametrize("restart_policy", [None, "Always"], ids=["init-container", "sidecar"])
def test_status_and_logs_select_the_failing_container(env: TestEnvironment, restart_policy: str | None):
    with MockHttpServer(lambda _: (200, "panic"), env.cluster.create_server_tls_context()) as kubelet:
        node = env.create_node()
        node_status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet.server_port}},
            "conditions": make_node_conditions(True, get_timestamp()),
        }
        env.api.patch(f"/api/v1/nodes/{node}/status", {"status": node_status})
        eds = env.deploy_eds()
        eds.update_template(
            "agent:2", initContainers=[{"name": "proxy", "image": "crash:1", "restartPolicy": restart_policy}]
        )
        assert "Next: kubectl eds logs agent" in wait_for_status_text(env, "restarts, container proxy")
        result = wait_until(
            "`logs` to read the previous run during the backoff",
            lambda: "previous run" in (result := env.run_plugin("logs", "agent")).stderr and result,
            interval=0.3,
        )
        assert result.stdout == f"[{node}] panic\n"
        assert kubelet.requests[-1].path.endswith("/proxy?previous=true&tailLines=20")
        env.check_plugin_output("logs", "agent", "-c", "main")
        assert kubelet.requests[-1].path.endswith("/main?tailLines=20")


def test_abort_requires_force_for_a_first_install_that_never_worked(env: TestEnvironment):
    env.create_nodes(2)
    eds = env.create_eds(template=make_template("unready:1"))
    wait_until("the pods of unready:1", lambda: len(eds.get_nodes_running("unready:1")) == 2)
    eds.update_template("agent:2")
    eds.wait_for_rollout("agent:2", 2)
    result = env.run_plugin("abort", "agent")
    assert result.returncode == 1 and "(unready:1) has never completed a rollout" in result.stderr, result
    assert env.run_plugin("status", "agent").returncode != 1
    env.check_plugin_output("abort", "agent", "--force")
    wait_until("the rollback", lambda: eds.get_nodes_running("unready:1"))


@pytest.mark.parametrize(
    ("window", "suffix"), [(1, "it is rolled out without a canary"), (0, "it starts with a canary")]
)
def test_undo_and_plan_predict_the_rollback_window(env: TestEnvironment, window: int, suffix: str):
    env.create_nodes(2)
    eds = env.deploy_eds(MANUAL_VALIDATION, rollbackWindow={"revisions": window})
    wait_for_reason(eds, "Complete")
    manifest = env.cluster.run_kubectl("get", "eds/agent", "-n", env.namespace, "-oyaml")
    eds.start_canary(1)
    env.check_plugin_output("canary", "validate", "agent", "--force")
    eds.wait_for_rollout("agent:2", 2)
    wait_until(
        "the ERS of agent:1 to have no pod",
        lambda: sum(ers["status"]["current"] for ers in env.list_objects("extendeddaemonsetreplicasets")) == 2,
    )
    plan = env.check_plugin_output("plan", "-f-", stdin=manifest)
    assert ("rolled out without a canary" in plan, "Nodes per step" in plan) == (window == 1, window == 0), plan
    assert env.check_plugin_output("undo", "agent").endswith(f"; {suffix}\n")
    if window:
        eds.wait_for_rollout("agent:1", 2)
    else:
        eds.wait_for_canary("agent:1", 1)
