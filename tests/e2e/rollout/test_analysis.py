"""Canary analysis with a real Prometheus and with mock webhooks."""

import base64
import json
import threading
import time

import pytest

from framework.endpoints import MockHttpServer, fetch_path
from framework.fixtures import make_node
from framework.polling import assert_remains_true, wait_until
from framework.processes import find_tool, reserve_port

ERROR_RATE_QUERY = 'sum(rate(errors_total{node=~"{{ canaryNodes }}"}[2s]))'


def start_controller_with_providers(env, *providers):
    path = env.cluster.directory / f"{env.namespace}-providers.yaml"
    path.write_text(json.dumps({"providers": [{"namespaces": [env.namespace]} | provider for provider in providers]}))
    env.controller_flags = [f"--providers={path}"]
    env.start_controller()


def start_mock_server(env, handler, tls_context=None):
    return env.cleanup.enter_context(MockHttpServer(handler, tls_context))


def make_webhook_provider(server, **fields):
    return {"name": "qa", "type": "webhook", "address": server.address, "paths": ["/check", "/approve"], **fields}


def make_metric(query, provider="prod"):
    return {"name": "errors", "provider": provider, "query": query, "thresholdRange": {"max": 1}}


def make_webhook(path="/check", provider="qa", webhook_type="rollout"):
    return {"name": webhook_type, "provider": provider, "path": path, "type": webhook_type}


def make_canary(pause_duration="1s", **analysis):
    return {
        "steps": [{"replicas": 1, "pause": {"duration": pause_duration}}],
        "noRestartsDuration": "1s",
        "analysis": {"interval": "1s", "failureLimit": 1, **analysis},
    }


def wait_for_pending_analysis(eds):
    wait_until(
        f"{eds.name} to have reason AwaitingGates",
        lambda: eds.get_true_condition("Reconciling").get("reason") == "AwaitingGates",
    )


def is_canary_running(eds):
    return len(eds.get_nodes_running("agent:2")) == 1 and not eds.get_true_condition("Canary-Failed")


def start_prometheus(env, get_error_rates):
    """Starts Prometheus and returns its provider entry. `get_error_rates` returns errors per second, by node."""
    totals, scraped_at = {}, time.monotonic()

    def export_metrics(_):
        nonlocal scraped_at
        elapsed, scraped_at = time.monotonic() - scraped_at, time.monotonic()
        for node, rate in get_error_rates().items():
            totals[node] = totals.get(node, 0) + rate * elapsed
        return 200, "".join(f'errors_total{{node="{node}"}} {total}\n' for node, total in totals.items())

    target, port = f"127.0.0.1:{start_mock_server(env, export_metrics).server_port}", reserve_port()
    config = env.cluster.directory / f"prometheus-{port}.yaml"
    job = {"job_name": "agents", "scrape_interval": "250ms", "static_configs": [{"targets": [target]}]}
    config.write_text(json.dumps({"scrape_configs": [job]}))
    argv = [find_tool("prometheus"), f"--config.file={config}", f"--storage.tsdb.path={config.with_suffix('')}"]
    env.cleanup.callback(env.cluster.start_process(config.stem, [*argv, f"--web.listen-address=127.0.0.1:{port}"]).stop)
    wait_until("the first Prometheus scrape", lambda: '"value"' in fetch_path(port, "/api/v1/query?query=up")[1])
    return {"name": "prod", "type": "prometheus", "address": f"http://127.0.0.1:{port}/"}


@pytest.mark.without_controller
def test_error_rate_metric_fails_a_release_whose_pods_are_ready(env):
    # node-a always has errors, and the regular expression for node.a would match it if the dot were not escaped.
    for name, labels in (("node.a", {"canary": "true"}), ("node-a", {})):
        env.api.create("/api/v1/nodes", make_node(name, labels))
    eds = env.create_eds(
        make_canary("3s", metrics=[make_metric(ERROR_RATE_QUERY)])
        | {"nodeSelector": {"matchLabels": {"canary": "true"}}}
    )
    start_controller_with_providers(
        env,
        start_prometheus(env, lambda: {"node-a": 50, "node.a": 50 * ("node.a" in eds.get_nodes_running("agent:bad"))}),
    )
    eds.wait_for_rollout("agent:1", 2)

    eds.update_template("agent:good")
    eds.wait_for_rollout("agent:good", 2)

    eds.update_template("agent:bad")
    failure_message = wait_until("the canary to fail", lambda: eds.get_true_condition("Stalled"))["message"]
    assert "failed: AnalysisFailed, errors: the value is above thresholdRange.max. " in failure_message
    wait_until("the rollback", lambda: eds.get_ready_images() == {"node.a": "agent:good", "node-a": "agent:good"})
    assert len(eds.deleted_pod_uids) == 2, "expected 2 deletions on the canary node: the update and the rollback"


