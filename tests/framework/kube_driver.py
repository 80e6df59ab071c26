"""Runs tests/e2e/kube_driver.c, which exposes the C API client as JSON lines on stdin and stdout."""

import json
import secrets
import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from framework.api import Json
from framework.cluster import Cluster
from framework.fault_proxy import HttpProxy, ProxyServer, TcpProxy
from framework.fixtures import make_node
from framework.polling import wait_until
from framework.processes import EnvVars, build_env_vars

NODES_PATH = "/api/v1/nodes"


class KubeDriver:
    """One kube-driver process. `events` contains each line that it has printed, parsed as JSON."""

    def __init__(self, program: Path, kubeconfig: str, env_vars: EnvVars) -> None:
        env = build_env_vars({"KUBECONFIG": kubeconfig, **env_vars})
        self._process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env)
        assert self._process.stdin and self._process.stdout
        self._stdin, stdout = self._process.stdin, self._process.stdout
        self.events: list[Json] = []
        self._reader = threading.Thread(target=lambda: self.events.extend(map(json.loads, stdout)))
        self._reader.start()

    def close(self) -> None:
        self._stdin.close()
        try:
            assert self._process.wait(30) == 0, "kube-driver failed: a sanitizer error, or open event loop handles"
        finally:
            self._process.kill()
            self._reader.join()

    def send_command(self, verb: str, resource: str, **fields: Any) -> None:
        print(json.dumps({"verb": verb, "resource": resource, **fields}), file=self._stdin, flush=True)

    def get_events(self, event_type: str) -> list[Json]:
        return [event for event in list(self.events) if event["type"] == event_type]

    def wait_for_event(self, event_type: str, count: int = 1, timeout: float = 30) -> Json:
        """Waits until there are `count` events of `event_type`, and returns the last of those."""
        return wait_until(f"{count} {event_type} events", lambda: self.get_events(event_type)[count - 1 :], timeout)[0]

    def send_request(self, verb: str, resource: str, **fields: Any) -> Json:
        """Sends a request and waits for the response."""
        count = len(self.get_events("response"))
        self.send_command(verb, resource, **fields)
        return self.wait_for_event("response", count + 1)

    def start_informer(self, resource: str, **fields: Any) -> None:
        """Starts an informer and waits until it has synced."""
        count = len(self.get_events("synced"))
        self.send_command("start_informer", resource, **fields)
        self.wait_for_event("synced", count + 1)

    def get_records(self) -> dict[str, Json]:
        """Returns the informers' cached records by name, reconstructed from the change events."""
        records = {(event["before"] or event["after"])["name"]: event["after"] for event in self.get_events("change")}
        return {name: record for name, record in records.items() if record}


class ClientTestEnvironment:
    """The namespace, node label, proxies and kube-driver processes of one API client test."""

    def __init__(self, cluster: Cluster, program_directory: Path, cleanup: ExitStack) -> None:
        self.cluster, self.api, self.program_directory, self.cleanup = cluster, cluster.api, program_directory, cleanup
        self.namespace = f"client-{secrets.token_hex(4)}"
        self.node_labels, self.node_selector = {"test": self.namespace}, f"test={self.namespace}"
        self.pods_path = f"/api/v1/namespaces/{self.namespace}/pods"
        self.api.create("/api/v1/namespaces", {"metadata": {"name": self.namespace}})
        cleanup.callback(self.api.send_request, "DELETE", self.pods_path, {"gracePeriodSeconds": 0})
        cleanup.callback(self.api.delete, f"{NODES_PATH}?labelSelector={self.node_selector}")

    def start_driver(
        self,
        proxy: ProxyServer | None = None,
        cluster_fields: Json | None = None,
        user_fields: Json | None = None,
        **env_vars: str | None,
    ) -> KubeDriver:
        """Starts kube-driver. `cluster_fields` and `user_fields` are those of Cluster.write_custom_kubeconfig()."""
        kubeconfig = self.cluster.write_custom_kubeconfig(user_fields, cluster_fields, proxy.port if proxy else None)
        driver = KubeDriver(self.program_directory / "tests/kube-driver", kubeconfig, env_vars)
        self.cleanup.callback(driver.close)
        return driver

    def start_http_proxy(self) -> HttpProxy:
        return self.cleanup.enter_context(HttpProxy(self.cluster))

    def start_tcp_proxy(self) -> TcpProxy:
        return self.cleanup.enter_context(TcpProxy(self.cluster))

    def create_node(self, name: str) -> Json:
        return self.api.create(NODES_PATH, make_node(name, self.node_labels))
