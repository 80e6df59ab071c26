"""The controller process: flags, exit codes, HTTP endpoints and startup."""

import json
import socket
import subprocess
import threading
from contextlib import ExitStack

import pytest

from framework.api import GROUP_PATH
from framework.cluster import Controller
from framework.endpoints import fetch_path, scrape_metrics
from framework.polling import assert_remains_true, wait_until
from framework.processes import build_env_vars, check_output, find_tool, reserve_port, run_command

STANDALONE_FLAGS = ["--enable-leader-election=false", "--metrics-addr=0"]


@pytest.fixture
def offline_env_vars(tmp_path):
    """Environment variables with a kubeconfig for a loopback port on which no server listens."""
    (tmp_path / "config").write_text(json.dumps({
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": f"https://127.0.0.1:{reserve_port()}"}}],
    }))  # fmt: skip
    return {"KUBECONFIG": str(tmp_path / "config"), "KUBERNETES_SERVICE_HOST": None}


@pytest.fixture
def offline_controller(program_directory, offline_env_vars, tmp_path):
    """A running controller that cannot connect to its API server."""
    controller = Controller([program_directory / "eds-controller"], tmp_path / "log", [], offline_env_vars)
    try:
        wait_until("/metrics to respond", lambda: fetch_path(controller.metrics_port, "/metrics")[0] == 200)
        yield controller
    finally:
        controller.shut_down()


@pytest.mark.parametrize(
    ("flags", "exit_code", "expected_text"),
    [
        (["-version"], 0, "Git commit: "),
        (["--help"], 0, "--revert-failed-template"),
        (["--unknown-flag"], 2, "--unknown-flag"),
        (["--logEncoder", "xml"], 1, "--logEncoder"),
        (["--metrics-addr=0"], 1, "--leader-election-namespace"),
        ([*STANDALONE_FLAGS, "--kubeconfig=missing"], 1, "missing"),
        ([*STANDALONE_FLAGS, "--metrics-addr=8080"], 1, "--metrics-addr: expected an address"),
        ([*STANDALONE_FLAGS, "--health-addr=127.0.0.1:99999"], 1, "--health-addr: expected an address"),
        ([*STANDALONE_FLAGS, "--providers=providers.yaml"], 1, "providers.yaml:4: providers[0].adress: unknown field"),
    ],
)
def test_exit_code_and_output_for_flags(program_directory, offline_env_vars, tmp_path, flags, exit_code, expected_text):
    (tmp_path / "providers.yaml").write_text("providers:\n- name: a\n  type: webhook\n  adress: b\n")
    result = run_command(
        [program_directory / "eds-controller", *flags], offline_env_vars | {"EDS_HEALTH_ADDR": "0"}, cwd=tmp_path
    )
    assert result.returncode == exit_code, result
    assert expected_text in result.stdout + result.stderr, result


def test_port_in_use_is_a_startup_error(program_directory, offline_env_vars, offline_controller):
    result = run_command(
        [
            program_directory / "eds-controller",
            *STANDALONE_FLAGS,
            f"--health-addr=localhost:{offline_controller.health_port}",
        ],
        offline_env_vars,
    )
    assert result.returncode == 1 and "Address already in use" in result.stdout, result


def test_controller_without_api_server_is_healthy_but_not_ready(offline_controller):
    responses = {
        path: fetch_path(offline_controller.health_port, path)
        for path in ("/healthz", "/healthz/", "/readyz", "/metrics")
    }
    assert [code for code, _ in responses.values()] == [200, 200, 503, 404], responses
    assert responses["/healthz/"][1] == "ok", responses
    assert fetch_path(offline_controller.health_port, "/healthz", "POST")[0] == 405
    initial_cpu_seconds = offline_controller.get_cpu_seconds()
    assert_remains_true("the controller is running", lambda: offline_controller.poll() is None, 2)
    assert offline_controller.get_cpu_seconds() - initial_cpu_seconds < 0.5, (
        "the controller used 0.5 CPU seconds or more while idle"
    )
    *lines, _partial_line = offline_controller.read_log().split("\n")
    assert lines and all({"level", "ts", "msg"} <= json.loads(line).keys() for line in lines)


def test_idle_connections_do_not_block_the_endpoints(offline_controller):
    with ExitStack() as stack:
        for port, path in ((offline_controller.metrics_port, "/metrics"), (offline_controller.health_port, "/healthz")):
            connections = [stack.enter_context(socket.create_connection(("127.0.0.1", port), 30)) for _ in range(200)]
            connections[-1].sendall(b"GET / HT")
            assert fetch_path(port, path)[0] == 200
        assert scrape_metrics(offline_controller.metrics_port)["process_open_fds"] < 200
        assert connections[-1].recv(1) == b"", "expected the server to close the connection with an incomplete request"


@pytest.mark.parametrize("redirection", ["", "<&- >&-"], ids=["broken-pipe", "closed"])
def test_controller_runs_without_a_writable_stdout(program_directory, offline_env_vars, redirection):
    port = reserve_port()
    argv = ["sh", "-c", f'exec "$@" {redirection}', "sh", program_directory / "eds-controller", *STANDALONE_FLAGS]
    env_vars = build_env_vars(offline_env_vars | {"EDS_HEALTH_ADDR": f"127.0.0.1:{port}"})
    with subprocess.Popen(argv, stdout=subprocess.PIPE, env=env_vars) as controller:
        try:
            controller.stdout.close()
            wait_until("/healthz to respond", lambda: fetch_path(port, "/healthz")[0] == 200)
        finally:
            controller.terminate()
    assert controller.returncode == 0


