"""An HTTP client for Tidemark's API, and for peers that share its Prometheus part."""

import http.client
import json as jsonlib
import time
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from .process import DEADLINE_S
from .remote_write import encode_remote_write


def now_ms():
    return time.time_ns() // 1_000_000


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        return jsonlib.loads(self.body)

    def expect(self, status):
        assert self.status == status, f"expected {status}, got {self.status}: {self.body[:500]!r}"
        return self


def request(method, url, body=None, headers=None, tls=None, timeout=DEADLINE_S):
    """One request on a new connection. Any status is a Reply; tls is an ssl.SSLContext."""
    parts = urlsplit(url)
    if parts.scheme == "https":
        connection = http.client.HTTPSConnection(parts.netloc, timeout=timeout, context=tls)
    else:
        connection = http.client.HTTPConnection(parts.netloc, timeout=timeout)
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    try:
        connection.request(
            method, target, body.encode() if isinstance(body, str) else body, headers or {})
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()


def _encode(params):
    """Leaves out None, repeats lists, and spells match as match[]."""
    return urlencode({"match[]" if name == "match" else name: value
                      for name, value in params.items() if value is not None}, doseq=True)


class Client:
    """Set token to send it as a bearer token, and tls to trust a test's certificate."""

    def __init__(self, url, token=None, tls=None):
        self.url = url
        self.token = token
        self.tls = tls

    def request(self, method, path, body=None, headers=None, params=None, json=None):
        defaults = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        if json is not None:
            body = jsonlib.dumps(json)
            defaults["Content-Type"] = "application/json"
        query = _encode(params or {})
        url = self.url + path + (f"?{query}" if query else "")
        return request(method, url, body, defaults | (headers or {}), self.tls)

    def get(self, path, headers=None, **params):
        return self.request("GET", path, headers=headers, params=params)

    def post(self, path, body=None, headers=None, json=None):
        return self.request("POST", path, body, headers, json=json)

    def delete(self, path, headers=None, **params):
        return self.request("DELETE", path, headers=headers, params=params)

    def api(self, route, **params):
        """The data of GET /api/v1/ROUTE, which must succeed."""
        return self.get(f"/api/v1/{route}", **params).expect(200).json()["data"]

    def push(self, text, source=None, headers=None, expect=204):
        """Pushes Prometheus text. With expect=None, any status will do."""
        return self._send("/api/v1/import/prometheus", text, source, headers or {}, expect)

    def write(self, series, source=None, headers=None, expect=204):
        """Pushes by remote write; encode_remote_write() gives the shape of series."""
        headers = {
            "Content-Type": "application/x-protobuf",
            "Content-Encoding": "snappy",
            "X-Prometheus-Remote-Write-Version": "0.1.0",
        } | (headers or {})
        return self._send("/api/v1/write", encode_remote_write(series), source, headers, expect)

    def _send(self, path, body, source, headers, expect):
        reply = self.post(path, body, ({"X-Tidemark-Source": source} if source else {}) | headers)
        return reply if expect is None else reply.expect(expect)

    def query(self, expression, time=None):
        """The result of an instant query; time is in seconds."""
        return self.api("query", query=expression, time=time)["result"]

    def query_range(self, expression, start, end, step):
        return self.api("query_range", query=expression, start=start, end=end, step=step)["result"]

    def value(self, expression, time=None):
        """The value of a query that gives one series, or None when it gives none."""
        result = self.query(expression, time)
        assert len(result) <= 1, f"{expression} gave {len(result)} series"
        return float(result[0]["value"][1]) if result else None

    def export(self, match, start=None, end=None):
        """Raw samples: a {"metric", "timestamps", "values"} for each line."""
        reply = self.get("/api/v1/export", match=match, start=start, end=end).expect(200)
        return [jsonlib.loads(line) for line in reply.body.splitlines()]
