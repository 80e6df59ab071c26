"""Crashes, API server outages, network faults and rejected requests. Each test asserts that its fault occurred."""

import itertools
import shutil
import threading
import time
from collections import Counter
from contextlib import contextmanager

import pytest

from framework.api import ApiError
from framework.fake_kubelet import get_image, get_node_name, get_pod_path, is_pod_terminating
from framework.fault_proxy import ProxiedRequest
from framework.fixtures import make_node, make_template
from framework.polling import assert_remains_true, wait_until

RECOVERY_TIMEOUT = 45  # seconds; the client's backoff can reach 30 s
MAX_DUPLICATE_SECONDS = 3  # how long a node may have two non-terminating pods
MAX_REQUESTS_PER_SECOND = 30  # allows a status update after every pod event


class PodEventRecorder:
    """Records pod changes from its construction on. Unlike the counters of ExtendedDaemonSet, it is never reset."""

    def __init__(self, eds):
        self.eds, self.initial_uids = eds, eds.get_pod_uids()
        self.created_pods = {}
        self.deleted_uids = set()
        self.min_ready_count = len(eds.get_ready_images())
        self.duplicated_since = {}  # by node name, for each node with more than one non-terminating pod
        self.max_duplicate_seconds = 0
        eds.env.kubelet.observers.append(self.record_event)

    def record_event(self, event_type, pod):
        uid, now = pod["metadata"]["uid"], time.monotonic()
        if not self.eds.owns_pod(pod):
            return
        if uid not in self.initial_uids:
            self.created_pods[uid] = pod
        if event_type == "DELETED" or is_pod_terminating(pod):
            self.deleted_uids.add(uid)
        self.min_ready_count = min(self.min_ready_count, len(self.eds.get_ready_images()))
        durations = (now - since for since in self.duplicated_since.values())
        self.max_duplicate_seconds = max([self.max_duplicate_seconds, *durations])
        pod_counts = Counter(get_node_name(other) for other in self.eds.get_pods() if not is_pod_terminating(other))
        self.duplicated_since = {
            node: self.duplicated_since.get(node, now) for node, count in pod_counts.items() if count > 1
        }

    def count_changes(self):
        return len(self.created_pods) + len(self.deleted_uids)

    def get_nodes_with_created_pod(self, image):
        return {get_node_name(pod) for pod in list(self.created_pods.values()) if get_image(pod) == image}

    def assert_limits(self, min_ready, deleted_count=None, max_duplicate_seconds=MAX_DUPLICATE_SECONDS):
        summary = (
            f"ready pods fell to {self.min_ready_count} (minimum {min_ready}), {len(self.created_pods)} pods created,"
            f" {len(self.deleted_uids)} deleted (expected {deleted_count}),"
            f" two pods on one node for {self.max_duplicate_seconds:.1f}s (maximum {max_duplicate_seconds})"
        )
        assert self.min_ready_count >= min_ready, summary
        assert deleted_count in (None, len(self.deleted_uids)), summary
        assert self.max_duplicate_seconds <= max_duplicate_seconds, summary


@contextmanager
def assert_bounded_request_rate(proxy):
    started_at, initial_count = time.monotonic(), len(proxy.requests)
    yield
    seconds, count = time.monotonic() - started_at, len(proxy.requests) - initial_count
    assert count <= 30 + MAX_REQUESTS_PER_SECOND * seconds, f"{count} requests in {seconds:.0f}s"


@contextmanager
def stop_apiserver_temporarily(env):
    """Stops the API server, and pauses the fake kubelet until its watch reconnects so that it misses no pod event.

    Requires dedicated_cluster: the garbage collector's watches reconnect late, and it misses objects until then.
    """
    env.kubelet.unresponsive_nodes |= set(env.node_labels)
    time.sleep(0.5)
    env.cluster.apiserver.stop()
    try:
        assert not env.cluster.is_ready(), "the API server is still up"
        yield
    finally:
        watch_resumed = threading.Event()
        env.kubelet.observers.append(lambda *_: watch_resumed.set())
        env.cluster.start_apiserver()
    wait_until("the fake kubelet's watch to reconnect", watch_resumed.is_set)
    env.kubelet.resume_nodes()


