"""Who may do what: tokens, TLS, a proxy's prefix, and other sites' pages."""

import base64
import http.client
import re
import signal
import ssl
import subprocess

import pytest

from harness import Client, free_port, request, require, run, wait_for

PUSH = "/api/v1/import/prometheus"
MUTE = {"match": '{kind="leak"}', "until": "1h"}


def token_files(folder, *roles):
    for role in roles:
        (folder / role).write_text(f"{role}-secret\n")
    return {f"{role}_token_file": folder / role for role in roles}


def statuses(url, token=None, headers=None):
    """What a push, a read and an admin call get."""
    client = Client(url, token)
    return (client.post(PUSH, "a 1\n", headers).status,
            client.get("/api/v1/labels", headers).status,
            client.post("/api/v1/mutes", headers=headers, json=MUTE).status)


def basic(password):
    return {"Authorization": "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()}


def reload(collector):
    before = collector.log().count("reloaded")
    collector.signal(signal.SIGHUP)
    wait_for(lambda: collector.log().count("reloaded") > before, "the reload")


def make_certificate(folder):
    """Writes cert.pem and key.pem, and returns a context that trusts that certificate alone."""
    subprocess.run(
        [require("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
         "-nodes", "-days", "2", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
         "-keyout", folder / "key.pem", "-out", folder / "cert.pem"],
        check=True, capture_output=True)
    return ssl.create_default_context(cafile=folder / "cert.pem")


@pytest.fixture(scope="module")
def guarded(module_world):
    return module_world.collector(**token_files(module_world.folder, "write", "read", "admin"))


@pytest.mark.parametrize("token, expected", [
    (None, (401, 401, 401)),
    ("write-secre", (401, 401, 401)),
    ("write-secret", (204, 403, 403)),
    ("read-secret", (403, 200, 403)),
    ("admin-secret", (204, 200, 200)),
])
def test_each_token_has_its_role_as_bearer_or_password(guarded, token, expected):
    assert statuses(guarded.url, token) == expected
    assert statuses(guarded.url, headers=basic(token or "")) == expected
    assert "secre" not in guarded.log()


def test_every_route_with_data_needs_a_token(guarded):
    paths = guarded.get("/api/v1/openapi.json").expect(200).json()["paths"]
    unguarded = {path for path, item in paths.items() for method in item
                 if guarded.request(method.upper(), path.replace("{", "").replace("}", "")).status
                 != 401}
    assert unguarded == {"/", "/{file}", "/-/healthy", "/-/ready", "/api/v1/openapi.json"}


def test_only_other_clients_than_our_pages_get_the_browsers_prompt(guarded):
    assert guarded.get("/metrics").headers["WWW-Authenticate"].startswith("Basic")
    reply = guarded.get("/metrics", {"X-Requested-With": "fetch"})
    assert reply.headers["WWW-Authenticate"].startswith("Bearer")
    assert reply.json()["errorType"] == "unauthorized"


def test_a_remembered_password_does_not_serve_another_sites_page(guarded):
    headers = basic("admin-secret") | {"Origin": "https://other.test"}
    assert statuses(guarded.url, headers=headers) == (403, 403, 403)


def test_with_tokens_any_host_name_will_do(guarded):
    assert statuses(guarded.url, "admin-secret", {"Host": "monitor.test"}) == (204, 200, 200)


def test_nobody_is_admin_when_only_other_roles_have_tokens(world):
    collector = world.collector(**token_files(world.folder, "write"))
    assert statuses(collector.url) == (401, 200, 403)
    assert statuses(collector.url, "write-secret") == (204, 200, 403)
    assert "--admin-token-file" in collector.post("/api/v1/mutes", json=MUTE).json()["error"]


def test_sighup_rereads_tokens_and_keeps_the_old_ones_if_it_cannot(world):
    collector = world.collector(**token_files(world.folder, "write"))
    (world.folder / "write").write_bytes(b"\xef\xbb\xbf# two, for now\r\nnew\r\n\r\n other \r\n")
    reload(collector)
    assert [statuses(collector.url, token)[0] for token in ("write-secret", "new", "other")] == [
        401, 204, 204]

    (world.folder / "write").write_text("\n")
    reload(collector)
    assert [statuses(collector.url, token)[0] for token in (None, "new")] == [401, 204]
    assert "keeping the old tokens: --write-token-file" in collector.log()


def test_sighup_follows_the_config_to_other_tokens_but_drops_none(world):
    config = world.folder / "collector.ini"
    files = token_files(world.folder, "write", "read")
    (world.folder / "next").write_text("next-secret\n")
    config.write_text(f"write_token_file = {files['write_token_file']}\n")
    collector = world.collector(config=config)
    config.write_text(f"admin_token_file = {world.folder}/mistyped\n")
    reload(collector)
    for text in (f"write_token_file = {world.folder}/next\n"
                 f"read_token_file = {files['read_token_file']}\n", "nonsense = 1\n", "\n"):
        config.write_text(text)
        reload(collector)
        assert [statuses(collector.url, token)[:2] for token in (None, "write-secret")] == [
            (401, 401)] * 2
        assert statuses(collector.url, "next-secret")[0] == 204
    assert "keeping --read-token-file" in collector.log()


@pytest.mark.parametrize("roles", [(), ("write",), ("read", "admin")])
def test_beyond_loopback_it_needs_a_write_and_a_read_token(tmp_path, roles):
    flags = [f"--{name.replace('_', '-')}={path}"
             for name, path in token_files(tmp_path, *roles).items()]
    result = run("tidemark-collector", "--listen=0.0.0.0:0", *flags, cwd=tmp_path)
    assert result.returncode == 2
    assert "--insecure" in result.stderr and result.stderr.count("\n") == 1
    assert not (tmp_path / "tidemark.db").exists()


def test_beyond_loopback_senders_may_use_any_name_and_pages_may_not(world):
    port = free_port()
    collector = world.collector(port=port, listen=f"0.0.0.0:{port}", insecure=True)
    assert statuses(collector.url, headers={"Host": "monitor.test"})[:2] == (204, 403)
    page = {"Host": "monitor.test", "Origin": "http://monitor.test"}
    assert statuses(collector.url, headers=page) == (403, 403, 403)


def test_https_serves_the_reporter_and_takes_a_new_certificate_on_sighup(world):
    folder = world.folder
    old = make_certificate(folder)
    collector = world.collector(tls=old, tls_cert=folder / "cert.pem", tls_key=folder / "key.pem",
                                **token_files(folder, "write"))
    reporter = world.reporter(collector, ca_file=folder / "cert.pem", token_file=folder / "write")
    wait_for(lambda: collector.value("tidemark_host_memory_total_bytes"), "a sample over TLS")
    reporter.stop()
    kept = http.client.HTTPSConnection("127.0.0.1", collector.port, context=old)
    kept.connect()

    new = make_certificate(folder)
    reload(collector)
    Client(collector.url, tls=new).get("/-/ready").expect(200)
    with pytest.raises(ssl.SSLCertVerificationError):
        Client(collector.url, tls=old).get("/-/ready")
    kept.request("GET", "/-/ready")
    assert kept.getresponse().status == 200

    (folder / "key.pem").write_text("half written")
    reload(collector)
    Client(collector.url, tls=new).get("/-/ready").expect(200)
    assert "keeping the old certificate" in collector.log()


def test_a_key_of_another_certificate_is_refused_at_the_start(tmp_path):
    make_certificate(tmp_path)
    (tmp_path / "key.pem").rename(tmp_path / "other.pem")
    make_certificate(tmp_path)
    result = run("tidemark-collector", "--tls-cert=cert.pem", "--tls-key=other.pem", cwd=tmp_path)
    assert result.returncode == 2 and "--tls-key other.pem" in result.stderr


@pytest.mark.parametrize("headers, allowed", [
    ({}, True),
    ({"Host": "localhost:8433", "Origin": "http://localhost:8433"}, True),
    ({"Host": "[::1]:8433", "Sec-Fetch-Site": "same-origin"}, True),
    ({"Host": "Monitor.test.:8433"}, True),
    ({"Host": "public.test", "Origin": "https://public.test"}, True),
    ({"Origin": "https://public.test"}, True),
    ({"Origin": "https://other.test"}, False),
    ({"Origin": "null"}, False),
    ({"Host": "localhost:8433", "Origin": "http://localhost:8000"}, False),
    ({"Sec-Fetch-Site": "cross-site"}, False),
    ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"}, False),
    ({"Host": "rebound.test:8433"}, False),
    ({"Host": "localhost.rebound.test"}, False),
    ({"Host": "127.0.0.1.rebound.test"}, False),
    ({"Host": "rebound.test", "Origin": "http://rebound.test", "X-Requested-With": "x"}, False),
])
def test_without_tokens_only_our_own_origin_and_names_are_served(unguarded, headers, allowed):
    expected = (204, 200, 200) if allowed else (403, 403, 403)
    assert statuses(unguarded.url, headers=headers) == expected


@pytest.fixture(scope="module")
def unguarded(module_world):
    return module_world.collector(allow_host="monitor.test", public_url="https://public.test/x")


def test_no_preflight_is_granted(unguarded):
    reply = unguarded.request("OPTIONS", PUSH, headers={"Origin": "https://other.test"})
    assert reply.status == 405
    assert not [name for name in reply.headers if name.lower().startswith("access-control")]


def browse(folder, url):
    """The page as Chromium leaves it. Names under .test are loopback, and no other name exists."""
    return subprocess.run(
        [require("chromium"), "--headless", "--no-sandbox", "--disable-gpu", "--no-proxy-server",
         "--disable-background-networking", f"--user-data-dir={folder / 'chromium'}",
         "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
         "--virtual-time-budget=10000", "--dump-dom", url],
        capture_output=True, text=True, timeout=120, check=True).stdout


def test_in_a_real_browser_another_page_can_neither_push_nor_read(world, collector):
    collector.push("private_name 1\n")
    (world.folder / "index.html").write_text(f"""<body><script type="module">
        const post = (path, body) =>
            fetch("{collector.url}" + path, {{method: "POST", mode: "no-cors", body}})
                .catch(() => null);
        await post("{PUSH}", "planted 1\\n");
        await post("/api/v1/marks", '{{"text": "planted"}}');
        document.body.textContent = await fetch("{collector.url}/metrics")
            .then((reply) => reply.text(), () => "READ " + "FAILED");
    </script>""")
    port = free_port()
    world.serve("/usr/bin/python3", "-m", "http.server", "--bind", "127.0.0.1", port,
                port=port, ready_path="/")

    assert "READ FAILED" in browse(world.folder, f"http://127.0.0.1:{port}/")
    assert collector.value("planted") is None and collector.api("marks") == []
    assert re.search(r"denied_requests_total{.*} 3$", collector.get("/metrics").text, re.MULTILINE)
    rebound = browse(world.folder, f"http://rebound.test:{collector.port}/metrics")
    assert "--allow-host" in rebound and "private_name" not in rebound


def test_a_prefix_works_behind_nginx(world):
    collector = world.collector(url_prefix="/tidemark/")
    port, folder = free_port(), world.folder
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};"
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
        http {{
            access_log off; {temporary}
            server {{
                listen 127.0.0.1:{port};
                location /tidemark {{ proxy_pass http://127.0.0.1:{collector.port}; }}
            }}
        }}""")
    nginx = world.serve(require("nginx"), "-e", "stderr", "-c", folder / "nginx.conf",
                        port=port, ready_path="/tidemark/-/ready")
    proxied = Client(f"{nginx.url}/tidemark")

    assert proxied.get("").expect(302).headers["Location"] == "/tidemark/"
    assert "<html" in proxied.get("/").expect(200).text
    proxied.get("/vendor/uPlot.iife.min.js").expect(200)
    world.reporter(proxied)
    wait_for(lambda: proxied.value("tidemark_host_memory_total_bytes"), "a sample through nginx")
    our_page = {"Origin": nginx.url, "X-Requested-With": "fetch"}
    assert statuses(proxied.url, headers=our_page) == (204, 200, 200)
    assert statuses(proxied.url, headers={"Origin": "https://other.test"}) == (403, 403, 403)

    root = f"http://127.0.0.1:{collector.port}"
    request("GET", f"{root}/-/ready").expect(200)
    assert "/tidemark/" in request("GET", f"{root}/api/v1/labels").expect(404).json()["error"]
    request("GET", f"{root}/tidemarks/api/v1/labels").expect(404)