@pytest.mark.without_controller
def test_inconclusive_metric_blocks_the_canary(env):
    env.create_nodes(2)
    passing_response = {"status": "success", "data": {"resultType": "scalar", "result": [0, "0"]}}
    oversized_server = start_mock_server(env, lambda _: (200, json.dumps(passing_response) + " " * 2**21))
    unresponsive_server = start_mock_server(
        env, lambda _: threading.Event().wait(3) or (200, json.dumps(passing_response))
    )
    prometheus = start_prometheus(env, dict)
    start_controller_with_providers(
        env,
        prometheus,
        prometheus | {"name": "unreachable", "address": f"http://127.0.0.1:{reserve_port()}"},
        prometheus | {"name": "oversized", "address": oversized_server.address},
        prometheus | {"name": "unresponsive", "address": unresponsive_server.address, "timeout": "500ms"},
    )
    metrics = {
        "no-data": make_metric(ERROR_RATE_QUERY),
        "nan": make_metric("vector(0) / 0"),
        "malformed": make_metric("sum("),
        **{name: make_metric("0", name) for name in ("unreachable", "oversized", "unresponsive")},
        "control": make_metric("vector(1 + 0)"),
    }
    *blocked, control = all_eds = [
        env.create_eds(make_canary(metrics=[metric]), name=name) for name, metric in metrics.items()
    ]
    for eds in all_eds:
        eds.wait_for_rollout("agent:1", 2)
        eds.update_template("agent:2")
    control.wait_for_rollout("agent:2", 2)
    for eds in blocked:
        wait_for_pending_analysis(eds)
    assert_remains_true("each canary is neither promoted nor failed", lambda: all(map(is_canary_running, blocked)), 4)
    assert oversized_server.requests and unresponsive_server.requests


@pytest.mark.without_controller
def test_confirm_promotion_webhook_blocks_promotion_and_the_token_is_reloaded(env):
    env.create_nodes(2)
    status_codes = {"/check": 200, "/approve": 403}
    server = start_mock_server(env, lambda request: (status_codes[request.path], "a secret in the response body"))
    token_file = env.cluster.directory / f"{env.namespace}-token"
    token_file.write_text("first\n")
    start_controller_with_providers(env, make_webhook_provider(server, bearerTokenFile=str(token_file)))
    eds = env.deploy_eds(
        make_canary(webhooks=[make_webhook(), make_webhook("/approve", webhook_type="confirm-promotion")])
    )
    eds.start_canary(1)
    wait_until(
        "three rejected /approve requests", lambda: sum(request.path == "/approve" for request in server.requests) >= 3
    )
    assert is_canary_running(eds)
    payload = json.loads(server.requests[0].body)
    assert (payload["namespace"], payload["name"]) == (env.namespace, "agent")
    assert {request.headers["Authorization"] for request in server.requests} == {"Bearer first"}
    status_and_events = json.dumps([eds.get_status(), env.list_objects("events")])
    assert "a secret" not in status_and_events + env.controller.read_log()

    token_file.write_text("second\n")
    wait_until("the new token", lambda: server.requests[-1].headers["Authorization"] == "Bearer second")
    status_codes["/approve"] = 200
    eds.wait_for_rollout("agent:2", 2)


@pytest.mark.without_controller
def test_provider_uses_tls_and_basic_auth_and_follows_no_redirect(env):
    env.create_nodes(2)
    directory = env.cluster.directory
    # The server presents the API server's certificate. A provider without caFile must not trust it.
    tls_context = env.cluster.create_server_tls_context()
    tls_context.set_alpn_protocols(["h2", "http/1.1"])  # the mock cannot serve h2, so the client must not offer it
    server = start_mock_server(env, lambda request: ({"/check": 307}.get(request.path, 200), ""), tls_context)
    (directory / "password").write_text("p w\n")
    basic_auth = {"username": "eds", "passwordFile": str(directory / "password")}
    provider_with_ca = make_webhook_provider(server, caFile=str(env.cluster.certificate_file), basicAuth=basic_auth)
    start_controller_with_providers(env, provider_with_ca, make_webhook_provider(server, name="untrusted"))
    redirected = env.deploy_eds(make_canary(webhooks=[make_webhook()], failureLimit=1000))
    untrusted = env.deploy_eds(make_canary(webhooks=[make_webhook("/approve", "untrusted")]), name="untrusted")
    for eds in (redirected, untrusted):
        eds.start_canary(1)
        wait_for_pending_analysis(eds)
    wait_until("both checks", lambda: len(server.requests) >= 2 and "certificate" in env.controller.read_log())
    received = {(request.path, request.headers["Authorization"]) for request in server.requests}
    assert received == {("/check", "Basic " + base64.b64encode(b"eds:p w").decode())}


