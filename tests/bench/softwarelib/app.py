"""app.py PORT LEAK: answers requests with short-lived objects and a bounded cache, and keeps LEAK
bytes of each."""

import collections
import http.server
import os
import sys

PORT, LEAK = map(int, sys.argv[1:3])
cache = collections.deque(maxlen=500)
kept = []


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        try:
            garbage = [bytearray(b"x" * 1000) for _ in range(200)]
            cache.append(garbage[:20])
            kept.extend(bytearray(b"x" * 1000) for _ in range(LEAK // 1000))
        except MemoryError:
            os._exit(1)
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


http.server.HTTPServer(("127.0.0.1", PORT), Handler).serve_forever()
