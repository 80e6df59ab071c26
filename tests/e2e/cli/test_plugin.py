"""check-eds, and the commands of kubectl-eds other than `plan` and `migrate`."""

import json
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from framework import ROOT
from framework.api import GROUP_PATH, KEY_PREFIX
from framework.endpoints import MockHttpServer
from framework.fake_kubelet import get_image
from framework.fault_proxy import HttpProxy
from framework.fixtures import MANUAL_VALIDATION, make_daemonset, make_template
from framework.polling import wait_until
from framework.processes import check_output, find_tool, run_command

MANIFEST = """\ufeff# A ConfigMap and a DaemonSet.
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {enabled: "on", mode: "0755", script: "a\\nb\\n", empty: ""}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: &labels {app: agent}}
  minReadySeconds: 1
  updateStrategy: {rollingUpdate: {maxUnavailable: 50%}}
  template:
    metadata: {labels: *labels}
    spec:
      containers: [{name: main, image: "agent:1", env: [{name: DEBUG, value: "no"}]}]
""".replace("\n", "\r\n")


def assert_plugin_error(env, expected_error, *args, **options):
    result = env.run_plugin(*args, **options)
    assert (result.returncode, result.stdout) == (1, ""), result
    assert result.stderr.startswith("Error: ")
    assert expected_error in result.stderr


def parse_table(table):
    """Returns each row as a dict. The offsets of the headings delimit the columns."""
    heading, *lines = table.splitlines()
    starts = {match[0]: match.start() for match in re.finditer(r"\S+(?: \S+)*", heading)}
    ends = [*list(starts.values())[1:], None]
    return [
        {name: line[start:end].strip() for (name, start), end in zip(starts.items(), ends, strict=True)}
        for line in lines
    ]


def get_annotations(eds):
    return {
        key.removeprefix(KEY_PREFIX): value
        for key, value in eds.api.get(eds.path)["metadata"].get("annotations", {}).items()
    }


def wait_for_revision_counts(env, column, counts):
    """Waits until `column` of `get-ers` has `counts`. ERS status is updated separately from the EDS status."""
    wait_until(
        f"{column} to be {counts}",
        lambda: sorted(int(row[column]) for row in parse_table(env.check_plugin_output("get-ers"))) == counts,
        interval=0.3,
    )


def wait_for_status_heading(env, heading):
    return wait_until(
        f"`status` to print {heading}",
        lambda: (result := env.run_plugin("status", "agent")).stdout.startswith(heading) and result,
        interval=0.3,
    )


def run_check_eds(env, name="agent", port=None, **env_vars):
    argv = [env.program_directory / "check-eds", "upgrade", name, "-n", env.namespace, "--interval=200ms"]
    return run_command(argv, {"KUBECONFIG": env.cluster.write_kubeconfig(port=port), **env_vars})


@pytest.mark.parametrize(
    ("command_line", "expected_error"),
    [
        ("canary stop agent", 'unknown command "canary stop agent"'),
        ("nonexistent", "unknown command"),
        ("abort", "NAME is required"),
        ("get a b", 'unexpected argument "b"'),
        ("get ds/agent", "expected NAME or eds/NAME"),
        ("get -o xml", "expected json, yaml or wide"),
        ("get --colour", "Unknown option --colour"),
        ("canary promote agent --force=no", "--force: expected true or false"),
        ("get -n", "--namespace requires a value"),
        ("get --request-timeout soon", "--request-timeout: expected a duration"),
        ("pods agent --select=all", "--select must be"),
        ("status agent --timeout 1d", "--timeout: expected a duration"),
        ("migrate ds/agent --timeout=-1s", "--timeout: must not be negative"),
        ("\x1b[2J", r'"\x1b[2J"'),
    ],
)
def test_invalid_command_line_is_rejected_before_connecting(program_directory, command_line, expected_error):
    result = run_command([program_directory / "kubectl-eds", *command_line.split()], {"KUBECONFIG": os.devnull})
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("Error: ")
    assert expected_error in result.stderr


def test_each_command_has_help_with_an_example(program_directory):
    commands = re.findall(
        r"^  ([a-z-]+(?: [a-z]+)?)  +[A-Z]", check_output([program_directory / "kubectl-eds"]), re.MULTILINE
    )
    assert {"get", "canary fail", "migrate", "resume", "completion"} < set(commands)
    for command in commands:
        help_text = check_output([program_directory / "kubectl-eds", "help", *command.split()])
        assert f"Examples:\n  kubectl eds {command} " in help_text