def assert_controller_is_idle(env):
    time.sleep(1)
    initial_cpu_seconds = env.controller.get_cpu_seconds()
    time.sleep(2)
    cpu_seconds = env.controller.get_cpu_seconds() - initial_cpu_seconds
    assert cpu_seconds < 0.4, f"{cpu_seconds:.2f} CPU s in 2 s without an API server"


def restart_apiserver(env):
    with stop_apiserver_temporarily(env):
        assert_controller_is_idle(env)
    assert env.controller.poll() is None, f"the controller exited with {env.controller.returncode}"


def test_repeated_controller_kills_during_a_rollout_respect_max_unavailable(env):
    env.create_nodes(16)
    eds = env.deploy_eds()
    recorder = PodEventRecorder(eds)
    eds.update_template("agent:2")
    change_count = 0
    for _ in range(6):
        wait_until(
            "the next pod creation or deletion",
            lambda change_count=change_count: recorder.count_changes() > change_count,
            15,
            0.002,
        )
        env.controller.stop()
        time.sleep(0.4)  # lets in-flight requests complete
        change_count = recorder.count_changes()
        assert eds.get_nodes_running("agent:1"), "the rollout completed before the last kill"
        env.start_controller()
    eds.wait_for_rollout("agent:2", 16)
    recorder.assert_limits(min_ready=14, deleted_count=16)
    assert len(env.list_objects("extendeddaemonsetreplicasets")) <= 2, "a template has two ExtendedDaemonSetReplicaSets"


@pytest.mark.dedicated_cluster
def test_apiserver_restart_keeps_the_canary(env):
    env.create_nodes(6)
    eds = env.deploy_eds({"replicas": 2, "validationMode": "manual"}, {"maxUnavailable": 3})
    canary_nodes = eds.start_canary(2)
    wait_until("a ready canary", lambda: len(eds.get_ready_images()) == 6)
    recorder = PodEventRecorder(eds)
    restart_apiserver(env)
    new_node = env.create_node()
    wait_until(
        "the active revision on a new node", lambda: eds.get_ready_images().get(new_node) == "agent:1", RECOVERY_TIMEOUT
    )
    assert_remains_true(
        "the canary nodes are unchanged",
        lambda: eds.get_canary_nodes() == canary_nodes == eds.get_nodes_running("agent:2"),
        2,
    )
    recorder.assert_limits(min_ready=6, deleted_count=0)
    eds.set_annotation("canary-valid", eds.get_canary_revision())
    eds.wait_for_rollout("agent:2", 7, RECOVERY_TIMEOUT)


@pytest.mark.dedicated_cluster
def test_apiserver_restart_during_a_rollout_respects_max_unavailable(env):
    env.create_nodes(8)
    eds = env.deploy_eds()
    recorder = PodEventRecorder(eds)
    eds.update_template("agent:2")
    wait_until("the first new pod", lambda: recorder.created_pods, interval=0.002)
    restart_apiserver(env)
    assert eds.get_nodes_running("agent:1"), "the rollout completed before the outage"
    eds.wait_for_rollout("agent:2", 8, RECOVERY_TIMEOUT)
    recorder.assert_limits(min_ready=6, deleted_count=8)


@pytest.mark.dedicated_cluster
def test_controller_starts_while_the_apiserver_is_down(env):
    env.create_nodes(4)
    eds = env.deploy_eds()
    recorder = PodEventRecorder(eds)
    env.controller.stop()
    new_node = env.create_node()
    with stop_apiserver_temporarily(env):
        env.start_controller()
        assert_controller_is_idle(env)
    wait_until("a pod on the new node", lambda: new_node in eds.get_ready_images(), RECOVERY_TIMEOUT)
    eds.wait_for_rollout("agent:1", 5)
    recorder.assert_limits(min_ready=4, deleted_count=0)


