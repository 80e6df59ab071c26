"""HTTP on loopback: a client for the controller's endpoints, and a mock server for providers and kubelets."""

from __future__ import annotations

import http.client
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ssl import SSLContext


def fetch_path(port: int, path: str, method: str = "GET") -> tuple[int, str]:
    """Returns the status code and the body, or (0, "") if the connection is refused."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        try:
            connection.request(method, path)
        except ConnectionRefusedError:
            return 0, ""
        response = connection.getresponse()
        return response.status, response.read().decode()


def scrape_metrics(port: int, path: str = "/metrics") -> dict[str, float]:
    """Maps each series, spelled `name{labels}` as in the response, to its value."""
    lines = (line.rpartition(" ") for line in fetch_path(port, path)[1].splitlines() if not line.startswith("#"))
    return {series: float(value) for series, _, value in lines}


@dataclass
class RecordedRequest:
    path: str
    headers: Message
    body: str


class MockRequestHandler(BaseHTTPRequestHandler):
    server: MockHttpServer

    def serve_request(self) -> None:
        content_length = int(self.headers.get("Content-Length", 0))
        request = RecordedRequest(self.path, self.headers, self.rfile.read(content_length).decode())
        self.server.requests.append(request)
        code, body = self.server.handler(request)
        with suppress(OSError):
            self.send_response_only(code)
            self.send_header("Location", "/redirect-target")
            self.end_headers()
            self.wfile.write(body.encode())

    do_GET = do_POST = serve_request


class MockHttpServer(ThreadingHTTPServer):
    """Records each request in `requests`, and responds with the status code and body that `handler` returns."""

    def __init__(
        self, handler: Callable[[RecordedRequest], tuple[int, str]], tls_context: SSLContext | None = None
    ) -> None:
        super().__init__(("127.0.0.1", 0), MockRequestHandler)
        if tls_context:
            self.socket = tls_context.wrap_socket(self.socket, server_side=True)
        self.handler = handler
        self.requests: list[RecordedRequest] = []
        self.address = f"{'https' if tls_context else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()
