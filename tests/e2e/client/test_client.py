"""The C API client, run through kube_driver.c against a real API server."""

import json
import threading
import time
from contextlib import ExitStack

import pytest

from framework.api import KEY_PREFIX
from framework.cluster import Cluster
from framework.fault_proxy import TcpConnectionHandler, make_failure_status
from framework.fixtures import REQUIRED_TERMS, make_agent_template, make_cloud_node, make_eds_manifest, make_pod
from framework.kube_driver import NODES_PATH, ClientTestEnvironment
from framework.polling import assert_remains_true, wait_until
from framework.processes import check_output


def test_node_record_is_identical_from_protobuf_and_json(client_env):
    node = make_cloud_node(1)
    name = node["metadata"]["name"]
    node["metadata"]["labels"] |= client_env.node_labels
    node["metadata"] |= {"annotations": {f"resources.{KEY_PREFIX}a.b.c": "{}", "other": "\0"}, "finalizers": ["a.b/c"]}
    node["spec"] |= {"unschedulable": True, "taints": [{"key": "k", "value": "v", "effect": "NoExecute"}]}
    node["status"]["allocatable"] |= {"nvidia.com/gpu": "2"}
    node["status"]["capacity"] = {"nvidia.com/gpu": "4"}
    client_env.api.create(NODES_PATH, node)
    client_env.api.delete(f"{NODES_PATH}/{name}")
    client_env.cleanup.callback(client_env.api.patch, f"{NODES_PATH}/{name}", {"metadata": {"finalizers": None}})
    driver = client_env.start_driver()
    driver.start_informer("nodes", selector=client_env.node_selector)
    record = driver.get_records()[name]
    assert record == driver.send_request("GET", "nodes", name=name)["record"]
    assert len(record) == 14, f"a record field is not set: {record}"