@pytest.mark.dedicated_cluster
@pytest.mark.parametrize("outage", ["connection-refused", "dropped-traffic"])
@pytest.mark.without_controller
def test_controller_relists_after_etcd_is_restored_from_a_backup(env, outage):
    tcp_proxy = env.start_tcp_proxy() if outage == "dropped-traffic" else None
    env.start_controller()
    env.create_nodes(2)
    eds, cluster = env.deploy_eds(), env.cluster
    shutil.copytree(cluster.directory / "etcd", cluster.directory / "backup")
    for i in range(200):
        env.patch_node("n00", {"metadata": {"labels": {"later": str(i)}}})
    if tcp_proxy:
        time.sleep(2)  # the watches advance past the backup's resourceVersion
        tcp_proxy.drop_traffic()
    env.kubelet.close()
    cluster.apiserver.stop()
    (etcd := cluster.processes[0]).stop()
    shutil.rmtree(cluster.directory / "etcd")
    shutil.move(cluster.directory / "backup", cluster.directory / "etcd")
    cluster.start_process("etcd", etcd.args)
    cluster.start_apiserver()
    env.create_node()
    wait_until(
        "a pod for the new node", lambda: eds.get_status()["current"] == 3, 75 if tcp_proxy else RECOVERY_TIMEOUT
    )


@pytest.mark.without_controller
def test_rollout_completes_with_watches_interrupted_every_second(env):
    proxy = env.start_controller_behind_proxy()
    env.create_nodes(12)
    eds = env.deploy_eds()
    recorder, interrupted_watches = PodEventRecorder(eds), []
    eds.update_template("agent:2")
    with assert_bounded_request_rate(proxy):
        for _ in range(40):
            interrupted_watches += proxy.interrupt_watches(min_age_seconds=1.1)
            time.sleep(0.2)
    assert sum(request.resource == "pods" for request in interrupted_watches) >= 2, (
        "the pod watch was not resumed between interruptions"
    )
    eds.wait_for_rollout("agent:2", 12, RECOVERY_TIMEOUT)
    recorder.assert_limits(min_ready=10, deleted_count=12)


@pytest.mark.without_controller
def test_relist_after_an_expired_watch_detects_deletions(env):
    proxy = env.start_controller_behind_proxy()
    env.create_nodes(5)
    eds = env.deploy_eds()
    recorder = PodEventRecorder(eds)
    changes_done = threading.Event()
    oldest_versions = {}
    expired_resources = set()

    def expire_old_watches(request):
        if request.is_watch and request.query.get("sendInitialEvents") != "true":
            changes_done.wait(10)
            if 0 < int(request.query.get("resourceVersion") or 0) < oldest_versions.get(request.resource, 0):
                expired_resources.add(request.resource)
                return request.expire_watch()
        return request.forward()

    time.sleep(1.5)
    proxy.handler = expire_old_watches
    interrupted_watches = proxy.interrupt_watches()
    wait_until("the watches to end", lambda: not any(request.is_streaming for request in interrupted_watches))
    env.api.delete("/api/v1/nodes/n00")
    oldest_versions["nodes"] = int(env.api.get(f"/api/v1/nodes/{env.create_node()}")["metadata"]["resourceVersion"])
    env.api.delete(get_pod_path(eds.get_pod_on_node("n01")), grace_period=0)
    # The DELETE response has no resourceVersion if the kubelet removes the pod first, so a list provides it.
    oldest_versions["pods"] = int(env.api.get(env.get_collection_path("pods"))["metadata"]["resourceVersion"])
    changes_done.set()
    with assert_bounded_request_rate(proxy):
        wait_until("410 on both watches", lambda: expired_resources == {"nodes", "pods"}, 15)
        wait_until(
            "pods on the new node and on n01",
            lambda: set(eds.get_ready_images()) == set(env.node_labels) - {"n00"} and len(recorder.created_pods) >= 2,
            20,
        )
        eds.wait_for_rollout("agent:1", 5)
    recorder.assert_limits(min_ready=3, deleted_count=2)


