"""Gate providers for tests: a real Prometheus, and mock servers."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from ssl import SSLContext

from framework.api import Json
from framework.endpoints import MockHttpServer, RecordedRequest, fetch_path
from framework.environment import ExtendedDaemonSet, TestEnvironment
from framework.polling import wait_until
from framework.processes import find_tool, reserve_port


def start_controller_with_providers(env: TestEnvironment, *providers: Json) -> None:
    path = env.cluster.directory / f"{env.namespace}-providers.yaml"
    path.write_text(json.dumps({"providers": [{"namespaces": [env.namespace]} | provider for provider in providers]}))
    env.controller_flags = [f"--providers={path}"]
    env.start_controller()


def start_mock_server(
    env: TestEnvironment, handler: Callable[[RecordedRequest], tuple[int, str]], tls_context: SSLContext | None = None
) -> MockHttpServer:
    return env.cleanup.enter_context(MockHttpServer(handler, tls_context))


def make_metric(query: str, provider: str = "prod") -> Json:
    return {"name": "errors", "provider": provider, "query": query, "thresholdRange": {"max": 1}}


def is_canary_running(eds: ExtendedDaemonSet) -> bool:
    return len(eds.get_nodes_running("agent:2")) == 1 and not eds.get_true_condition("Canary-Failed")


def start_prometheus(env: TestEnvironment, get_error_rates: Callable[[], dict[str, float]]) -> Json:
    """Starts Prometheus and returns its provider entry. `get_error_rates` returns errors per second, by node."""
    totals: dict[str, float] = {}
    scraped_at = time.monotonic()

    def export_metrics(_: RecordedRequest) -> tuple[int, str]:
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
