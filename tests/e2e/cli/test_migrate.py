"""Migration from a DaemonSet, run by a real kube-controller-manager, to an ExtendedDaemonSet and back."""

import json
import shlex
from collections import Counter

import pytest

from framework.api import KEY_PREFIX
from framework.environment import ExtendedDaemonSet
from framework.fake_kubelet import get_image, get_node_name, is_pod_ready, is_pod_terminal
from framework.fault_proxy import HttpProxy
from framework.fixtures import make_daemonset
from framework.polling import wait_until

NODE_COUNT = 3


class DaemonSetFixture:
    """Runs a DaemonSet, then records the minimum number of ready pods and the maximum number of pods on one node."""

    def __init__(self, env):
        self.env, self.daemonsets_path = env, env.get_collection_path("daemonsets")
        env.cleanup.callback(env.cluster.start_component("kube-controller-manager", "--controllers=daemonset").stop)
        env.create_nodes(NODE_COUNT)
        self.create_daemonset()
        wait_until("the DaemonSet's pods", lambda: sum(map(is_pod_ready, self.get_pods())) == NODE_COUNT)
        self.original_uids = self.get_pod_uids()
        self.min_ready_count, self.max_pods_per_node = NODE_COUNT, 1
        env.kubelet.observers.append(self.update_counters)

    def create_daemonset(self):
        self.env.api.create(self.daemonsets_path, make_daemonset())

    def get_pods(self):
        return [pod for pod in self.env.kubelet.get_pods() if pod["metadata"]["namespace"] == self.env.namespace]

    def get_pod_uids(self):
        return {pod["metadata"]["uid"] for pod in self.get_pods()}

    def update_counters(self, *_):
        self.min_ready_count = min(self.min_ready_count, sum(map(is_pod_ready, self.get_pods())))
        pod_counts = Counter(get_node_name(pod) for pod in self.get_pods() if not is_pod_terminal(pod))
        self.max_pods_per_node = max([self.max_pods_per_node, *pod_counts.values()])

    def wait_for_replacement(self, owner_kind):
        """Waits until every pod is replaced by one owned by `owner_kind`, and asserts at most one was unavailable."""

        def are_pods_replaced():
            owners = [
                pod["metadata"]["ownerReferences"][0]["kind"]
                for pod in self.get_pods()
                if is_pod_ready(pod) and pod["metadata"]["uid"] not in self.original_uids
            ]
            return owners == [owner_kind] * NODE_COUNT

        wait_until(f"new pods of a {owner_kind}", are_pods_replaced)
        assert (self.min_ready_count, self.max_pods_per_node) == (NODE_COUNT - 1, 1)
        self.original_uids = self.get_pod_uids()

    def wait_for_migration(self, name="agent"):
        eds = ExtendedDaemonSet(self.env, self.env.namespace, name)
        self.wait_for_replacement("ExtendedDaemonSetReplicaSet")
        wait_until("the DaemonSet to be deleted", lambda: not self.env.api.list_items(self.daemonsets_path))
        assert not {KEY_PREFIX + "migration", KEY_PREFIX + "rollout-frozen"} & set(
            self.env.api.get(eds.path)["metadata"].get("annotations", {})
        )


def run_migrate(env, *flags, proxy=None):
    return env.run_plugin("migrate", "ds/agent", *flags, proxy=proxy)


def test_migration_and_reverse_migration_respect_max_unavailable(env):
    fixture = DaemonSetFixture(env)
    dry_run = run_migrate(env, "--dry-run")
    assert dry_run.returncode == 0, dry_run
    assert f"the {NODE_COUNT} pods" in dry_run.stdout, dry_run
    assert not env.list_objects("extendeddaemonsets")
    assert not any(KEY_PREFIX + "name" in pod["metadata"]["labels"] for pod in fixture.get_pods())

    assert (result := run_migrate(env)).returncode == 0, result
    fixture.wait_for_migration()
    assert "is already complete" in run_migrate(env).stdout

    env.cluster.run_kubectl("delete", "-n", env.namespace, "eds/agent", "--cascade=orphan")
    env.cluster.run_kubectl("delete", "-n", env.namespace, "ers", "-l", KEY_PREFIX + "name=agent", "--cascade=orphan")
    fixture.create_daemonset()
    fixture.wait_for_replacement("DaemonSet")


