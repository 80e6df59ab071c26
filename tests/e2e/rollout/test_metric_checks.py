"""Which samples a metric check reads, which responses it trusts, and how it connects to its provider."""

import json
import re
import time
from urllib.parse import parse_qs

import pytest

from framework.polling import assert_remains_true, wait_until
from framework.providers import (
    is_canary_running,
    make_metric,
    start_controller_with_providers,
    start_mock_server,
    start_prometheus,
)

pytestmark = pytest.mark.without_controller

# The example of docs/gates.md, with a shorter range.
ERROR_RATE_QUERY = 'sum by (node) (rate(errors_total{node=~"{{ canaryNodes }}"}[4s]))'
PASSING_RESPONSE = {"status": "success", "data": {"resultType": "scalar", "result": [0, "0"]}}
with_and_without_pause = pytest.mark.parametrize(
    "step", [{"replicas": 1}, {"replicas": 1, "pause": {"duration": "1s"}}], ids=["no-pause", "pause"]
)


def make_canary(steps, metric):
    return {"steps": steps, "noRestartsDuration": "1s", "analysis": {"interval": "1s", "metrics": [metric]}}


def deploy_with_prometheus(env, steps, erroring_image):
    """Deploys agent:1. A node reports 50 errors per second while it runs `erroring_image`, and otherwise none."""
    nodes = env.create_nodes(3)
    eds = env.create_eds(make_canary(steps, make_metric(ERROR_RATE_QUERY)))

    def get_error_rates():
        erroring_nodes = eds.get_nodes_running(erroring_image)
        return {node: 50 * (node in erroring_nodes) for node in nodes}

    start_controller_with_providers(env, start_prometheus(env, get_error_rates))
    eds.wait_for_rollout("agent:1", 3)
    time.sleep(2)  # so that Prometheus has samples of agent:1
    return eds


def start_mock_provider(env, response=PASSING_RESPONSE):
    server = start_mock_server(env, lambda _: (200, json.dumps(response)))
    start_controller_with_providers(env, {"name": "prod", "type": "prometheus", "address": server.address})
    return server


def get_queries(server):
    return [parse_qs(request.body)["query"][0] for request in list(server.requests)]


@with_and_without_pause
def test_errors_of_the_previous_pod_do_not_fail_a_fix(env, step):
    eds = deploy_with_prometheus(env, [step, step | {"replicas": 2}], erroring_image="agent:1")
    eds.update_template("agent:2")
    wait_until(
        "the canary to end",
        lambda: len(eds.get_nodes_running("agent:2")) == 3 or eds.get_true_condition("Canary-Failed"),
        60,
    )
    assert not env.list_events("CheckFailed")
    eds.wait_for_rollout("agent:2", 3)


@with_and_without_pause
def test_samples_of_the_previous_pod_do_not_promote_an_erroring_release(env, step):
    eds = deploy_with_prometheus(env, [step], erroring_image="agent:2")
    (node,) = eds.start_canary(1)
    message = wait_until("the canary to fail", lambda: eds.get_true_condition("Stalled"), 60)["message"]
    assert re.search(rf'above thresholdRange.max: [\d.]+ > 1 for {{node="{node}"}}', message), message
    wait_until("the rollback", lambda: list(eds.get_ready_images().values()) == ["agent:1"] * 3)
    assert len(eds.deleted_pod_uids) == 2, "expected 2 deletions on the canary node: the update and the rollback"


def test_initial_delay_is_reported_as_baking_and_does_not_exceed_progress_deadline(env):
    env.create_nodes(2)
    server = start_mock_provider(env)
    metric = make_metric("rate(errors_total[1h])")
    eds = env.deploy_eds(make_canary([{"replicas": 1}], metric), progressDeadline="3s")
    eds.start_canary(1)

    def is_baking():
        return eds.get_true_condition("Reconciling").get("reason") == "Baking"

    wait_until("reason Baking", is_baking)
    assert_remains_true("the canary is baking and unchecked", lambda: is_baking() and not server.requests, 5)
    eds.patch_canary(analysis={"metrics": [metric | {"initialDelay": "1s"}]})
    eds.wait_for_rollout("agent:2", 2)