@pytest.mark.without_controller
def test_delayed_pod_watch_causes_no_extra_pod_writes(env):
    proxy = env.start_controller_behind_proxy()
    env.create_nodes(10)
    eds = env.deploy_eds()
    recorder = PodEventRecorder(eds)
    proxy.watch_delay_seconds["pods"] = 4
    eds.update_template("agent:2")
    with assert_bounded_request_rate(proxy):
        time.sleep(12)
    proxy.watch_delay_seconds.clear()
    assert any(request.was_delayed for request in proxy.requests), "no event was delayed"
    eds.wait_for_rollout("agent:2", 10)
    recorder.assert_limits(min_ready=8, deleted_count=10, max_duplicate_seconds=0)


def inject_pod_creation_faults(env, *faults):
    """Creates one node for each of `faults`, and handles the first pod creation for that node with that fault."""
    proxy = env.start_controller_behind_proxy()
    env.create_nodes(2)
    eds = env.deploy_eds()
    recorder, pending_faults = PodEventRecorder(eds), []

    def inject_next_fault(request):
        is_pod_creation = request.is_write and (request.method, request.resource) == ("POST", "pods")
        handler = pending_faults.pop() if pending_faults and is_pod_creation else ProxiedRequest.forward
        handler(request)

    proxy.handler = inject_next_fault
    with assert_bounded_request_rate(proxy):
        for fault in faults:
            pending_faults.append(fault)
            new_node = env.create_node()
            wait_until("the creation to reach the proxy", lambda: not pending_faults, 15)
            wait_until(f"a pod after {fault.__name__}", lambda new_node=new_node: eds.get_pod_on_node(new_node), 15)
            wait_until("the pod to be ready", lambda new_node=new_node: new_node in eds.get_ready_images())
            time.sleep(3)  # long enough for a duplicate pod to appear
    eds.wait_for_rollout("agent:1", len(env.node_labels), 10)
    recorder.assert_limits(min_ready=2)
    assert not recorder.deleted_uids & recorder.initial_uids, "a pod on another node was deleted"


@pytest.mark.without_controller
def test_pod_creation_that_succeeds_but_reports_failure_is_not_duplicated(env):
    status_codes = []

    def forward_then_return_504(request):
        status_codes.append(request.forward_and_drop_response())
        request.reject(504, "Timeout")

    def forward_then_disconnect(request):
        status_codes.append(request.forward_and_drop_response())
        request.close_connection()

    def return_504_then_forward(request):
        request.reject(504, "Timeout")
        threading.Timer(2, lambda: status_codes.append(request.forward_and_drop_response())).start()

    inject_pod_creation_faults(env, forward_then_return_504, forward_then_disconnect, return_504_then_forward)
    wait_until("the response to the delayed creation", lambda: len(status_codes) == 3)
    assert status_codes in ([201, 201, 201], [201, 201, 409]), status_codes


@pytest.mark.without_controller
def test_dropped_pod_creation_is_retried(env):
    def return_504(request):
        request.reject(504, "Timeout")

    def never_respond(request):
        test_finished.wait(30)

    env.cleanup.callback((test_finished := threading.Event()).set)
    inject_pod_creation_faults(env, return_504, ProxiedRequest.close_connection, never_respond)


@pytest.mark.without_controller
def test_retry_after_header_is_respected(env):
    proxy = env.start_controller_behind_proxy()
    env.create_nodes(4)
    eds = env.deploy_eds(rolling_update={"maxUnavailable": 1})  # one pod write at a time
    recorder, rejection_times = PodEventRecorder(eds), []

    def throttle_pod_writes(request):
        if request.is_write and request.resource == "pods" and len(rejection_times) < 3:
            rejection_times.append(request.received_at)
            return request.reject(429, "TooManyRequests", retry_after=3)
        return request.forward()

    proxy.handler = throttle_pod_writes
    eds.update_template("agent:2")
    with assert_bounded_request_rate(proxy):
        wait_until("three 429 responses", lambda: len(rejection_times) == 3, 25)
    intervals = [round(later - earlier, 2) for earlier, later in itertools.pairwise(rejection_times)]
    assert min(intervals) >= 2.9, f"Retry-After was 3 s, but the retry intervals were {intervals}"
    eds.wait_for_rollout("agent:2", 4)
    recorder.assert_limits(min_ready=3, deleted_count=4)