@pytest.mark.parametrize(
    ("webhook", "field"),
    [(make_webhook(provider="restricted"), "provider"), (make_webhook("/admin"), "path")],
    ids=["provider", "path"],
)
@pytest.mark.without_controller
def test_provider_or_path_that_is_not_allowed_is_never_called(env, webhook, field):
    env.create_nodes(2)
    server = start_mock_server(env, lambda _: (200, ""))
    start_controller_with_providers(
        env, make_webhook_provider(server), make_webhook_provider(server, name="restricted", namespaces=["another"])
    )
    eds = env.deploy_eds(make_canary())
    eds.patch_canary(analysis={"webhooks": [webhook]})
    eds.update_template("agent:2")
    error = wait_until("the ReconcileError condition", lambda: eds.get_true_condition("ReconcileError"))
    assert f"spec.strategy.canary.analysis.webhooks[0].{field}: " in error["message"]
    assert_remains_true(
        "no pod is replaced and no webhook is called",
        lambda: not eds.deleted_pod_uids and not eds.get_nodes_running("agent:2") and not server.requests,
        2,
    )


@pytest.mark.without_controller
def test_unavailable_provider_stalls_a_timed_step_and_is_reported_at_a_manual_step(env):
    env.create_nodes(2)
    start_controller_with_providers(env, make_webhook_provider(start_mock_server(env, lambda _: (503, ""))))
    eds = env.deploy_eds(make_canary(webhooks=[make_webhook()]), progressDeadline="3s")
    eds.start_canary(1)
    stalled_message = 'webhook "rollout": the provider is unavailable'
    wait_until(
        "the Stalled condition to name the webhook",
        lambda: stalled_message in eds.get_true_condition("Stalled").get("message", ""),
    )
    assert is_canary_running(eds)
    eds.patch_canary(validationMode="manual")
    approval_message = 'is waiting for approval, but gate "rollout" has not passed'
    wait_until(
        "the Reconciling condition to name the webhook",
        lambda: approval_message in eds.get_true_condition("Reconciling").get("message", ""),
    )
    assert env.run_plugin("canary", "promote", "agent").returncode == 0
    eds.wait_for_rollout("agent:2", 2)


@pytest.mark.without_controller
def test_failed_checks_accumulate_across_passed_checks_and_a_restart(env):
    env.create_nodes(2)
    status_codes = [500, 200, 500]
    server = start_mock_server(env, lambda _: (status_codes.pop() if status_codes else 200, ""))
    start_controller_with_providers(env, make_webhook_provider(server))
    eds = env.deploy_eds(make_canary("1h", webhooks=[make_webhook()], failureLimit=2))
    eds.start_canary(1)
    wait_until("five checks, two of them failed", lambda: len(server.requests) >= 5)
    assert is_canary_running(eds)
    env.controller.stop()
    status_codes.append(500)
    env.start_controller()
    wait_until("the canary to fail", lambda: eds.get_true_condition("Canary-Failed"))


@pytest.mark.without_controller
def test_checks_continue_while_a_later_step_rolls_out(env):
    webhook_fails = threading.Event()
    env.create_nodes(4)
    start_controller_with_providers(
        env, make_webhook_provider(start_mock_server(env, lambda _: (400 if webhook_fails.is_set() else 200, "")))
    )
    steps = [{"replicas": 1, "pause": {}}, {"replicas": 3, "pause": {}}]
    eds = env.deploy_eds({"steps": steps, "analysis": {"interval": "1s", "webhooks": [make_webhook()]}})
    env.kubelet.unresponsive_nodes |= set(env.node_labels) - eds.start_canary(1)
    wait_until("`canary promote` to succeed", lambda: env.run_plugin("canary", "promote", "agent").returncode == 0)
    wait_until("the second step", lambda: len(eds.get_canary_nodes()) == 3)
    webhook_fails.set()
    assert "AnalysisFailed" in wait_until("the canary to fail", lambda: eds.get_true_condition("Stalled"))["message"]