def test_pod_record_is_identical_from_protobuf_and_json(client_env):
    driver = client_env.start_driver()
    driver.start_informer("pods", namespace=client_env.namespace)
    owner = client_env.create_node("owner")["metadata"]
    body = make_pod(
        "p",
        labels={f"{KEY_PREFIX}name": "agent", "extendeddaemonsetreplicaset.datadoghq.com/canary": "true"},
        annotations={KEY_PREFIX + key: key for key in ("templatehash", "extrahash", "nodehash", "settinghash")},
        ownerReferences=[
            {"apiVersion": "v1", "kind": "Node", "name": "owner", "uid": owner["uid"], "controller": True}
        ],
    )
    body["spec"]["containers"][0]["resources"] = {"limits": {"cpu": "1"}, "requests": {"cpu": "500m"}}
    body["spec"]["initContainers"] = [{"name": "init", "image": "agent:1"}]
    node_selector = {
        "nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["owner"]}]}]
    }
    body["spec"]["affinity"] = {"nodeAffinity": {REQUIRED_TERMS: node_selector}}
    timestamp = "2026-01-02T03:04:05Z"
    last_state = {"terminated": {"exitCode": 137, "reason": "OOMKilled", "finishedAt": timestamp}}
    status = {
        "phase": "Running",
        "reason": "CustomReason",
        "startTime": timestamp,
        "conditions": [
            {"type": "Ready", "status": "True", "lastTransitionTime": timestamp},
            {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"},
        ],
        "containerStatuses": [{"name": "main", "restartCount": 2, "lastState": last_state}],
        "initContainerStatuses": [{"name": "init", "state": {"waiting": {"reason": "ErrImagePull"}}}],
    }
    record_fields = set()

    def compare_records():
        response = driver.send_request("GET", "pods", namespace=client_env.namespace, name="p")
        from_json = response["record"]
        assert from_json, response
        wait_until("the watch event", lambda: driver.get_records().get("p", {}).get("version") == from_json["version"])
        assert driver.get_records()["p"] == from_json
        record_fields.update(from_json)

    client_env.api.create(client_env.pods_path, body)
    client_env.api.patch(f"{client_env.pods_path}/p/status", {"status": status})
    compare_records()
    client_env.api.create(f"{client_env.pods_path}/p/binding", {"metadata": {"name": "p"}, "target": {"name": "owner"}})
    compare_records()  # the server skips the grace period if its cache still has the pod as unbound
    client_env.api.delete(f"{client_env.pods_path}/p")
    compare_records()
    assert len(record_fields) == 32, f"a record field was never set: {sorted(record_fields)}"


def test_burst_of_writes_then_paginated_list(client_env):
    driver, names = client_env.start_driver(), {f"p{i}" for i in range(520)}
    for name in names:
        driver.send_command("POST", "pods", namespace=client_env.namespace, body=make_pod(name), metadata_only=True)
    driver.wait_for_event("response", len(names), 120)
    assert {response["code"] for response in driver.get_events("response")} == {201}
    driver.start_informer("pods", namespace=client_env.namespace)
    assert set(driver.get_records()) == names
    assert {item["version"] for item in driver.get_records().values()} == {
        item["version"] for item in driver.get_events("response")
    }
    client_env.api.delete(client_env.pods_path)
    wait_until("the deletion events", lambda: not driver.get_records())
    assert not driver.get_events("failure")


@pytest.mark.parametrize("use_proxy", [False, True], ids=["http2", "http1"])
def test_watches_can_exceed_the_stream_limit_of_one_connection(client_env, use_proxy):
    driver = client_env.start_driver(client_env.start_http_proxy() if use_proxy else None)
    for _ in range(130):
        driver.send_command("start_informer", "pods", namespace=client_env.namespace)
    driver.wait_for_event("synced", 130)
    assert driver.send_request("POST", "pods", namespace=client_env.namespace, body=make_pod("p"))["code"] == 201
    driver.wait_for_event("change", 130)
    assert not driver.get_events("failure")


@pytest.mark.parametrize("metadata_only", [False, True])
def test_error_responses_keep_their_reason_and_message(client_env, metadata_only):
    driver = client_env.start_driver()
    options = {"namespace": client_env.namespace, "metadata_only": metadata_only}
    assert driver.send_request("POST", "pods", body=make_pod("p"), **options)["code"] == 201
    duplicate = driver.send_request("POST", "pods", body=make_pod("p"), **options)
    assert duplicate["code"] == 409
    assert duplicate["reason"] == "AlreadyExists"
    assert duplicate["message"] == 'pods "p" already exists'
    patched = driver.send_request("PATCH", "pods", name="p", body={"metadata": {"labels": {"a": "b"}}}, **options)
    assert patched["code"] == 200
    conflict = driver.send_request("DELETE", "pods", name="p", body={"preconditions": {"uid": "x"}}, **options)
    assert conflict["reason"] == "Conflict"
    assert driver.send_request("GET", "pods", name="p?a b#c", **options)["message"] == 'pods "p?a b#c" not found'


def test_relist_reports_only_changed_objects(client_env):
    proxy, changes_done = client_env.start_http_proxy(), threading.Event()
    for name in ("unchanged", "deleted", "recreated"):
        client_env.api.create(client_env.pods_path, make_pod(name))
    driver = client_env.start_driver(proxy)
    driver.start_informer("pods", namespace=client_env.namespace)

    def expire_first_request(request):
        changes_done.wait(30)
        proxy.reset_handler()
        request.expire_watch()

    wait_until("the watch", lambda: any(request.is_streaming for request in proxy.requests))
    proxy.handler = expire_first_request
    proxy.interrupt_watches()
    driver.wait_for_event("failure")
    client_env.api.delete(f"{client_env.pods_path}/deleted")
    client_env.api.delete(f"{client_env.pods_path}/recreated")
    client_env.api.create(client_env.pods_path, make_pod("recreated"))
    changes_done.set()
    driver.wait_for_event("change", 6)
    changes = [
        (bool(item["after"]), (item["before"] or item["after"])["name"]) for item in driver.get_events("change")[3:]
    ]
    assert changes == [(False, "recreated"), (True, "recreated"), (False, "deleted")]
    assert driver.get_events("failure")[-1]["code"] == 410


def test_unparsable_object_stops_neither_list_nor_watch(client_env):
    path = f"/apis/datadoghq.com/v1alpha1/namespaces/{client_env.namespace}/extendeddaemonsets"
    proxy = client_env.start_http_proxy()
    for name in ("unparsable", "valid"):
        spec = {"template": make_agent_template("agent:1"), "strategy": {}}
        client_env.api.create(path, make_eds_manifest(name, **spec))
    client_env.cleanup.callback(client_env.api.delete, path)
    first_driver = client_env.start_driver(proxy)
    first_driver.start_informer("extendeddaemonsets", namespace=client_env.namespace)
    client_env.api.patch(
        f"{path}/unparsable", {"spec": {"template": {"spec": {"nodeSelector": {"jansson rejects \0": "x"}}}}}
    )
    client_env.api.patch(f"{path}/valid", {"metadata": {"labels": {"a": "b"}}})
    assert [first_driver.wait_for_event("change", count)["after"]["name"] for count in (3, 4)] == [
        "unparsable",
        "valid",
    ]

    def expire_first_request(request):
        proxy.reset_handler()
        request.expire_watch()

    proxy.handler = expire_first_request
    proxy.interrupt_watches()
    wait_until("a relist", lambda: [item.is_watch for item in proxy.requests[-3:]] == [True, False, True])
    second_driver = client_env.start_driver()
    second_driver.start_informer("extendeddaemonsets", namespace=client_env.namespace)
    assert set(first_driver.get_records()) == set(second_driver.get_records()) == {"unparsable", "valid"}
    client_env.api.delete(f"{path}/unparsable")
    wait_until("the deletion event", lambda: set(first_driver.get_records()) == {"valid"})


@pytest.mark.parametrize("request_type", ["list", "watch"])
def test_oversized_object_fails_only_its_stream(client_env, request_type):
    proxy, oversized_object = client_env.start_http_proxy(), b'{"metadata":{"name":"' + b"x" * (33 << 20) + b'"}}'

    def respond_oversized_once(request):
        if request.is_watch != (request_type == "watch"):
            return request.forward()
        proxy.reset_handler()
        body = b'{"type":"ADDED","object":%s}\n' if request.is_watch else b'{"items":[%s]}'
        return request.respond(200, {"Content-Type": "application/json"}, body % oversized_object)

    proxy.handler = respond_oversized_once
    driver = client_env.start_driver(proxy)
    driver.send_command("start_informer", "nodes", selector=client_env.node_selector)
    assert "larger than 32 MiB" in driver.wait_for_event("failure")["message"]
    client_env.create_node("new-node")
    driver.wait_for_event("change")
    assert set(driver.get_records()) == {"new-node"}


def test_largest_storable_object_is_parsed(client_env):
    body = make_pod("p")
    body["spec"]["containers"][0]["args"] = ["<" * 1_500_000]  # each is six bytes in the server's JSON
    client_env.api.create(client_env.pods_path, body)
    driver = client_env.start_driver()
    driver.start_informer("pods", namespace=client_env.namespace)
    assert (
        driver.send_request("GET", "pods", namespace=client_env.namespace, name="p")["record"]
        == driver.get_records()["p"]
    )


def test_resumed_watch_is_synced_only_after_its_backlog(client_env):
    """The 200 response precedes the missed events, and a reconcile between the two would use outdated records."""
    proxy = client_env.start_http_proxy()
    driver = client_env.start_driver(proxy)
    driver.start_informer("nodes", selector=client_env.node_selector)
    wait_until("the watch", lambda: any(request.is_streaming for request in proxy.requests))
    proxy.interrupt_watches()
    wait_until("the informer to sync again", lambda: len(driver.get_events("synced")) == 2, interval=0.002)
    assert time.monotonic() - proxy.requests[-1].received_at > 0.09
    assert [request.is_watch for request in proxy.requests] == [False, True, True], (
        "an interrupted watch must resume without a relist"
    )


def test_retry_after_delays_all_but_urgent_requests(client_env):
    proxy = client_env.start_http_proxy()
    proxy.handler = lambda request: request.reject(429, "TooManyRequests", retry_after=3)
    driver = client_env.start_driver(proxy)
    assert driver.send_request("GET", "namespaces", name="throttled")["code"] == 429
    proxy.reset_handler()
    driver.send_command("GET", "namespaces", name="ordinary")
    driver.send_command("GET", "namespaces", name="urgent", urgent=True)
    driver.wait_for_event("response", 3)
    assert [request.path.rsplit("/", 1)[1] for request in proxy.requests] == ["throttled", "urgent", "ordinary"]
    assert proxy.requests[2].received_at - proxy.requests[0].received_at >= 2.9


def start_connected_driver(client_env, proxy):
    """Sends one request first: newer libcurl opens a second connection only after a response rules out multiplexing."""
    driver = client_env.start_driver(proxy)
    driver.send_request("GET", "namespaces", name=client_env.namespace)
    driver.events.clear()
    proxy.requests.clear()
    return driver


def test_at_most_32_requests_are_in_flight(client_env):
    proxy, forwarding_allowed = client_env.start_http_proxy(), threading.Event()
    driver = start_connected_driver(client_env, proxy)
    proxy.handler = lambda request: (forwarding_allowed.wait(30), request.forward())
    for _ in range(40):
        driver.send_command("GET", "namespaces", name=client_env.namespace)
    wait_until("32 requests", lambda: len(proxy.requests) >= 32)
    assert_remains_true("exactly 32 requests are in flight", lambda: len(proxy.requests) == 32, 1)
    forwarding_allowed.set()
    driver.wait_for_event("response", 40)


def test_forbidden_list_is_retried_with_backoff(client_env):
    proxy = client_env.start_http_proxy()
    proxy.reject_requests(lambda _: len(proxy.requests) <= 2, 403, "Forbidden")
    driver = client_env.start_driver(proxy)
    driver.start_informer("nodes", selector=client_env.node_selector)
    failures = driver.get_events("failure")
    assert [(failure["code"], failure["message"]) for failure in failures] == [(403, "injected")] * 2
    assert proxy.requests[2].received_at - proxy.requests[0].received_at >= 2.9


def test_repeated_watch_errors_increase_the_relist_backoff(client_env):
    def fail_after_delay(request):
        request.send_headers(200, {"Content-Type": "application/json", "Connection": "close"})
        time.sleep(1.2)
        request.connection.wfile.write(
            json.dumps({"type": "ERROR", "object": make_failure_status(500, "InternalError")}).encode() + b"\n"
        )

    proxy = client_env.start_http_proxy()
    proxy.handler = lambda request: fail_after_delay(request) if request.is_watch else request.forward()
    client_env.start_driver(proxy).start_informer("nodes", selector=client_env.node_selector)
    wait_until("the fourth list", lambda: len(proxy.requests) >= 7)
    assert proxy.requests[6].received_at - proxy.requests[5].received_at > 1.2 + 3.9


def test_rotated_token_is_read_after_a_401(client_env, tmp_path):
    (token_file := tmp_path / "token").write_text("expired")
    driver = client_env.start_driver(user_fields={"tokenFile": str(token_file)})
    assert driver.send_request("GET", "namespaces", name=client_env.namespace)["code"] == 401
    token_file.write_text(client_env.cluster.tokens["admin"])
    assert driver.send_request("GET", "namespaces", name=client_env.namespace)["code"] == 200


def test_impersonation_headers_are_sent(client_env):
    driver = client_env.start_driver(user_fields={"token": client_env.cluster.tokens["admin"], "as": "nobody"})
    assert 'User "nobody" cannot' in driver.send_request("GET", "namespaces", name=client_env.namespace)["message"]


@pytest.mark.parametrize(
    ("host", "cluster_fields", "is_trusted"),
    [
        ("127.0.0.1", {"certificate-authority": None}, False),
        ("127.0.0.1", {"certificate-authority": None, "insecure-skip-tls-verify": True}, True),
        ("127.0.0.1", {"tls-server-name": "localhost"}, False),
        ("localhost", {}, False),
        ("localhost", {"tls-server-name": "127.0.0.1"}, True),
    ],
)
def test_server_certificate_is_verified(client_env, host, cluster_fields, is_trusted):
    driver = client_env.start_driver(
        cluster_fields={"server": f"https://{host}:{client_env.cluster.port}", **cluster_fields}
    )
    response = driver.send_request("GET", "namespaces", name=client_env.namespace)
    assert response["code"] == (200 if is_trusted else 0), response
    assert is_trusted or "certificate" in response["message"], response


def test_client_certificate_is_presented(program_directory, tmp_path):
    key_file, certificate_file = tmp_path / "key", tmp_path / "certificate"
    openssl_argv = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    check_output([*openssl_argv, "-subj", "/CN=certificate-user", "-keyout", key_file, "-out", certificate_file])
    with Cluster([f"--client-ca-file={certificate_file}"]) as cluster, ExitStack() as cleanup:
        user = {"client-certificate": str(certificate_file), "client-key": str(key_file)}
        driver = ClientTestEnvironment(cluster, program_directory, cleanup).start_driver(user_fields=user)
        assert 'User "certificate-user" cannot' in driver.send_request("GET", "namespaces", name="default")["message"]


def accept_http_tunnel(connection):
    host = connection.recv(4096).split()[1].partition(b":")[0]
    connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    return host


def accept_socks_tunnel(connection):
    connection.recv(4096)
    connection.sendall(b"\5\0")
    host = connection.recv(4096)[5:-2]
    connection.sendall(b"\5\0\0\1" + bytes(6))
    return host


@pytest.mark.parametrize(
    ("scheme", "accept_tunnel", "setting_name"),
    [("http", accept_http_tunnel, "proxy-url"), ("socks5", accept_socks_tunnel, "proxy-url"),
     ("http", accept_http_tunnel, "HTTPS_PROXY")],
)  # fmt: skip
def test_proxy_receives_the_server_hostname(client_env, scheme, accept_tunnel, setting_name):
    class TunnelHandler(TcpConnectionHandler):
        def handle(self):
            requested_hosts.append(accept_tunnel(self.request))
            super().handle()

    requested_hosts, tcp_proxy = [], client_env.start_tcp_proxy()
    tcp_proxy.RequestHandlerClass = TunnelHandler
    proxy_setting = {setting_name: f"{scheme}://127.0.0.1:{tcp_proxy.port}"}
    server = {"server": f"https://cluster.localhost:{client_env.cluster.port}", "tls-server-name": "127.0.0.1"}
    kubeconfig_fields, env_vars = (proxy_setting, {}) if setting_name == "proxy-url" else ({}, proxy_setting)
    driver = client_env.start_driver(
        cluster_fields=server | kubeconfig_fields, NO_PROXY=None, no_proxy=None, **env_vars
    )
    driver.start_informer("nodes", selector=client_env.node_selector)
    client_env.create_node("new-node")
    driver.wait_for_event("change")
    assert requested_hosts == [b"cluster.localhost"] * 2


def test_proxy_variables_are_ignored_for_a_loopback_server(client_env):
    tcp_proxy = client_env.start_tcp_proxy()
    proxy_env_vars = dict.fromkeys(["HTTPS_PROXY", "https_proxy", "ALL_PROXY"], f"http://127.0.0.1:{tcp_proxy.port}")
    driver = client_env.start_driver(NO_PROXY=None, no_proxy=None, **proxy_env_vars)
    assert driver.send_request("GET", "namespaces", name=client_env.namespace)["code"] == 200
    assert not tcp_proxy.connections


def test_canceling_a_busy_stream_does_not_affect_other_streams(client_env):
    driver = client_env.start_driver()
    driver.start_informer("pods", namespace=client_env.namespace)
    for i in range(60):
        body = make_pod(f"p{i}", annotations={"padding": "x" * 100_000})
        driver.send_command("POST", "pods", namespace=client_env.namespace, body=body, metadata_only=True)
        driver.send_command("start_informer", "pods", namespace=client_env.namespace)
        time.sleep(i % 6 * 0.02)
        driver.send_command("stop_informer", "pods")
    driver.wait_for_event("response", 60)
    assert {response["code"] for response in driver.get_events("response")} == {201}
    client_env.api.delete(client_env.pods_path)
    wait_until("the deletion events", lambda: not driver.get_records())
    assert not driver.get_events("failure")


def test_shutdown_completes_every_request_exactly_once(client_env):
    proxy, test_finished = client_env.start_http_proxy(), threading.Event()
    driver = start_connected_driver(client_env, proxy)
    proxy.handler = lambda _: test_finished.wait(30)
    client_env.cleanup.callback(test_finished.set)
    for _ in range(50):
        driver.send_command("GET", "namespaces", name=client_env.namespace)
    wait_until("32 requests in flight", lambda: len(proxy.requests) == 32)
    driver.close()
    assert ([response["code"] for response in driver.get_events("response")], len(proxy.requests)) == ([0] * 50, 32)


def test_text_response_is_streamed(client_env):
    proxy = client_env.start_http_proxy()
    # The proxy cannot serve h2, so a log request must not offer it.
    proxy.tls_context.set_alpn_protocols(["h2", "http/1.1"])
    proxy.handler = lambda request: request.respond(200, {"Content-Type": "text/plain"}, b"line\n" * 100_000)
    driver = client_env.start_driver(proxy)
    response = driver.send_request("stream", "pods", namespace=client_env.namespace, name="p", subresource="log")
    assert response["code"] == 200
    assert "".join(chunk["text"] for chunk in driver.get_events("text")) == "line\n" * 100_000


def test_timeout_closes_the_unresponsive_connection(client_env):
    tcp_proxy = client_env.start_tcp_proxy()
    driver = client_env.start_driver(tcp_proxy)
    assert driver.send_request("GET", "namespaces", name=client_env.namespace)["code"] == 200
    tcp_proxy.drop_traffic()
    assert driver.send_request("GET", "namespaces", name=client_env.namespace, timeout=1)["code"] == 0
    assert driver.send_request("GET", "namespaces", name=client_env.namespace)["code"] == 200


def test_watch_queued_by_the_server_does_not_time_out(client_env):
    """A busy server can queue a request for 15 s, and the watch's timeoutSeconds starts after that."""
    proxy = client_env.start_http_proxy()
    proxy.handler = lambda request: (time.sleep(14 if len(proxy.requests) == 2 else 0), request.forward())
    driver = client_env.start_driver(proxy)
    driver.start_informer("nodes", selector=client_env.node_selector)
    wait_until("the next watch", lambda: len(proxy.requests) >= 3, 90)
    assert not driver.get_events("failure")


def test_unresponsive_http1_connection_is_replaced(client_env):
    """test_fault_injection.py has the same test for HTTP/2."""
    proxy = client_env.start_http_proxy()
    tcp_proxy = client_env.start_tcp_proxy()
    tcp_proxy.upstream_port = proxy.port
    driver = client_env.start_driver(tcp_proxy)
    driver.start_informer("nodes", selector=client_env.node_selector)
    wait_until("the watch", lambda: any(request.is_streaming for request in proxy.requests))
    tcp_proxy.drop_traffic()
    started_at = time.monotonic()
    client_env.create_node("new-node")
    driver.wait_for_event("change", timeout=70)
    assert tcp_proxy.dropped_byte_count and driver.get_events("failure")
    assert driver.send_request("GET", "namespaces", name=client_env.namespace)["code"] == 200
    assert time.monotonic() - started_at < 75