@pytest.mark.without_controller
def test_unresponsive_connection_is_replaced(env):
    """Slow: the client probes a connection after 30 idle seconds, and the probe must then time out."""
    tcp_proxy = env.start_tcp_proxy()
    env.start_controller()
    env.create_nodes(3)
    eds = env.deploy_eds()
    recorder = PodEventRecorder(eds)
    tcp_proxy.drop_traffic()
    new_node = env.create_node()
    assert_remains_true("the new node has no pod", lambda: new_node not in eds.get_ready_images(), 1)
    wait_until("the proxy to drop data", lambda: tcp_proxy.dropped_byte_count)
    eds.wait_for_rollout("agent:1", 4, 75)
    recorder.assert_limits(min_ready=3, deleted_count=0)


def check_backoff_until_allowed(env, allow_pods, min_ready, **pod_spec):
    """Lets the API server reject the new pods for 14 s, then calls `allow_pods`, which causes no watch event."""

    def count_rejections(audit_offset):
        return sum(
            request["verb"] == "create" and request["responseStatus"]["code"] == 403
            for request in env.cluster.get_requests_since(audit_offset)
        )

    env.create_nodes(4)
    eds = env.deploy_eds()
    recorder, start_offset = PodEventRecorder(eds), env.cluster.get_audit_offset()
    eds.update_template("agent:2", **pod_spec)
    wait_until("a rejected pod creation", lambda: count_rejections(start_offset), 10)
    time.sleep(7)
    halfway_offset = env.cluster.get_audit_offset()
    time.sleep(7)
    late_rejection_count = count_rejections(halfway_offset)
    request_count = len(env.cluster.get_requests_since(start_offset))
    assert (
        recorder.min_ready_count >= min_ready
        and late_rejection_count <= 8
        and request_count <= 14 * MAX_REQUESTS_PER_SECOND
    ), (
        f"ready pods fell to {recorder.min_ready_count} (minimum {min_ready}),"
        f" {late_rejection_count} rejections in seconds 7 to 14 (maximum 8), {request_count} requests"
    )
    allow_pods()
    eds.wait_for_rollout("agent:2", 4, RECOVERY_TIMEOUT)
    recorder.assert_limits(min_ready=2)


