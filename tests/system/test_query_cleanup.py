"""A query that nobody will get an answer to holds neither a worker nor memory."""

import socket
from pathlib import Path
from urllib.parse import urlencode

from harness import now_ms, wait_for

ENDLESS = "quantile_over_time(0.5, quantile_over_time(0.5, vector(time())[1d:1s])[30d:1s])"


def resident_mib(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return {name: int(status.split(name + ":")[1].split()[0]) >> 10 for name in ("VmRSS", "VmHWM")}


def test_queries_stop_when_their_clients_leave(world):
    collector = world.collector(query_workers=1, query_queue=1, query_timeout="1h")
    clients = [socket.create_connection(("127.0.0.1", collector.port)) for _ in range(2)]
    for client in clients:
        client.sendall(f"GET /api/v1/query?{urlencode({'query': ENDLESS})} HTTP/1.1\r\n"
                       "Host: localhost\r\n\r\n".encode())
    assert "--query-queue" in collector.get("/api/v1/query", query="1").expect(503).text
    for client in clients:
        client.close()
    wait_for(lambda: collector.get("/api/v1/query", query="1").status == 200, "a free worker")


def test_a_refused_query_gives_its_memory_back(world):
    collector = world.collector(source_rate=0)
    now = now_ms() // 1000
    collector.push("".join(f'wide{{n="{n}"}} {n} {now * 1000}\n' for n in range(4000)))
    before = resident_mib(collector)["VmRSS"]
    for query in "wide", "wide * wide":
        collector.get("/api/v1/query_range", query=query, start=now, end=now + 10,
                      step=0.001).expect(422)
        assert resident_mib(collector)["VmHWM"] > before + 100
        wait_for(lambda: resident_mib(collector)["VmRSS"] < before + 20, "the memory", timeout=20)
