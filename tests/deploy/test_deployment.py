"""The Helm chart and the Compose file, under the real tools. It is not part of ./dev test.

    micromamba create -p TOOLS -c conda-forge \\
        kubernetes-helm kubernetes-server kubernetes-client etcd docker-compose
    PATH=TOOLS/bin:$PATH /usr/bin/python3 -m pytest tests/deploy

The control plane is real and has no node that runs anything. So the commands of the pods that it
makes are run here, with the built programs, and with a folder for each volume.
"""

import base64
import json
import shutil
import ssl
import subprocess
from urllib.parse import urlsplit

import pytest

from harness import ROOT, Client, World, free_port, program, request, require, wait_for

CHART = ROOT / "packaging/helm/tidemark"
IMAGE = "--set=image.repository=tidemark"


def tool(name, *arguments, check=True, **options):
    result = subprocess.run([require(name), *map(str, arguments)], capture_output=True, text=True,
                            timeout=300, **options)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def make_certificate(cert, key):
    tool("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test",
         "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert)


class Cluster:
    """etcd, an API server and the controllers that make pods, all on loopback."""

    def __init__(self, world):
        folder, etcd, peer, port = world.folder, free_port(), free_port(), free_port()
        cert, key, users = folder / "cert", folder / "key", folder / "users"
        make_certificate(cert, key)
        users.write_text("test-token,test,1,system:masters\n")
        etcd_url, url = f"http://127.0.0.1:{etcd}", f"https://127.0.0.1:{port}"
        world.serve(
            require("etcd"), f"--listen-client-urls={etcd_url}", "--unsafe-no-fsync",
            f"--advertise-client-urls={etcd_url}", f"--listen-peer-urls=http://127.0.0.1:{peer}",
            port=etcd, ready_path="/health")
        world.spawn(
            require("kube-apiserver"), f"--etcd-servers={etcd_url}", "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
            f"--secure-port={port}", f"--tls-cert-file={cert}", f"--tls-private-key-file={key}",
            f"--token-auth-file={users}", "--service-account-issuer=test",
            f"--service-account-key-file={cert}", f"--service-account-signing-key-file={key}",
            "--service-cluster-ip-range=10.0.0.0/24", "--authorization-mode=RBAC")
        self.config = folder / "kubeconfig"
        self.config.touch(mode=0o600)
        self.config.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test",
                          "cluster": {"server": url, "certificate-authority": str(cert)}}],
            "users": [{"name": "test", "user": {"token": "test-token"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}))
        self.environment = {"HOME": str(folder), "KUBECONFIG": str(self.config)}
        wait_for(lambda: self.run("kubectl", "get", "--raw=/readyz", check=False).returncode == 0,
                 "the API server", timeout=240, interval=2)
        world.spawn(require("kube-controller-manager"), f"--kubeconfig={self.config}",
                    "--controllers=daemonset,statefulset,serviceaccount", "--secure-port=0",
                    "--leader-elect=false")
        self.create({"apiVersion": "v1", "kind": "Node",
                     "metadata": {"name": "node-1", "labels": {"kubernetes.io/os": "linux"}}})

    def run(self, name, *arguments, **options):
        return tool(name, *arguments, env=self.environment, **options)

    def create(self, item):
        self.run("kubectl", "create", "-f-", input=json.dumps(item))

    def get(self, namespace, *what):
        return json.loads(self.run("kubectl", "-n", namespace, "get", *what, "-ojson").stdout)

    def secret(self, namespace, name):
        data = self.get(namespace, "secret", name)["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def namespace(self, name, level):
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {
            "name": name, "labels": {"pod-security.kubernetes.io/enforce": level}}})

    def deploy(self, namespace, *settings):
        self.run("helm", "upgrade", "--install", "tidemark", CHART, "-n", namespace, IMAGE,
                 *settings)

    def pod(self, namespace, component):
        selector = f"-lapp.kubernetes.io/component={component}"
        return wait_for(lambda: self.get(namespace, "pods", selector)["items"],
                        f"the {component}'s pod", timeout=120, interval=1)[0]["spec"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("cluster"))
    try:
        yield Cluster(world)
    finally:
        world.close()


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    yield world
    world.close()


def start(world, command, root, port):
    """Runs a container's command with its paths under root, and its addresses on loopback."""
    def localise(argument):
        flag, _, value = argument.partition("=")
        if flag == "--listen":
            value = f"127.0.0.1:{port}"
        elif flag == "--collector":
            value = f"{urlsplit(value).scheme}://127.0.0.1:{port}"
        elif value.startswith("/"):
            value = f"{root}{value}"
        return f"{flag}={value.replace('$(NODE_NAME)', 'node-1')}"

    return world.spawn(program(command[0]), *map(localise, command[1:]))


def mount(root, target, source=None):
    """An empty folder, or a link to a path of this machine that is only read."""
    path = root / target.lstrip("/")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(source) if source else path.mkdir()
    return path