@pytest.mark.without_controller
def test_bash_and_kubectl_complete_commands_flags_and_names(env):
    env.create_eds()
    env.api.create(env.get_collection_path("daemonsets"), make_daemonset("old"))
    env_vars = {
        "PATH": f"{env.program_directory}:{ROOT / 'cli'}:{os.environ['PATH']}",
        "KUBECONFIG": env.cluster.write_kubeconfig(),
    }
    script = 'source <(kubectl-eds completion bash); COMP_POINT=${#COMP_LINE}; _kubectl-eds; echo "${COMPREPLY[@]}"'
    for command_prefix, completions in {
        "can": "canary",
        "resu": "resume",
        f"-n {env.namespace} resume ": "agent",
        "canary p": "pods promote pause",
        "undo --to": "--to-revision --token",
        "get -o ": "json yaml wide",
        f"-n {env.namespace} canary fail ": "agent",
        f"get -n {env.namespace[:-1]}": env.namespace,
        f"get --namespace={env.namespace[:-1]}": env.namespace,
        "pods agent --select=": "canary not-ready",
        "get --output=j": "json",
        f"-n {env.namespace} status --watch=": "",
        f"-n {env.namespace} status eds/": "eds/agent",
        f"-n {env.namespace} status ds/": "",
        f"-n {env.namespace} migrate ds/": "ds/old",
        f"-n {env.namespace} plan daemonset/o": "daemonset/old",
    }.items():
        stdout = check_output(["bash", "-c", script], env_vars | {"COMP_LINE": f"kubectl-eds {command_prefix}"})
        assert stdout.strip() == completions
    assert check_output([find_tool("kubectl"), "__complete", "eds", "canary", "re"], env_vars).startswith("retry\t")


@pytest.mark.without_controller
def test_get_prints_tables_json_and_yaml(env):
    assert parse_table(env.check_plugin_output("get")) == []
    env.create_eds(annotations={"note": "yes"})
    other_eds = env.create_eds(namespace=env.create_namespace())
    (row,) = parse_table(env.check_plugin_output("get", "eds/agent", "-owide"))
    assert re.fullmatch(r"\d+ (milli)?seconds?", row.pop("AGE"))
    assert row == {
        "NAMESPACE": env.namespace,
        "NAME": "agent",
        **dict.fromkeys(["DESIRED", "CURRENT", "READY", "UP-TO-DATE", "AVAILABLE", "IGNORED UNRESPONSIVE NODES"], "0"),
        **dict.fromkeys(["STATUS", "REASON", "ACTIVE RS"], ""),
        "CANARY RS": "-",
        "IMAGES": "agent:1",
    }
    assert {env.namespace, other_eds.namespace} <= {
        row["NAMESPACE"] for row in parse_table(env.check_plugin_output("get", "-A"))
    }
    kubectl = env.cluster.run_kubectl
    stored = json.loads(kubectl("get", "eds/agent", "-n", env.namespace, "-ojson"))
    assert json.loads(env.check_plugin_output("get", "-o", "json"))["items"] == [stored]
    as_yaml = env.check_plugin_output("get", "agent", "-o=yaml")
    assert json.loads(kubectl("create", "--dry-run=client", "-ojson", "-f-", stdin=as_yaml)) == stored
    assert_plugin_error(env, "not found", "get", "absent")


@pytest.mark.without_controller
def test_convert_prints_a_manifest_that_the_server_accepts(env):
    converted = env.check_plugin_output("convert", "-f", "-", stdin=MANIFEST)
    env.cluster.run_kubectl("apply", "-n", env.namespace, "-f-", stdin=converted)
    settings = env.api.get(f"/api/v1/namespaces/{env.namespace}/configmaps/settings")["data"]
    assert settings == {"enabled": "on", "mode": "0755", "script": "a\nb\n", "empty": ""}
    spec = env.api.get(f"{GROUP_PATH}/namespaces/{env.namespace}/extendeddaemonsets/agent")["spec"]
    assert spec["template"]["spec"]["containers"][0]["env"] == [{"name": "DEBUG", "value": "no"}]
    assert (spec.get("selector"), spec["strategy"]["rollingUpdate"]["maxUnavailable"]) == (None, "50%")
    assert_plugin_error(env, ":12: spec.minReadySecs", "convert", "-f-", stdin=MANIFEST.replace("Seconds", "Secs"))
    assert_plugin_error(env, "no apps/v1 DaemonSet", "convert", "-f-", stdin=converted)


