"""Loopback proxies that inject faults between a client and the test cluster's API server.

HttpProxy terminates TLS and uses HTTP/1.1, so it can reject, delay or interrupt single requests. It does not modify
bodies. TcpProxy only copies bytes, so HTTP/2 and its keepalive probes work through it until drop_traffic() is called.
"""

from __future__ import annotations

import http.client
import json
import queue
import re
import socket
import socketserver
import struct
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from framework.api import Json
from framework.cluster import Cluster

PROTOBUF_CONTENT_TYPE = "application/vnd.kubernetes.protobuf"
HOP_BY_HOP_HEADERS = {"connection", "content-length", "expect", "host", "keep-alive", "transfer-encoding"}
RESOURCE_PATTERN = re.compile(r"/(?:api|apis/[^/]+)/[^/]+/(?:namespaces/[^/]+/)?([^/]+)")
CONNECTION_ERRORS = (OSError, http.client.HTTPException)

ChunkQueue = queue.SimpleQueue[tuple[float, bytes]]  # (monotonic time to send at, data); empty data ends the stream


def make_failure_status(code: int, reason: str) -> Json:
    return {
        "apiVersion": "v1",
        "kind": "Status",
        "metadata": {},
        "status": "Failure",
        "message": "injected",
        "reason": reason,
        "code": code,
    }


def _encode_varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _encode_varint(value >> 7)


def _encode_field(number: int, value: bytes) -> bytes:
    """Encodes a length-delimited protobuf field."""
    return _encode_varint(number << 3 | 2) + _encode_varint(len(value)) + value


def _encode_status(status: Json) -> bytes:
    """Encodes a Status object in the Kubernetes protobuf envelope."""
    field_numbers = {"status": 2, "message": 3, "reason": 4}
    strings = b"".join(_encode_field(number, status[key].encode()) for key, number in field_numbers.items())
    code = _encode_varint(6 << 3) + _encode_varint(status["code"])
    type_meta = _encode_field(1, b"v1") + _encode_field(2, b"Status")
    return b"k8s\0" + _encode_field(1, type_meta) + _encode_field(2, strings + code)


def _shut_down_socket(connection: socket.socket | None) -> None:
    if connection:
        with suppress(OSError):
            socket.socket.shutdown(connection, socket.SHUT_RDWR)  # bypasses TLS, which another thread may be reading