def test_metrics_and_events_reflect_a_canary(env):
    env.create_nodes(3)
    eds = env.deploy_eds({"replicas": 2})
    env.api.patch(eds.path, {"metadata": {"labels": {"app.kubernetes.io/name": "x", "name": "y", "3d": "z"}}})
    eds.start_canary(2)
    status = eds.get_status()
    port = env.controller.metrics_port
    eds_labels = f'namespace="{env.namespace}",name="agent"'
    state_metrics = {
        f"eds_status_desired{{{eds_labels}}}": 3,
        f"eds_status_canary_node_number{{{eds_labels}}}": 2,
        f'eds_status_canary_activated{{{eds_labels},replicaset="{status["canary"]["replicaSet"]}"}}': 1,
        f'eds_labels{{{eds_labels},_3d="z",app_kubernetes_io_name="x"}}': 1,
        'eds_controller_leader{leader="true"}': 1,
    }
    wait_until(
        "the expected series in /ksmetrics", lambda: state_metrics.items() <= scrape_metrics(port, "/ksmetrics").items()
    )
    controller_metrics = {
        f'ers_rolling_update_stuck{{namespace="{env.namespace}",name="{status["activeReplicaSet"]}"}}': 0,
        "eds_controller_pods_created_total": 5,
        "eds_controller_pods_deleted_total": 2,
    }
    wait_until("the expected series in /metrics", lambda: controller_metrics.items() <= scrape_metrics(port).items())
    for path in ("/metrics", "/ksmetrics"):
        check_output([find_tool("promtool"), "check", "metrics"], stdin=fetch_path(port, path)[1])
    assert fetch_path(env.controller.health_port, "/readyz") == (200, "ok")

    def get_event_tuples():
        events = env.list_objects("events")
        return {
            (item["source"]["component"], item["reason"], item["message"], item["involvedObject"]["kind"])
            for item in events
        }

    revision = f"{env.namespace}/{status['activeReplicaSet']}"
    for event in (
        ("ExtendedDaemonSet", "Create ExtendedDaemonSetReplicaSet", revision, "ExtendedDaemonSet"),
        ("PodTemplate", "Create PodTemplate", f"{env.namespace}/agent", "ExtendedDaemonSet"),
    ):
        wait_until(f"the Event {event}", lambda event=event: event in get_event_tuples())


@pytest.mark.parametrize("delayed_resource", ["podtemplates", "extendeddaemonsetsettings", "nodes"])
@pytest.mark.without_controller
def test_pod_template_and_setting_writes_wait_for_a_delayed_list(env, delayed_resource):
    env.create_nodes(1)
    env.create_setting("large", {"size": "large"}, "2")
    env.create_eds()
    proxy, list_allowed = env.start_http_proxy(), threading.Event()
    env.cleanup.callback(list_allowed.set)

    def delay_list(request):
        if request.resource == delayed_resource:
            list_allowed.wait()
        request.forward()

    def are_objects_written():
        templates = env.list_objects("podtemplates")
        setting = env.api.get(f"{GROUP_PATH}/namespaces/{env.namespace}/extendeddaemonsetsettings/large")
        return bool(templates) and setting.get("status") == {"status": "valid"}

    proxy.handler = delay_list
    env.start_controller()
    wait_until(
        "the five other lists", lambda: len({request.resource for request in proxy.requests if request.is_watch}) == 5
    )
    assert_remains_true("the write that depends on the delayed list is not sent", lambda: not are_objects_written(), 1)
    list_allowed.set()
    wait_until("the PodTemplate and the Setting's status", are_objects_written)


@pytest.mark.without_controller
def test_watch_namespace_restricts_reconciled_namespaces(env):
    env.create_nodes(1)
    first_eds, second_eds, unwatched_eds = (env.create_eds(namespace=env.create_namespace()) for _ in range(3))
    initial_object = env.api.get(unwatched_eds.path)
    env.start_controller(env_vars={"WATCH_NAMESPACE": f"{first_eds.namespace},{second_eds.namespace}"})
    first_eds.wait_for_rollout("agent:1", 1)
    second_eds.wait_for_rollout("agent:1", 1)
    assert not unwatched_eds.get_pods() and env.api.get(unwatched_eds.path) == initial_object
    env.restart_controller(env_vars={"WATCH_NAMESPACE": ""})
    unwatched_eds.wait_for_rollout("agent:1", 1)


@pytest.mark.parametrize(("env_var_value", "uses_affinity"), [(None, True), ("true", False)])
@pytest.mark.without_controller
def test_pod_is_bound_by_affinity_or_node_name(env, env_var_value, uses_affinity):
    env.create_nodes(1)
    created_pod_specs = []
    env.kubelet.observers.append(
        lambda event_type, pod: event_type == "ADDED" and created_pod_specs.append(pod["spec"])
    )
    env.start_controller(env_vars={"EDS_NODEAFFINITYMATCH_SUPPORT": env_var_value})
    env.deploy_eds()
    assert [("affinity" in spec, "nodeName" in spec) for spec in created_pod_specs] == [
        (uses_affinity, not uses_affinity)
    ]