@pytest.mark.parametrize("rejection", [(429, "TooManyRequests"), (503, "ServiceUnavailable", 1)])
@pytest.mark.without_controller
def test_throttled_requests_are_retried(env, rejection):
    env.create_eds()
    with HttpProxy(env.cluster) as proxy:
        proxy.reject_requests(lambda _: len(proxy.requests) <= 2, *rejection)
        env.check_plugin_output("history", "agent", proxy=proxy)
    assert len(proxy.requests) == 4


@pytest.mark.without_controller
def test_suggested_commands_include_the_connection_flags(env, tmp_path):
    env.create_eds()
    config = tmp_path / "my config"
    config.write_text(Path(env.cluster.write_kubeconfig()).read_text())
    stdout = env.run_plugin("status", "agent", "--kubeconfig", config).stdout
    assert f"Next: kubectl eds status agent -n {env.namespace} --kubeconfig '{config}' --watch" in stdout
    assert_plugin_error(env, f"not found in namespace {env.namespace}", "status", "absent")
    assert_plugin_error(env, "sign in again", "get", "--token", "expired")


@pytest.mark.without_controller
def test_status_times_out_on_an_unresponsive_server(env):
    env.create_eds()
    with HttpProxy(env.cluster) as proxy:
        proxy.handler = lambda request: request.forward() if len(proxy.requests) <= 2 else time.sleep(30)
        result = env.run_plugin("status", "agent", "--timeout=5s", proxy=proxy)
    assert result.returncode == 4
    assert "timed out" in result.stderr


@pytest.mark.without_controller
def test_logs_lists_unready_pods_first_and_escapes_control_characters(env):
    tls_context = env.cluster.create_server_tls_context()
    with MockHttpServer(lambda _: (200, "one\r\n\x1b[2Jtwo"), tls_context) as kubelet:
        node_status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet.server_port}},
        }
        eds = env.create_eds()
        assert_plugin_error(env, "no pod", "logs", "agent")
        for node in env.create_nodes(3):
            env.api.patch(f"/api/v1/nodes/{node}/status", {"status": node_status})
            env.create_pod(node, {KEY_PREFIX + "name": "agent"})
        wait_until("the pods", lambda: len(eds.get_ready_images()) == 3)
        env.mark_pod_unready(eds.get_pod_on_node("n02"))
        wait_until(
            "the update to reach the watch cache, which `logs` reads", lambda: "n02" not in eds.get_ready_images()
        )
        assert (
            env.check_plugin_output("logs", "agent", "--max-pods=1", "-p", "--tail=5")
            == "[n02] one\n[n02] \\x1b[2Jtwo\n"
        )
        assert kubelet.requests[0].path.endswith("/main?previous=true&tailLines=5")
        assert env.check_plugin_output("logs", "agent", "--node=n01").startswith("[n01] one")
        assert_plugin_error(env, "not a valid node name", "logs", "agent", "--node=n01,spec.nodeName=n02")
        assert env.check_plugin_output("logs", "agent", "-f").count("one") == 3
        result = env.run_plugin("logs", "agent", "-c", "absent")
        assert (result.returncode, result.stderr.splitlines()[-1]) == (1, "Error: 3 of 3 logs could not be read")


@pytest.mark.without_controller
def test_pods_reads_nodes_in_one_list_and_gets_a_mismatched_hostname_by_name(env):
    eds = env.create_eds()
    for node in [*env.create_nodes(5), env.create_node({"kubernetes.io/hostname": "another"})]:
        env.create_pod(node, {KEY_PREFIX + "name": "agent"})
    wait_until("the pods", lambda: len(eds.get_ready_images()) == 6)
    for pod in eds.get_pods():
        env.mark_pod_unready(pod)
    wait_until("the update to reach the watch cache, which `pods` reads", lambda: not eds.get_ready_images())
    with HttpProxy(env.cluster) as proxy:
        table = env.check_plugin_output("pods", "agent", "--select=not-ready", proxy=proxy)
    assert [row["NODE READY"] for row in parse_table(table)] == ["true"] * 6
    assert sum("/nodes" in request.path for request in proxy.requests) == 2


