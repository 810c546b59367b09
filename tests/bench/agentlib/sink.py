"""Stands in for the server that an agent pushes to."""

import contextlib
import http.server
import threading

from . import LOOPBACK


class Sink(http.server.ThreadingHTTPServer):
    """Answers 204 to a POST on one path, after passing it to on_push."""

    def __init__(self, path, on_push):
        super().__init__((LOOPBACK, 0), SinkHandler)
        self.push_path, self.on_push = path, on_push
        self.url = f"http://{LOOPBACK}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class SinkHandler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with contextlib.suppress(ConnectionError):  # the target was stopped mid-push
            super().handle()

    def read_body(self):
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline().split(b";")[0] or b"0", 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    def do_POST(self):
        body = self.read_body()
        if self.path.partition("?")[0] != self.server.push_path:
            self.send_error(404)
            return
        self.server.on_push(self.headers, body)
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass
