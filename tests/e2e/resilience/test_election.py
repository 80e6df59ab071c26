"""Leader election: of several controllers, only the leader sends writes."""

import signal
import threading

import pytest

from framework.endpoints import fetch_path, scrape_metrics
from framework.fault_proxy import HttpProxy, TcpProxy
from framework.polling import assert_remains_true, wait_until

LEASE_NAME = "extendeddaemonset-lock"


def get_leases_path(env):
    return f"/apis/coordination.k8s.io/v1/namespaces/{env.namespace}/leases"


def get_lease_spec(env):
    return next((lease["spec"] for lease in env.api.list_items(get_leases_path(env))), {})


def is_leader(controller):
    return 'eds_controller_leader{leader="true"}' in scrape_metrics(controller.metrics_port)


def start_candidate(env, proxy=None):
    """Starts a controller, and waits until it is ready as the leader or as a standby."""
    env.api_port = proxy.port if proxy else env.cluster.port
    controller = env.start_controller(f"--leader-election-namespace={env.namespace}")
    wait_until("/readyz to return 200", lambda: fetch_path(controller.health_port, "/readyz")[0] == 200)
    return controller


def start_leader(env, proxy=None):
    controller = start_candidate(env, proxy)
    wait_until("the controller to become the leader", lambda: is_leader(controller))
    return controller


def wait_for_leadership_loss(controller):
    assert controller.wait(20) == 1 and "Lost the Lease" in controller.read_log()
    controller.stop()


def block_pod_writes(proxy):
    """Returns two Events: the first is set when a pod write arrives, and setting the second forwards that write."""
    write_received, write_allowed = threading.Event(), threading.Event()

    def block_pod_write(request):
        if request.resource == "pods" and request.is_write:
            write_received.set()
            write_allowed.wait(20)
        request.forward()

    proxy.handler = block_pod_write
    return write_received, write_allowed


@pytest.mark.without_controller
def test_standby_only_reads_the_lease_and_acquires_it_on_release(env):
    env.create_nodes(2)
    leader = start_leader(env)
    eds = env.deploy_eds()
    initial_lease = get_lease_spec(env)
    with HttpProxy(env.cluster) as proxy:
        standby = start_candidate(env, proxy)
        wait_until("a Lease renewal", lambda: get_lease_spec(env)["renewTime"] != initial_lease["renewTime"])
        assert not is_leader(standby)
        assert {(request.method, request.resource) for request in proxy.requests} == {("GET", "leases")}

        leader.shut_down()
        assert get_lease_spec(env)["holderIdentity"] != initial_lease["holderIdentity"]
        env.create_node()
        eds.wait_for_rollout("agent:1", 3)
        assert (get_lease_spec(env)["leaseTransitions"], get_lease_spec(env)["leaseDurationSeconds"]) == (1, 15)
        standby.shut_down()
    events = env.list_events("LeaderElection")
    assert f"{initial_lease['holderIdentity']} became leader" in [event["message"] for event in events]


@pytest.mark.without_controller
def test_lease_is_released_only_after_in_flight_writes_complete(env):
    env.create_nodes(1)
    with HttpProxy(env.cluster) as proxy:
        controller = start_leader(env, proxy)
        write_received, write_allowed = block_pod_writes(proxy)
        env.create_eds()
        assert write_received.wait(20)
        controller.terminate()
        assert_remains_true("the Lease has a holder", lambda: get_lease_spec(env)["holderIdentity"], 1)
        write_allowed.set()
        assert controller.wait(20) == 0 and not get_lease_spec(env)["holderIdentity"]
        controller.stop()


@pytest.mark.without_controller
def test_lease_is_not_released_if_a_write_never_completes(env):
    env.create_nodes(1)
    with HttpProxy(env.cluster) as proxy:
        controller = start_leader(env, proxy)
        write_received, _ = block_pod_writes(proxy)
        env.create_eds()
        assert write_received.wait(20)
        controller.shut_down()
        assert get_lease_spec(env)["holderIdentity"]


@pytest.mark.without_controller
def test_disconnected_leader_exits_before_the_standby_leads(env):
    env.create_nodes(2)
    with HttpProxy(env.cluster) as proxy:
        leader = start_leader(env, proxy)
        eds = env.deploy_eds()
        standby = start_candidate(env)
        proxy.handler = lambda request: threading.Event().wait(30)
        env.create_node()
        wait_for_leadership_loss(leader)
        assert not is_leader(standby) and len(eds.get_pods()) == 2
        eds.wait_for_rollout("agent:1", 3)


@pytest.mark.without_controller
def test_leader_keeps_the_lease_when_one_connection_is_unresponsive(env):
    with TcpProxy(env.cluster) as tcp_proxy:
        controller = start_leader(env, tcp_proxy)
        tcp_proxy.drop_traffic()
        wait_until("a dropped renewal", lambda: tcp_proxy.dropped_byte_count)
        renew_time = get_lease_spec(env)["renewTime"]
        wait_until("the next renewal", lambda: get_lease_spec(env)["renewTime"] != renew_time or controller.poll())
        controller.shut_down()


@pytest.mark.without_controller
def test_leader_resumed_after_lease_expiry_sends_no_write(env):
    env.create_nodes(2)
    with HttpProxy(env.cluster) as proxy:
        leader = start_leader(env, proxy)
        eds = env.deploy_eds()
        start_candidate(env)
        leader.send_signal(signal.SIGSTOP)
        env.create_node()  # after SIGCONT, the first controller's watch delivers a node without a pod
        eds.wait_for_rollout("agent:1", 3)
        proxy.requests.clear()
        leader.send_signal(signal.SIGCONT)
        wait_for_leadership_loss(leader)
        assert [request.path for request in proxy.requests if request.is_write] == []


@pytest.mark.without_controller
def test_leader_recreates_a_deleted_lease_and_exits_if_the_holder_changes(env):
    controller = start_leader(env)
    identity = get_lease_spec(env)["holderIdentity"]
    env.api.delete(f"{get_leases_path(env)}/{LEASE_NAME}")
    wait_until("the Lease to be recreated", lambda: get_lease_spec(env).get("holderIdentity") == identity)
    env.api.patch(f"{get_leases_path(env)}/{LEASE_NAME}", {"spec": {"holderIdentity": "another"}})
    wait_for_leadership_loss(controller)
    assert get_lease_spec(env)["holderIdentity"] == "another"


@pytest.mark.without_controller
def test_lease_is_compatible_with_client_go(env):
    leader = start_leader(env)
    identity = get_lease_spec(env)["holderIdentity"]
    client_go_process = env.cluster.start_component(
        "kube-controller-manager", "--controllers=ttl", "--leader-elect=true",
        f"--leader-elect-resource-namespace={env.namespace}", f"--leader-elect-resource-name={LEASE_NAME}",
        "--leader-elect-lease-duration=4s", "--leader-elect-renew-deadline=3s", "--leader-elect-retry-period=500ms",
    )  # fmt: skip
    env.cleanup.callback(client_go_process.stop)
    wait_until("client-go to start its election", lambda: "acquire leader lease" in client_go_process.read_log())
    assert_remains_true(
        "client-go does not acquire the Lease", lambda: get_lease_spec(env)["holderIdentity"] == identity, 5
    )
    leader.shut_down()
    wait_until("client-go to acquire the Lease", lambda: get_lease_spec(env)["holderIdentity"])
    standby = start_candidate(env)
    assert_remains_true("the controller does not acquire the Lease", lambda: not is_leader(standby), 6)
    client_go_process.stop()
    wait_until("the controller to acquire the Lease", lambda: is_leader(standby))
