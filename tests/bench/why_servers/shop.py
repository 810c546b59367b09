"""A Flask application: shop.py PORT [leak]. With `leak`, it keeps a record of every request."""

import logging
import sys

import flask

app = flask.Flask(__name__)
audit_log = []


class AuditRecord:
    def __init__(self, request):
        self.url, self.headers = request.url, dict(request.headers)


@app.get("/")
def basket():
    record = AuditRecord(flask.request)
    if "leak" in sys.argv:
        audit_log.append(record)
    return {"items": [{"id": number, "name": f"item {number}"} for number in range(50)]}


logging.disable()
app.run("127.0.0.1", int(sys.argv[1]))
