"""Starts a cluster with real kubelets, and installs the controller from the Helm chart. Requires tests/nodes/run."""

import os
from contextlib import closing
from pathlib import Path

import pytest

from framework import ROOT
from framework.cluster import Cluster
from framework.environment import TestEnvironment
from framework.polling import wait_until
from framework.processes import check_output, find_tool

# The ClusterIP of the `kubernetes` Service. The API server listens on it, so pods need no kube-proxy.
API_ADDRESS = "192.0.2.1"
CONTROLLER_NAMESPACE = "eds-system"
CONTROLLER_PODS_PATH = f"/api/v1/namespaces/{CONTROLLER_NAMESPACE}/pods"
# The value of the label `pool` for each node index. Only nodes of the pool `partition` are ever disconnected.
NODE_POOLS = {1: "main", 2: "main", 3: "main", 4: "partition", 5: "partition"}
MAX_LOG_LINES = 15


class NodeCluster(Cluster):
    """A control plane with the default controllers and admission plugins, which nodes and pods can connect to."""

    certificate_addresses = ("127.0.0.1", API_ADDRESS)
    disabled_admission_plugins = ()

    def __init__(self):
        super().__init__(["--bind-address=0.0.0.0"])  # the interfaces of the private network namespace
        self.port = 443

    def start_nodes(self):
        self.start_component(
            "kube-controller-manager",
            f"--root-ca-file={self.certificate_file}",
            f"--flex-volume-plugin-dir={self.directory}/volume-plugins",
            "--node-monitor-grace-period=20s",
            "--node-monitor-period=1s",
            "--kube-api-qps=200",
        )
        self.start_component("kube-scheduler")
        check_output(["ip", "address", "add", f"{API_ADDRESS}/32", "dev", "lo"])
        kubeconfig = self.write_custom_kubeconfig(cluster_fields={"server": f"https://{API_ADDRESS}"})
        for index, pool in NODE_POOLS.items():
            self.start_process(f"node{index}", [ROOT / "tests/nodes/run-node", str(index), kubeconfig, f"pool={pool}"])

        def are_nodes_ready():
            self.check_processes()
            return list(self.get_node_readiness().values()) == ["True"] * len(NODE_POOLS)

        wait_until("every node to be Ready", are_nodes_ready, 120, 0.5)

    def install_chart(self):
        install = [find_tool("helm"), "install", "eds-controller", ROOT / "config/chart", "--wait", "--timeout=2m"]
        options = ["--namespace", CONTROLLER_NAMESPACE, "--create-namespace"]
        values = "--set=image.tag=test,nodeSelector.pool=main"
        check_output([*install, *options, values], {"KUBECONFIG": self.write_kubeconfig()}, timeout=150)

    def get_node_readiness(self):
        """Maps each node's name to the status of its Ready condition."""
        return {
            node["metadata"]["name"]: condition["status"]
            for node in self.api.list_items("/api/v1/nodes")
            for condition in node["status"]["conditions"]
            if condition["type"] == "Ready"
        }

    def reconnect_node(self, name):
        """Restores the node's link, and the default route that the kernel removed when the link went down."""
        commands = f"link set eth0 up\nroute replace default via 10.0.{name.removeprefix('node')}.1\n"
        check_output(["ip", "-netns", name, "-batch", "-"], stdin=commands)

    def check_processes(self):
        for process in self.processes:
            assert process.poll() is None, f"{process.log_path.stem} exited with {process.returncode}"

    def check_controller_pods(self):
        pods = self.api.list_items(CONTROLLER_PODS_PATH)
        statuses = [status for pod in pods for status in pod["status"]["containerStatuses"]]
        assert [(status["ready"], status["restartCount"]) for status in statuses] == [(True, 0)] * 2, statuses

    def read_controller_logs(self):
        """Reads the files of the controller's pods, which every node keeps under $EDS_NODES_DIRECTORY."""
        paths = Path(os.environ["EDS_NODES_DIRECTORY"]).glob(f"node*/log/pods/{CONTROLLER_NAMESPACE}_*/*/*.log")
        return "".join(path.read_text() for path in paths)

    def format_process_logs(self):
        return "\n".join(
            f"---- {process.log_path.stem} ----\n" + "\n".join(process.read_log().splitlines()[-MAX_LOG_LINES:])
            for process in self.processes
        )


def pytest_sessionstart():
    if os.getpid() != 1 or "EDS_NODES_DIRECTORY" not in os.environ:
        raise pytest.UsageError("these tests configure the network, so they must run through `make test-nodes`")


@pytest.fixture(scope="session")
def cluster():
    with NodeCluster() as cluster:
        try:
            cluster.start_nodes()
            cluster.install_chart()
            yield cluster
            cluster.check_processes()
            cluster.check_controller_pods()
        except BaseException:
            print(cluster.format_process_logs(), cluster.read_controller_logs(), sep="\n")
            raise


@pytest.fixture(scope="session")
def env(cluster):
    """A TestEnvironment whose fake kubelet only watches the pods."""
    env = TestEnvironment(cluster, Path(os.environ.get("EDS_PROGRAMS") or ROOT / "build").resolve(), "releases")
    env.kubelet.binds_pods = False
    env.kubelet.unresponsive_nodes |= set(cluster.get_node_readiness())
    with closing(env.kubelet):
        yield env