def test_checks_during_a_later_step_omit_nodes_within_their_initial_delay(env):
    nodes = set(env.create_nodes(3))
    server = start_mock_provider(env)
    metric = make_metric("{{ canaryNodes }}") | {"initialDelay": "6s"}
    eds = env.deploy_eds(make_canary([{"replicas": 1, "pause": {}}, {"replicas": 3, "pause": {}}], metric))
    (first_node,) = eds.start_canary(1)
    second_node, unresponsive_node = sorted(nodes - {first_node})
    env.kubelet.unresponsive_nodes.add(unresponsive_node)
    wait_until("the first check", lambda: server.requests)
    promoted_at = time.monotonic()
    wait_until("`canary promote` to succeed", lambda: env.run_plugin("canary", "promote", "agent").returncode == 0)
    wait_until("a check of the second node", lambda: second_node in get_queries(server)[-1].replace("\\", ""), 60)
    assert time.monotonic() - promoted_at >= 5
    queried_nodes = {frozenset(query.replace("\\", "").split("|")) for query in get_queries(server)}
    assert queried_nodes == {frozenset({first_node}), frozenset({first_node, second_node})}


def test_initial_delay_starts_after_the_previous_pod_of_a_surge_has_stopped(env):
    env.create_nodes(2)
    server = start_mock_provider(env)
    canary = make_canary([{"replicas": 1}], make_metric("up") | {"initialDelay": "2s"})
    eds = env.deploy_eds(canary, rolling_update={"maxSurge": 1, "maxUnavailable": 0}, minReadySeconds=5)
    updated_at = time.monotonic()
    eds.update_template("agent:2")
    wait_until("the first check", lambda: server.requests, 60)
    # The previous pod runs for minReadySeconds, less up to 1 s of timestamp truncation. The delay follows.
    assert time.monotonic() - updated_at >= 6
    eds.wait_for_rollout("agent:2", 2)


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [({"isPartial": True}, "isPartial"), ({"warnings": ["a store is unreachable"]}, "has a warning")],
    ids=["isPartial", "warning"],
)
def test_partial_response_blocks_the_canary(env, fields, expected_message):
    env.create_nodes(2)
    server = start_mock_provider(env, PASSING_RESPONSE | fields)
    eds = env.deploy_eds(make_canary([{"replicas": 1}], make_metric("up")))
    eds.start_canary(1)
    wait_until(
        "the Reconciling condition to name the cause",
        lambda: expected_message in eds.get_true_condition("Reconciling").get("message", ""),
    )
    assert is_canary_running(eds)
    expected_form = {"query": ["up"], "partial_response": ["false"], "deny_partial_response": ["1"]}
    assert parse_qs(server.requests[0].body) == expected_form


@pytest.mark.parametrize("has_proxy_url", [False, True], ids=["direct", "proxyURL"])
def test_provider_uses_only_its_own_proxy(env, has_proxy_url):
    env.create_nodes(2)
    server, own_proxy, environment_proxy = (
        start_mock_server(env, lambda _: (200, json.dumps(PASSING_RESPONSE))) for _ in range(3)
    )
    no_proxy = "*" if has_proxy_url else ""
    env.controller_env_vars |= {"no_proxy": no_proxy, "NO_PROXY": no_proxy}
    env.controller_env_vars |= dict.fromkeys(("http_proxy", "HTTP_PROXY", "ALL_PROXY"), environment_proxy.address)
    provider = {"name": "prod", "type": "prometheus", "address": server.address}
    start_controller_with_providers(env, provider | ({"proxyURL": own_proxy.address} if has_proxy_url else {}))
    eds = env.deploy_eds(make_canary([{"replicas": 1}], make_metric("up")))
    eds.update_template("agent:2")
    eds.wait_for_rollout("agent:2", 2)
    assert not environment_proxy.requests
    assert bool(server.requests) != has_proxy_url
    expected_paths = {f"{server.address}/api/v1/query"} if has_proxy_url else set()
    assert {request.path for request in own_proxy.requests} == expected_paths