def start_pod(world, cluster, namespace, component, port):
    pod, root = cluster.pod(namespace, component), world.folder / component
    [container] = pod["containers"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    for use in container["volumeMounts"]:
        volume = volumes[use["name"]]
        source = use.get("readOnly") and volume.get("hostPath", {}).get("path")
        path = mount(root, use["mountPath"], source)
        if secret := volume.get("secret"):
            data = cluster.secret(namespace, secret["secretName"])
            for item in secret.get("items", [{"key": key, "path": key} for key in data]):
                (path / item["path"]).write_text(data[item["key"]])
    start(world, container["command"] + container["args"], root, port)
    return container


def answers(url, tls=None):
    try:
        return request("GET", url, tls=tls).status == 200
    except OSError:
        return False


@pytest.mark.parametrize("version, has_quota", [("1.30.0", False), ("1.30.5-gke.1443001", True)])
def test_only_gke_gets_a_quota_for_the_reporters_priority(version, has_quota):
    rendered = tool("helm", "template", f"--kube-version={version}", CHART, IMAGE).stdout
    assert ("kind: ResourceQuota" in rendered) == has_quota


@pytest.mark.parametrize("settings", [
    [], ["--set=reporter.enabled=false"],
    ["--set=collector.enabled=false,tokens.existingSecret=own,reporter.collector=https://a:1"],
])
def test_the_chart_passes_lint(settings):
    tool("helm", "lint", "--strict", "--kube-version=1.30.0", CHART, IMAGE, *settings)


@pytest.mark.parametrize("settings, named", [
    ([], "image.repository"),
    ([IMAGE, "--set=collector.enabled=false,tokens.existingSecret=own"], "reporter.collector"),
    ([IMAGE, "--set=collector.enabled=false,reporter.collector=https://a"], "existingSecret"),
])
def test_a_missing_value_is_named(settings, named):
    assert named in tool("helm", "template", "--kube-version=1.30.0", CHART, *settings,
                         check=False).stderr


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_pods_commands_work_together_also_after_an_upgrade(cluster, world, scheme):
    cluster.namespace(scheme, "privileged")
    settings, tls = ["--set=reporter.args={--interval=1s,--label=cluster=east}"], None
    if scheme == "https":
        cert, key = world.folder / "cert", world.folder / "key"
        make_certificate(cert, key)
        cluster.run("kubectl", "-n", scheme, "create", "secret", "generic", "pair",
                    f"--from-file=tls.crt={cert},tls.key={key},ca.crt={cert}")
        settings.append("--set=tls.existingSecret=pair")
        tls = ssl.create_default_context(cafile=cert)
    cluster.deploy(scheme, *settings)
    tokens = cluster.secret(scheme, "tidemark-tokens")
    cluster.deploy(scheme, *settings)
    assert cluster.secret(scheme, "tidemark-tokens") == tokens and len(set(tokens.values())) == 3

    port = free_port()
    container = start_pod(world, cluster, scheme, "collector", port)
    start_pod(world, cluster, scheme, "reporter", port)
    for kind in "startup", "liveness", "readiness":
        probe = container[kind + "Probe"]["httpGet"]
        wait_for(lambda: answers(f"{probe['scheme'].lower()}://127.0.0.1:{port}{probe['path']}",
                                 tls), "the probe")
    collector = Client(f"{scheme}://127.0.0.1:{port}", tokens["read"], tls)
    wait_for(lambda: collector.query('tidemark_program_processes{host="node-1",cluster="east"}'))
    assert [path.name for path in (world.folder / "reporter/tokens").iterdir()] == ["write"]


def test_the_collector_meets_the_restricted_standard(cluster):
    cluster.namespace("restricted", "restricted")
    cluster.deploy("restricted")
    assert cluster.pod("restricted", "collector")
    wait_for(lambda: any("hostPID" in event["message"]
                         for event in cluster.get("restricted", "events")["items"]),
             "the reporter's refusal", interval=1)


def test_the_compose_files_commands_work_together(world):
    folder = shutil.copytree(ROOT / "packaging/container", world.folder / "packaging/container",
                             ignore=shutil.ignore_patterns("tokens"))
    services = json.loads(
        tool("docker-compose", "config", "--format=json", cwd=folder).stdout)["services"]
    port = free_port()
    for name, service in services.items():
        root = world.folder / name
        for volume in service["volumes"]:
            mount(root, volume["target"], volume.get("read_only") and volume["source"])
        secrets = mount(root, "/run/secrets")
        for secret in service["secrets"]:
            (secrets / secret["source"]).write_text(secret["source"] + "-secret")
        start(world, service["command"], root, port)
    wait_for(lambda: answers(f"http://127.0.0.1:{port}/-/ready"), "the collector")
    wait_for(lambda: Client(f"http://127.0.0.1:{port}", "read-secret").api("hosts"), "the host")