def test_forbidden_template_deletes_no_pod_and_backs_off(env):
    def enforce_pod_security(level):
        env.api.patch(
            f"/api/v1/namespaces/{env.namespace}",
            {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": level}}},
        )

    enforce_pod_security("baseline")
    check_backoff_until_allowed(env, lambda: enforce_pod_security("privileged"), min_ready=4, hostPID=True)


def test_template_over_quota_respects_max_unavailable_and_backs_off(env):
    quotas_path, zero_gpus = env.get_collection_path("resourcequotas"), {"requests.nvidia.com/gpu": "0"}
    env.api.create(quotas_path, {"metadata": {"name": "gpus"}, "spec": {"hard": zero_gpus}})
    # The quota controller, which would write this status, is not running.
    env.api.patch(quotas_path + "/gpus/status", {"status": {"hard": zero_gpus, "used": zero_gpus}})
    gpu_container = {"name": "main", "image": "agent:2", "resources": {"limits": {"nvidia.com/gpu": "1"}}}
    check_backoff_until_allowed(
        env, lambda: env.api.delete(quotas_path + "/gpus"), min_ready=2, containers=[gpu_container]
    )


def test_replacement_of_evicted_pods_backs_off(env):
    env.create_nodes(3)
    eds = env.deploy_eds()
    recorder = PodEventRecorder(eds)
    update_pod_status = env.kubelet.update_pod_status
    pod_start_times = []

    def evict_twice_on_first_node(pod):
        if get_node_name(pod) == "n00":
            pod_start_times.append(time.monotonic())
        if get_node_name(pod) != "n00" or len(pod_start_times) > 2:
            return update_pod_status(pod)
        return env.patch_pod_status(pod, {"phase": "Failed", "reason": "Evicted", "conditions": []})

    env.kubelet.update_pod_status = evict_twice_on_first_node
    evict_twice_on_first_node(eds.get_pod_on_node("n00"))
    wait_until("the replacement to fail too", lambda: len(pod_start_times) >= 2, 5)
    new_node = env.create_node()
    wait_until("a pod on another node during the backoff", lambda: new_node in eds.get_ready_images(), 7)
    eds.wait_for_rollout("agent:1", 4, 20)
    assert pod_start_times[2] - pod_start_times[0] >= 9.9, (
        "the second replacement was created within the backoff of 10 s"
    )
    recorder.assert_limits(min_ready=2, deleted_count=2)


def check_malformed_eds_is_isolated(env, strategy):
    env.create_nodes(3)
    malformed_eds, healthy_eds = env.deploy_eds(name="malformed"), env.deploy_eds()
    try:
        env.api.patch(malformed_eds.path, {"spec": {"strategy": strategy, "template": make_template("agent:2")}})
    except ApiError as error:
        assert error.code == 422, error
        return
    healthy_eds.update_template("agent:2")
    healthy_eds.wait_for_rollout("agent:2", 3, 12)
    env.restart_controller()
    healthy_eds.update_template("agent:3")
    healthy_eds.wait_for_rollout("agent:3", 3, 12)
    assert not malformed_eds.deleted_pod_uids, (
        f"{len(malformed_eds.deleted_pod_uids)} pods of the malformed EDS were deleted"
    )
    assert malformed_eds.get_condition_status("ReconcileError") == "True", "the malformed EDS reports no error"


def test_malformed_duration_blocks_only_its_own_eds(env):
    check_malformed_eds_is_isolated(env, {"rollingUpdate": {"slowStartIntervalDuration": "1d"}})


def test_malformed_count_blocks_only_its_own_eds(env):
    check_malformed_eds_is_isolated(env, {"rollingUpdate": {"maxUnavailable": "two"}})


def test_node_churn_does_not_change_the_canary(env):
    """New nodes are in a zone that has no canary node, and every second deleted node is recreated with its name."""
    for zone in "ab" * 5:
        env.create_node({"zone": zone})
    eds = env.deploy_eds({"replicas": 3, "nodeAntiAffinityKeys": ["zone"]})
    canary_nodes = eds.start_canary(3)
    wait_until("a ready canary", lambda: len(eds.get_ready_images()) == 10)
    recorder = PodEventRecorder(eds)
    canary_pod_uids = {eds.get_pod_on_node(node)["metadata"]["uid"] for node in canary_nodes}
    other_nodes, audit_offset = sorted(set(env.node_labels) - canary_nodes), env.cluster.get_audit_offset()
    for iteration in range(24):
        env.api.delete(f"/api/v1/nodes/{(deleted_node := other_nodes.pop(0))}")
        other_nodes.append(deleted_node if iteration % 2 else env.create_node({"zone": "c"}))
        if iteration % 2:
            env.api.create("/api/v1/nodes", make_node(deleted_node, env.node_labels[deleted_node]))
        assert_remains_true("the canary nodes are unchanged", lambda: eds.get_canary_nodes() == canary_nodes, 0.3)
    expected_images = dict.fromkeys(other_nodes, "agent:1") | dict.fromkeys(canary_nodes, "agent:2")
    wait_until(
        "one pod on each node", lambda: eds.get_ready_images() == expected_images and len(eds.get_pods()) == 10, 15
    )
    assert not recorder.get_nodes_with_created_pod("agent:2"), "a canary pod was created or deleted"
    assert not recorder.deleted_uids & canary_pod_uids, "a canary pod was created or deleted"
    recorder.assert_limits(min_ready=3)
    request_count = len(env.cluster.get_requests_since(audit_offset))
    assert request_count <= 24 * 30, f"{request_count} requests for 24 node replacements"
