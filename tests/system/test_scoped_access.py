"""What even a valid caller may not do: write as another host, or purge without the admin token."""

import pytest

from harness import Client, free_port, now_ms, run, wait_for


@pytest.fixture(scope="module")
def tied(module_world):
    tokens = module_world.folder / "write"
    tokens.write_bytes("\ufeffany-secret\r\nweb-secret hosts=web-*, cache-0[12]\r\n"
                       "web-secret  hosts=extra\r\ndb-secret hosts=db-1\r\n".encode())
    return module_world.collector(write_token_file=tokens, min_interval=0)


@pytest.mark.parametrize("labels, status", [
    ('host="web-1"', 204), ('host="cache-02"', 204), ('host="extra"', 204),
    ('host="cache-03"', 403), ('host="db-1"', 403), ('host="my-web-1"', 403), ('job="x"', 403),
    ('instance="web-1:9100"', 204), ('instance="db-1:9100"', 403),
    ('instance="web-1:9100",node="0"', 204), ('instance="10.0.0.1:80",node="web-1"', 204),
    ('instance="db-1:9100",node="0"', 403), ('host="db-1",instance="web-1:9100"', 403),
])
def test_a_tied_token_writes_only_as_its_hosts(tied, labels, status):
    # The collector has seen these very lines before, from tokens that may send them.
    text = f"known{{{labels}}} 1\n"
    Client(tied.url, "any-secret").push(text)
    Client(tied.url, "db-secret").push(text, expect=None)
    for _ in range(2):
        Client(tied.url, "web-secret").push(text, expect=status)


def test_a_push_with_one_foreign_series_stores_nothing(tied):
    web = Client(tied.url, "web-secret")
    series = [({"__name__": "mixed", "host": host}, [(now_ms(), 1)]) for host in ("web-1", "db-1")]
    assert '"db-1"' in web.write(series, expect=403).json()["error"]
    assert tied.query("mixed") == []
    web.write(series[:1])


def test_another_exporters_series_cannot_carry_a_second_host(tied):
    web = Client(tied.url, "web-secret")
    web.push('node_memory_MemTotal_bytes{host="web-1",node="db-1"} 1', expect=403)
    web.push('node_memory_MemTotal_bytes{instance="web-1:9100",node="db-1"} 1', expect=403)
    web.push('node_memory_MemTotal_bytes{host="db-1",node="web-1"} 1', expect=403)
    web.push('node_memory_numa_MemTotal{host="web-1",node="0"} 1')


def test_a_tied_token_cannot_speak_as_another_source(tied):
    Client(tied.url, "web-secret").post(
        "/api/v1/why", "{}", {"X-Tidemark-Source": "db-1"}).expect(403)
    Client(tied.url, "web-secret").push('a{host="web-1"} 1', source="db-1", expect=403)


def test_a_reporter_works_with_a_tied_token(tied, world):
    (world.folder / "token").write_text("web-secret\n")
    world.reporter(tied, host="web-7", token_file=world.folder / "token")
    wait_for(lambda: tied.query('tidemark_reporter_interval_seconds{host="web-7"}'))


@pytest.mark.parametrize("role, line", [
    ("write", "secret hosts="), ("read", "secret hosts=a"), ("write", "secret host=a"),
    ("write", "secret hosts = a"), ("write", "secret hosts=a b"),
    ("write", "secret hosts=a # for a")])
def test_a_tie_that_would_not_hold_is_refused_at_the_start(tmp_path, role, line):
    (tmp_path / "tokens").write_text(line + "\n")
    result = run("tidemark-collector", "--db", tmp_path / "db", f"--{role}-token-file",
                 tmp_path / "tokens", "--listen", f"127.0.0.1:{free_port()}")
    assert result.returncode == 2 and "hosts=" in result.stderr and "secret" not in result.stderr


def test_without_any_token_a_host_can_be_retired_but_not_purged(collector):
    collector.push('tidemark_host_memory_total_bytes{host="old"} 1')
    refusal = collector.delete("/api/v1/hosts/old", purge="true").expect(403)
    assert "no --admin-token-file" in refusal.text
    collector.delete("/api/v1/hosts/old").expect(200)
    assert collector.export('{host="old"}')