def test_without_a_canary_pause_and_freeze_work_and_canary_commands_fail(env):
    env.create_nodes(2)
    eds = env.deploy_eds(MANUAL_VALIDATION)
    for command in ("validate", "promote", "pause", "unpause", "fail", "pods"):
        assert_plugin_error(env, "no canary running", "canary", command, "agent")
    assert_plugin_error(env, "no canary running", "diff", "agent")
    assert_plugin_error(env, "has not failed", "canary", "retry", "agent")
    assert_plugin_error(env, "no earlier revision", "abort", "agent")
    assert_plugin_error(env, "no earlier revision", "undo", "agent")
    for command, state in (("pause-rolling-update", "RollingUpdate Paused"), ("freeze-rollout", "Rollout frozen")):
        assert_plugin_error(env, "is not", "un" + command, "agent")
        env.check_plugin_output(command, "agent")
        eds.wait_for_state(state)
        assert_plugin_error(env, "already", command, "agent")
        env.check_plugin_output("un" + command, "agent")
        eds.wait_for_state("Running")
    assert get_annotations(eds) == {"rolling-update-paused": "false", "rollout-frozen": "false"}


def test_unhealthy_canary_is_reported_failed_and_retried(env, tmp_path, monkeypatch):
    env.create_nodes(2, {"kubernetes.io/arch": "amd64"})
    arm_node = env.create_node({"kubernetes.io/arch": "arm64"})
    eds = env.deploy_eds(MANUAL_VALIDATION | {"replicas": 3})
    eds.start_canary(3)
    assert wait_for_status_heading(env, "AWAITING APPROVAL").returncode == 3
    env.mark_pod_unready(eds.get_pod_on_node(arm_node))
    assert_plugin_error(env, f"not Ready on 1 of 3 nodes ({arm_node}", "canary", "validate", "agent")
    wait_until(
        "`status` to name the distinguishing label",
        lambda: "only node with kubernetes.io/arch=arm64" in env.run_plugin("status", "agent").stdout,
    )
    assert f"Node {arm_node} is a canary" in env.run_plugin("status", "agent", "--node", arm_node).stdout
    wait_for_status_heading(env, "CANARY")
    assert env.run_plugin("status", "agent", "--watch", "--timeout=5s").returncode == 4
    (row,) = parse_table(env.check_plugin_output("pods", "agent", "--select=not-ready"))
    assert (row["NODE"], row["NODE READY"], row["PHASE"]) == (arm_node, "true", "Running")
    assert [row["READY"] for row in parse_table(env.check_plugin_output("canary", "pods", "agent"))] == ["1/1"] * 3

    monkeypatch.setenv("TMPDIR", str(tmp_path))
    diff = env.check_plugin_output("diff", "agent")
    assert re.search(r"image: agent:1\s+\|.*image: agent:2", diff)
    assert "\x1b" not in diff
    assert "agent:2" in Path(diff.split()[-1]).read_text()

    assert_plugin_error(env, "canary running", "freeze-rollout", "agent")
    env.check_plugin_output("canary", "pause", "agent")
    assert wait_for_status_heading(env, "PAUSED").returncode == 4
    assert_plugin_error(env, "already paused", "canary", "pause", "agent")
    assert "unpaused; auto-pause is now disabled" in env.check_plugin_output("canary", "unpause", "agent")
    eds.wait_for_state("Canary")
    assert_plugin_error(env, "not paused", "canary", "unpause", "agent")

    for _ in range(2):  # the second time, the ERS already has the condition
        env.check_plugin_output("canary", "fail", "agent")
        failed = env.run_plugin("status", "agent")
        assert failed.returncode == 1
        assert "Manually failed" in failed.stdout
        eds.wait_for_ready_pods("agent:1", 3)
        assert run_check_eds(env).returncode == 1
        assert_plugin_error(env, "has failed", "restart", "agent")
        env.check_plugin_output("canary", "retry", "agent")
        assert env.run_plugin("status", "agent", "--watch").returncode == 3
        eds.wait_for_canary("agent:2", 3)


def test_retry_between_two_reads_is_not_reported_as_a_failure(env):
    env.create_nodes(2)
    eds = env.deploy_eds(MANUAL_VALIDATION)
    eds.start_canary(1)
    env.check_plugin_output("canary", "fail", "agent")
    eds.wait_for_state("Canary Failed")

    def retry_canary_before_eds_read(request):
        if request.resource == "extendeddaemonsets":
            env.check_plugin_output("canary", "retry", "agent")
            wait_for_status_heading(env, "AWAITING APPROVAL")
        request.forward()

    with HttpProxy(env.cluster) as proxy:
        proxy.handler = retry_canary_before_eds_read
        status = env.run_plugin("status", "agent", proxy=proxy)
    assert status.returncode == 3, status