def test_migration_resumes_after_an_interruption_at_each_write(env):
    fixture = DaemonSetFixture(env)
    interrupted_writes = []

    def interrupt_next_write(request):
        """Forwards the first write of a new (method, resource) pair, and responds with 503 to it and to later ones."""
        write_type = (request.method, request.resource)
        if (
            not request.is_write
            or b"dryRun" in request.body
            or write_type in interrupted_writes[:run_index]
            or request.method == "PUT"
        ):
            return request.forward()
        if len(interrupted_writes) == run_index:
            interrupted_writes.append(write_type)
            request.forward_and_drop_response()
        return request.reject(503, "ServiceUnavailable")

    with HttpProxy(env.cluster) as proxy:
        proxy.handler = interrupt_next_write
        for run_index in range(4):
            assert fixture.get_pod_uids() == fixture.original_uids
            result = run_migrate(env, proxy=proxy)
            assert result.returncode == 1, result
            assert "again" in result.stderr, result
            assert len(interrupted_writes) == run_index + 1, result
            if interrupted_writes[-1] == ("DELETE", "daemonsets"):
                wait_until("the DaemonSet to be deleted", lambda: not env.api.list_items(fixture.daemonsets_path))
                assert "unfinished migration" in env.run_plugin("unfreeze-rollout", "agent").stderr
    assert [method for method, _ in interrupted_writes] == ["POST", "PATCH", "DELETE", "PATCH"]
    assert run_migrate(env).returncode == 0
    fixture.wait_for_migration()


@pytest.mark.without_controller
def test_daemonset_is_unchanged_without_a_controller(env):
    fixture = DaemonSetFixture(env)
    result = run_migrate(env, "--timeout=1s")
    assert result.returncode == 1, result
    assert "no controller" in result.stderr, result
    (daemonset,) = env.api.list_items(fixture.daemonsets_path)
    assert "deletionTimestamp" not in daemonset["metadata"]
    assert fixture.get_pod_uids() == fixture.original_uids


def test_converted_manifest_receives_the_pods_and_is_not_modified(env):
    fixture = DaemonSetFixture(env)
    daemonset = make_daemonset("target", "agent:2", annotations={KEY_PREFIX + "old-daemonset": "agent"})
    manifest = env.run_plugin("convert", "-f", "-", stdin=json.dumps(daemonset)).stdout
    env.cluster.run_kubectl("apply", "-n", env.namespace, "-f", "-", stdin=manifest)
    suggestion = f"Next: kubectl eds migrate ds/agent -n {env.namespace}\n"
    wait_until(
        "`status` to suggest `migrate`", lambda: suggestion in env.run_plugin("status", "target").stdout, interval=0.3
    )
    assert (result := run_migrate(env)).returncode == 0, result
    fixture.wait_for_migration("target")
    assert set(map(get_image, fixture.get_pods())) == {"agent:2"}
    assert "unchanged" in env.cluster.run_kubectl("apply", "-n", env.namespace, "-f", "-", stdin=manifest)


def test_manually_orphaned_pods_are_reported_with_a_command_that_transfers_them(env):
    fixture = DaemonSetFixture(env)
    env.cluster.run_kubectl("delete", "-n", env.namespace, "ds/agent", "--cascade=orphan")
    eds = env.deploy_eds(annotations={KEY_PREFIX + "old-daemonset": "agent"})
    orphans = {pod["metadata"]["name"] for pod in fixture.get_pods() if not eds.owns_pod(pod)}
    env.create_pod("n00", {"app": "another"})
    result = run_migrate(env)
    assert (result.returncode, result.stdout) == (1, ""), result
    suggested_args = shlex.split(result.stderr.partition(": kubectl ")[2])
    assert {arg for arg in suggested_args if arg.startswith(("agent-", "other-"))} == orphans

    env.cluster.run_kubectl(*suggested_args)
    wait_until("one pod on each node, plus the unrelated pod", lambda: len(fixture.get_pods()) == NODE_COUNT + 1)
    assert "is already complete" in run_migrate(env).stdout


@pytest.mark.parametrize("cause", ["already exists", "another controller", "forbidden"])
@pytest.mark.without_controller
def test_failed_preflight_check_sends_no_write(env, cause):
    owner = env.api.create(env.get_collection_path("configmaps"), {"metadata": {"name": "operator"}})
    owners = [
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "name": "operator",
            "uid": owner["metadata"]["uid"],
            "controller": cause == "another controller",
        }
    ]
    env.api.create(env.get_collection_path("daemonsets"), make_daemonset(ownerReferences=owners))
    if cause == "already exists":
        env.create_eds()
    with HttpProxy(env.cluster) as proxy:
        proxy.reject_requests(lambda request: request.method == "DELETE", 403, "Forbidden")
        result = run_migrate(env, proxy=proxy)
    assert result.returncode == 1, result
    assert cause.replace("forbidden", "injected") in result.stderr, result
    assert (KEY_PREFIX + "old-daemonset=agent" in result.stderr) == (cause == "already exists")
    assert not [request for request in proxy.requests if request.is_write and b"dryRun" not in request.body]