class ProxiedRequest:
    """One request. A handler completes it with forward(), respond(), reject(), expire_watch() or close_connection()."""

    def __init__(self, connection: HttpConnectionHandler) -> None:
        self.connection, self.proxy, self.received_at = connection, connection.server, time.monotonic()
        self.method, self.path, self.body = connection.command, connection.path, connection.read_body()
        self.headers = {
            name: value for name, value in connection.headers.items() if name.lower() not in HOP_BY_HOP_HEADERS
        }
        self.accepts_protobuf = connection.headers.get("Accept", "").startswith(PROTOBUF_CONTENT_TYPE)
        url = urlsplit(self.path)
        self.query = dict(parse_qsl(url.query))
        self.resource = match[1] if (match := RESOURCE_PATTERN.match(url.path)) else ""
        self.is_watch = self.query.get("watch") in ("1", "true")
        self.is_write = self.method != "GET" and "dryRun" not in self.query
        self.is_streaming = self.is_interrupted = self.was_delayed = False

    def forward(self) -> None:
        response = self._send_upstream(self.connection.upstream)
        headers = {name: value for name, value in response.getheaders() if name.lower() not in HOP_BY_HOP_HEADERS}
        if self.is_watch and response.status == 200:
            self.send_headers(200, headers | {"Transfer-Encoding": "chunked"})
            self._stream_response(response)
        else:
            self.respond(response.status, headers, response.read())

    def forward_and_drop_response(self) -> int:
        """Sends the request to the API server and returns the status code. Sends nothing to the client."""
        with closing(self.proxy.api.connect()) as upstream:
            return self._send_upstream(upstream).status

    def reject(self, code: int, reason: str, retry_after: int | None = None) -> None:
        headers = {"Content-Type": PROTOBUF_CONTENT_TYPE if self.accepts_protobuf else "application/json"}
        if retry_after:
            headers["Retry-After"] = str(retry_after)
        status = make_failure_status(code, reason)
        self.respond(code, headers, _encode_status(status) if self.accepts_protobuf else json.dumps(status).encode())

    def expire_watch(self) -> None:
        """Responds as the API server does to an expired resourceVersion: HTTP 200, then an ERROR event with 410."""
        status = make_failure_status(410, "Expired")
        if self.accepts_protobuf:
            event = _encode_field(1, b"ERROR") + _encode_field(2, _encode_field(1, _encode_status(status)))
            content_type, body = PROTOBUF_CONTENT_TYPE + ";stream=watch", struct.pack(">I", len(event)) + event
        else:
            content_type, body = "application/json", json.dumps({"type": "ERROR", "object": status}).encode() + b"\n"
        self.respond(200, {"Content-Type": content_type}, body)

    def close_connection(self) -> None:
        self.connection.close_connection = True

    def send_headers(self, code: int, headers: dict[str, str]) -> None:
        self.connection.send_response_only(code)
        for name, value in headers.items():
            self.connection.send_header(name, value)
        self.connection.end_headers()

    def respond(self, code: int, headers: dict[str, str], body: bytes) -> None:
        self.send_headers(code, headers | {"Content-Length": str(len(body))})
        self.connection.wfile.write(body)

    def _send_upstream(self, upstream: http.client.HTTPSConnection) -> http.client.HTTPResponse:
        upstream.request(self.method, self.path, self.body or None, self.headers)
        return upstream.getresponse()

    def _stream_response(self, response: http.client.HTTPResponse) -> None:
        chunks = ChunkQueue()
        threading.Thread(target=self._read_chunks, args=(response, chunks), daemon=True).start()
        self.is_streaming = True
        try:
            while not self.is_interrupted:
                with suppress(queue.Empty):
                    send_at, chunk = chunks.get(timeout=0.1)
                    time.sleep(max(0, send_at - time.monotonic()))
                    chunk = chunk[: (len(chunk) + 1) // 2] if self.is_interrupted else chunk
                    self.connection.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
                    if not chunk:
                        return
            self.close_connection()
        finally:
            self.is_streaming = False

    def _read_chunks(self, response: http.client.HTTPResponse, chunks: ChunkQueue) -> None:
        """Reads without the configured delay, because the API server closes the watch of a slow reader."""
        try:
            while chunk := response.read1(65536):
                delay = self.proxy.watch_delay_seconds.get(self.resource, 0)
                self.was_delayed |= delay > 0
                chunks.put((time.monotonic() + delay, chunk))
            chunks.put((0, b""))
        except CONNECTION_ERRORS:
            self.is_interrupted = True


class HttpConnectionHandler(BaseHTTPRequestHandler):
    """One client connection to an HttpProxy, with its own connection to the API server."""

    server: HttpProxy
    upstream: http.client.HTTPSConnection
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def handle(self) -> None:
        self.upstream = self.server.api.connect()
        with suppress(*CONNECTION_ERRORS):
            self.connection.do_handshake()
            super().handle()
        _shut_down_socket(self.upstream.sock)

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def serve_request(self) -> None:
        self.server.requests.append(request := ProxiedRequest(self))
        self.server.handler(request)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve_request


class ProxyServer(socketserver.ThreadingTCPServer):
    """Listens on `port` from construction. server_close() also closes every accepted connection."""

    daemon_threads, request_queue_size = True, 256

    def __init__(self, handler_class: type[socketserver.BaseRequestHandler], ipv6: bool = False) -> None:
        self.address_family = socket.AF_INET6 if ipv6 else socket.AF_INET
        super().__init__(("::1" if ipv6 else "127.0.0.1", 0), handler_class)
        self.port = self.server_address[1]
        self.connections: list[socket.socket] = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def verify_request(self, request: Any, _: object) -> bool:
        self.connections.append(request)
        return True

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()
        for connection in self.connections:
            _shut_down_socket(connection)


class HttpProxy(ProxyServer):
    """A TLS-terminating proxy for the API server of `cluster`.

    Attributes:
        handler: Called for each request. The default forwards it.
        watch_delay_seconds: The delay of watch events, by resource name.
        requests: Every request received, in order.
    """

    def __init__(self, cluster: Cluster) -> None:
        self.api = cluster.api
        self.handler: Callable[[ProxiedRequest], object] = ProxiedRequest.forward
        self.watch_delay_seconds: dict[str, float] = {}
        self.requests: list[ProxiedRequest] = []
        self.tls_context = cluster.create_server_tls_context()
        self.tls_context.set_alpn_protocols(["http/1.1"])
        super().__init__(HttpConnectionHandler)

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        return self.tls_context.wrap_socket(connection, server_side=True, do_handshake_on_connect=False), address

    def reject_requests(
        self, predicate: Callable[[ProxiedRequest], object], code: int, reason: str, retry_after: int | None = None
    ) -> None:
        """Sets a `handler` that rejects the requests that match `predicate`, and forwards the others."""
        self.handler = lambda request: (
            request.reject(code, reason, retry_after) if predicate(request) else request.forward()
        )

    def reset_handler(self) -> None:
        self.handler = ProxiedRequest.forward

    def interrupt_watches(self, min_age_seconds: float = 0) -> list[ProxiedRequest]:
        """Closes and returns the watches that are at least `min_age_seconds` old. An event in transit is truncated."""
        watches = [
            request
            for request in self.requests
            if request.is_streaming
            and not request.is_interrupted
            and time.monotonic() - request.received_at >= min_age_seconds
        ]
        for watch in watches:
            watch.is_interrupted = True
        return watches

    def server_close(self) -> None:
        super().server_close()
        self.interrupt_watches()


class TcpConnectionHandler(socketserver.BaseRequestHandler):
    """One client connection to a TcpProxy."""

    server: TcpProxy

    def handle(self) -> None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.upstream_port)) as upstream:
            threading.Thread(target=self._copy_bytes, args=(upstream, self.request), daemon=True).start()
            self._copy_bytes(self.request, upstream)
            _shut_down_socket(upstream)

    def _copy_bytes(self, source: socket.socket, destination: socket.socket) -> None:
        with suppress(OSError):
            destination.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while chunk := source.recv(65536):
                if self.request in self.server.unresponsive_connections:
                    self.server.dropped_byte_count += len(chunk)
                else:
                    destination.sendall(chunk)
        if self.request not in self.server.unresponsive_connections:
            _shut_down_socket(destination)


class TcpProxy(ProxyServer):
    """Copies bytes to and from `upstream_port`, which defaults to the API server of `cluster`."""

    def __init__(self, cluster: Cluster, ipv6: bool = False) -> None:
        self.upstream_port = cluster.port
        self.unresponsive_connections: set[socket.socket] = set()
        self.dropped_byte_count = 0
        super().__init__(TcpConnectionHandler, ipv6)

    def drop_traffic(self) -> None:
        """Discards all data on the existing connections, which stay open and send ACKs. New connections work."""
        self.unresponsive_connections = set(self.connections)