def test_unpause_clears_an_automatic_pause_regardless_of_annotations(env):
    env.create_nodes(2)
    eds = env.deploy_eds(MANUAL_VALIDATION)
    eds.start_canary(1, "nopull:2")
    eds.wait_for_state("Canary Paused")
    eds.set_annotation("canary-paused", "false")
    env.check_plugin_output("canary", "unpause", "agent")
    eds.wait_for_state("Canary")


def test_pipeline_promotes_each_step(env):
    env.create_nodes(4)
    eds = env.create_eds({"steps": [{"replicas": replicas, "pause": {}} for replicas in (1, 2, 3)]})
    assert env.check_plugin_output("status", "agent", "--watch").endswith("4/4 updated, 4/4 available  agent:1\n")
    eds.update_template("agent:2")
    with ThreadPoolExecutor() as pool:
        check_eds_future = pool.submit(run_check_eds, env, NODE_COMPLETION_MIN="1")
        for step, command in ((1, "promote"), (2, "validate")):
            status_result = env.run_plugin("status", "agent", "--watch")
            assert status_result.returncode == 3, status_result
            assert f"AWAITING APPROVAL step {step}/3" in status_result.stdout, status_result
            assert_plugin_error(env, "(revision 2), not 1", "canary", command, "agent", "--revision=1")
            assert not check_eds_future.done()
            env.check_plugin_output("canary", command, "agent", "--revision=2")
        assert env.check_plugin_output("status", "agent", "--watch").endswith("4/4 updated, 4/4 available  agent:2\n")
        assert check_eds_future.result().returncode == 0
    assert re.match(rf"\[\S+Z\] ExtendedDaemonset '{env.namespace}/agent': ", check_eds_future.result().stdout)
    assert "4 of 4 pods" in check_eds_future.result().stdout.splitlines()[-1]


def test_history_undo_and_restart(env):
    env.create_nodes(2, {"kubernetes.io/arch": "amd64"})
    eds = env.deploy_eds(MANUAL_VALIDATION, rollbackWindow={"revisions": 0})
    initial_spec = env.api.get(eds.path)["spec"]
    spec_patch = {"template": make_template("agent:2", hostPID=True), "nodeProfile": {"architectures": ["amd64"]}}
    env.api.patch(eds.path, {"spec": spec_patch})
    wait_for_status_heading(env, "AWAITING APPROVAL")
    env.check_plugin_output("canary", "validate", "agent")
    eds.wait_for_rollout("agent:2", 2)
    history = [
        (row["REVISION"], row["STATUS"], row["IMAGES"])
        for row in parse_table(env.check_plugin_output("history", "agent"))
    ]
    assert history == [("1", "-", "agent:1"), ("2", "active", "agent:2")]
    wait_until(
        "the CURRENT count of the new revision",
        lambda: max(row["CURRENT"] for row in parse_table(env.check_plugin_output("get-ers"))) == "2",
        interval=0.3,
    )
    assert_plugin_error(env, "no revision 9", "undo", "agent", "--to-revision=9")

    env.check_plugin_output("undo", "agent")
    assert env.api.get(eds.path)["spec"] == initial_spec
    eds.wait_for_canary("agent:1", 1)
    env.check_plugin_output("undo", "agent", "--now")  # during a canary, undo targets the active revision
    eds.wait_for_rollout("agent:2", 2)
    assert env.api.get(eds.path)["spec"] == initial_spec | spec_patch
    oldest_revision = parse_table(env.check_plugin_output("history", "agent"))[0]["REVISION"]
    env.check_plugin_output("undo", "agent", "--to-revision", oldest_revision, "--now")
    eds.wait_for_rollout("agent:1", 2)

    env.check_plugin_output("restart", "agent")
    assert env.run_plugin("status", "agent", "--watch").returncode == 3
    wait_until("one new pod", lambda: len(eds.deleted_pod_uids) == 1 and len(eds.get_ready_images()) == 2)