@pytest.mark.without_controller
def test_removing_the_analysis_does_not_fail_a_canary_with_tolerated_failures(env):
    env.create_nodes(2)
    status_codes = [500, 500]
    start_controller_with_providers(
        env, make_webhook_provider(start_mock_server(env, lambda _: (status_codes.pop() if status_codes else 200, "")))
    )
    eds = env.deploy_eds(make_canary("1h", webhooks=[make_webhook()], failureLimit=5))
    eds.start_canary(1)
    wait_until("two failed checks", lambda: len(env.list_events("CheckFailed")) == 2)
    eds.patch_canary(analysis=None)
    assert_remains_true("the canary is running", lambda: is_canary_running(eds), 2)


@pytest.mark.without_controller
def test_check_started_before_a_node_replacement_does_not_complete_the_step(env):
    first_node, second_node = sorted(env.create_nodes(2, {"canary": "true"}))
    env.patch_node(second_node, {"metadata": {"labels": {"canary": None}}})
    eds = env.create_eds({
        "steps": [{"replicas": 1}],
        "nodeSelector": {"matchLabels": {"canary": "true"}},
        "analysis": {"interval": "1h", "failureLimit": 0, "webhooks": [make_webhook()]},
    })  # fmt: skip
    replaced = threading.Event()

    def pass_only_first_check(_):
        return (500 if len(server.requests) > 1 else replaced.wait(8) and 200, "")

    server = start_mock_server(env, pass_only_first_check)
    start_controller_with_providers(env, make_webhook_provider(server))
    eds.wait_for_rollout("agent:1", 2)
    eds.update_template("agent:2")
    wait_until("the first check", lambda: server.requests)
    env.patch_node(second_node, {"metadata": {"labels": {"canary": "true"}}})
    env.patch_node(first_node, {"metadata": {"labels": {"canary": None}}})
    wait_until("the replacement canary node", lambda: eds.get_canary_nodes() == {second_node})
    replaced.set()
    eds.wait_for_state("Canary Failed")


@pytest.mark.without_controller
def test_readiness_flapping_does_not_shorten_the_check_interval(env):
    env.create_nodes(2)
    server = start_mock_server(env, lambda _: (500, ""))
    start_controller_with_providers(env, make_webhook_provider(server))
    eds = env.deploy_eds(
        make_canary(webhooks=[make_webhook()], interval="1h") | {"steps": [{"replicas": 1, "pause": {}}]}
    )
    (node,) = eds.start_canary(1)
    wait_until("the first check", lambda: server.requests)
    for _ in range(2):
        env.mark_pod_unready(eds.get_pod_on_node(node))
        wait_until("status.ready to be 1", lambda: eds.get_status()["ready"] == 1)
        env.kubelet.update_pod_status(eds.get_pod_on_node(node))
        wait_until("status.ready to be 2", lambda: eds.get_status()["ready"] == 2)
    assert_remains_true("only one check was sent", lambda: len(server.requests) == 1, 1)


@pytest.mark.without_controller
def test_provider_queue_is_fair_between_namespaces(env):
    busy_namespace, slow_query_permits = env.create_namespace(), threading.Semaphore(0)

    def handle_query(request):
        if "slow" in request.body:
            slow_query_permits.acquire(timeout=60)
        return 200, json.dumps({"status": "success", "data": {"resultType": "scalar", "result": [0, "0"]}})

    def count_slow_queries():
        return sum("slow" in request.body for request in list(server.requests))

    server = start_mock_server(env, handle_query)
    env.cleanup.callback(slow_query_permits.release, 1000)
    start_controller_with_providers(
        env, {"name": "prod", "type": "prometheus", "address": server.address, "namespaces": ["*"], "timeout": "1m"}
    )
    env.create_nodes(2)
    busy_eds = env.deploy_eds(
        make_canary("1h", metrics=[make_metric("slow") | {"name": f"m{i}"} for i in range(16)]),
        namespace=busy_namespace,
    )
    eds = env.deploy_eds(make_canary(metrics=[make_metric("fast")]))
    busy_eds.start_canary(1)
    wait_until("the provider's limit of 4 concurrent queries", lambda: count_slow_queries() == 4)
    eds.start_canary(1)
    wait_for_pending_analysis(eds)
    slow_query_permits.release()
    wait_until(
        "a query from the other namespace", lambda: any("fast" in request.body for request in list(server.requests))
    )
    assert "fast" in server.requests[4].body

    env.api.delete(busy_eds.path)
    wait_until("the pods of the deleted ExtendedDaemonSet to be removed", lambda: not busy_eds.get_pods())
    sent_count = count_slow_queries()
    slow_query_permits.release(1000)
    eds.wait_for_rollout("agent:2", 2)
    assert count_slow_queries() == sent_count
