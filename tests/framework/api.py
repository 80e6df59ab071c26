"""A minimal client for the Kubernetes API."""

import http.client
import json
import ssl
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

GROUP_PATH = "/apis/datadoghq.com/v1alpha1"
KEY_PREFIX = "extendeddaemonset.datadoghq.com/"  # of label and annotation keys


class ApiError(Exception):
    def __init__(self, code: int, body: str) -> None:
        super().__init__(f"HTTP {code}: {body[:400]}")
        self.code = code


class ApiClient:
    """Authenticates with a bearer token, and keeps one persistent connection per thread."""

    def __init__(self, port: int, token: str, ca_file: Path) -> None:
        self.port, self.token = port, token
        self.tls_context = ssl.create_default_context(cafile=ca_file)
        self._thread_local = threading.local()

    def connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls_context)

    def send_request(self, method: str, path: str, body: Any = None, content_type: str = "application/json") -> Json:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type, "Accept": "application/json"}
        payload = None if body is None else json.dumps(body).encode()
        for is_last_attempt in (False, True):  # the server may have closed an idle connection
            if not getattr(self._thread_local, "connection", None):
                self._thread_local.connection = self.connect()
            try:
                self._thread_local.connection.request(method, path, payload, headers)
                response = self._thread_local.connection.getresponse()
                data = response.read()
                break
            except (OSError, http.client.HTTPException):
                self._thread_local.connection = None
                if is_last_attempt:
                    raise
        if response.status >= 400:
            raise ApiError(response.status, data.decode())
        return dict(json.loads(data)) if data.startswith(b"{") else {"text": data.decode()}

    def get(self, path: str) -> Json:
        return self.send_request("GET", path)

    def list_items(self, path: str) -> list[Json]:
        return list(self.get(path)["items"])

    def create(self, path: str, body: Json) -> Json:
        return self.send_request("POST", path, body)

    def patch(self, path: str, body: Json) -> Json:
        return self.send_request("PATCH", path, body, "application/merge-patch+json")

    def delete(self, path: str, grace_period: int | None = None) -> Json:
        query = "" if grace_period is None else f"?gracePeriodSeconds={grace_period}"
        return self.send_request("DELETE", path + query)

    def watch(self, path: str, resource_version: str) -> Iterator[Json]:
        """Yields the watch events after `resource_version`, until the stream ends."""
        connection = self.connect()
        headers = {"Authorization": f"Bearer {self.token}"}
        connection.request("GET", f"{path}?watch=1&resourceVersion={resource_version}", headers=headers)
        for line in connection.getresponse():
            yield json.loads(line)