def test_abort_rolls_back_a_completed_rollout(env):
    env.create_nodes(3)
    eds = env.deploy_eds()
    eds.update_template("agent:2")
    eds.wait_for_rollout("agent:2", 3)
    env.check_plugin_output("abort", "agent")
    eds.wait_for_ready_pods("agent:1", 3)
    assert get_image(env.api.get(eds.path)["spec"]["template"]) == "agent:2"
    assert (env.run_plugin("status", "agent").returncode, run_check_eds(env).returncode) == (1, 1)
    assert_plugin_error(env, "already failed", "abort", "agent")
    env.check_plugin_output("undo", "agent")
    env.check_plugin_output("status", "agent", "--watch")
    assert_plugin_error(env, "has failed", "undo", "agent", "--to-revision=2")
    assert_plugin_error(env, "no failed revision 3", "canary", "retry", "agent", "--revision=3")
    env.check_plugin_output("canary", "retry", "agent", "--revision=2")
    wait_until(
        "`undo` to accept revision 2",
        lambda: env.run_plugin("undo", "agent", "--to-revision=2").returncode == 0,
        interval=0.3,
    )
    eds.wait_for_rollout("agent:2", 3)


@pytest.mark.parametrize("command", ["abort", "canary fail"])
def test_failing_a_frozen_rollout_reports_that_the_pods_remain(env, command):
    env.create_nodes(2)
    eds = env.deploy_eds(MANUAL_VALIDATION)
    eds.start_canary(1)
    assert "was not paused; auto-pause is now disabled" in env.check_plugin_output("canary", "unpause", "agent")
    eds.set_annotation("rollout-frozen", "true")
    stdout = env.check_plugin_output(*command.split(), "agent")
    assert 'the rollback is blocked because the rollout is frozen; run "kubectl eds unfreeze-rollout agent -n' in stdout
    assert "Next: kubectl eds unfreeze-rollout agent" in wait_for_status_heading(env, "FAILED").stdout


def test_rollback_to_a_never_ready_revision_suggests_a_ready_one(env):
    env.create_nodes(3)
    eds = env.deploy_eds(None, {"maxUnavailable": 1})
    for image in ("unready:2", "unready:3"):
        eds.update_template(image)
        wait_until(f"a pod of {image}", lambda image=image: eds.get_nodes_running(image))
    wait_for_revision_counts(env, "READY", [0, 0, 2])
    for command, exit_code in (("abort", 1), ("abort --force", 0), ("undo", 0)):
        result = env.run_plugin(*command.split(), "agent")
        assert result.returncode == exit_code, result
        assert f"undo agent -n {env.namespace} --to-revision 1 --now" in result.stderr, result
    assert env.run_plugin("undo", "agent", "--to-revision", "1", "--now").stderr == ""
    eds.wait_for_rollout("agent:1", 3)


def test_rolling_update_during_a_canary_can_be_paused_and_frozen(env):
    env.create_nodes(4)
    eds = env.deploy_eds(None, {"maxUnavailable": 1})
    eds.update_template("unready:2")
    wait_until("a pod of unready:2", lambda: eds.get_nodes_running("unready:2"))
    eds.patch_canary(**MANUAL_VALIDATION)
    eds.start_canary(1, "agent:3")
    wait_for_revision_counts(env, "DESIRED", [0, 1, 3])
    for command in ("pause-rolling-update", "freeze-rollout"):
        env.check_plugin_output(command, "agent")
    assert get_annotations(eds) == {"rolling-update-paused": "true", "rollout-frozen": "true"}
    for command in ("unpause-rolling-update", "unfreeze-rollout"):
        env.check_plugin_output(command, "agent")


def test_status_suggests_undo_when_new_pods_are_rejected(env):
    env.create_nodes(2)
    eds = env.deploy_eds()
    eds.update_template("agent:2", priorityClassName="absent")
    wait_until(
        "`status` to suggest `undo`",
        lambda: "Next: kubectl eds undo agent" in env.run_plugin("status", "agent").stdout,
        interval=0.3,
    )


def test_status_and_check_eds_wait_for_the_observed_generation(env):
    env.create_node()
    eds = env.deploy_eds()
    with HttpProxy(env.cluster) as proxy:
        proxy.reject_requests(lambda _: len(proxy.requests) in (1, 3), 500, "InternalError")
        assert run_check_eds(env, port=proxy.port, NODE_COMPLETION_PCT="not-a-number").stdout.count("injected") == 2
    assert run_check_eds(env).returncode == 0
    assert "not found" in run_check_eds(env, "absent").stderr
    env.controller.shut_down()
    eds.update_template("agent:2")
    assert wait_for_status_heading(env, "WAITING").returncode == 4
    timed_out = run_check_eds(env, CHECK_TIMEOUT_MINUTES="0.01")
    assert timed_out.returncode == 1
    assert timed_out.stderr.startswith("Error: timed out")
