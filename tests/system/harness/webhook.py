"""A receiver for the collector's notifications."""

import contextlib
import http.server
import json
import threading

from .process import free_port


class Webhook(http.server.ThreadingHTTPServer):
    """Answers with `status`, and keeps the bodies that it accepted."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = self.server.status
            (self.server.bodies if status == 200 else self.server.refused).append(body)
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", free_port()), self.Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook/s3cret"
        self.status, self.bodies, self.refused = 200, [], []

    def events(self):
        return [body["event"] for body in self.bodies]


@contextlib.contextmanager
def serving_webhook():
    with Webhook() as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.shutdown()
