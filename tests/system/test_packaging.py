"""What gets installed: by `cmake --install`, in the Debian packages, and in the tarball."""

import os
import re
import shutil
import subprocess
import tarfile

import pytest

from harness import ROOT, free_port, program, require, run, wait_for

SERVICES = ("reporter", "collector")
PROGRAMS = ("tidemark", "tidemark-collector", "tidemark-reporter")
BUILD = ROOT / "build"


def output_of(*command):
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def install(prefix):
    output_of(require("cmake"), "--install", BUILD, "--prefix", prefix)
    return prefix


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("install") / "any prefix")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    output_of(ROOT / "packaging/make-packages", BUILD, folder)
    return folder


def test_installed_programs_do_the_main_job_with_the_shipped_configs(world, prefix):
    port = free_port()
    collector = world.serve(
        prefix / "bin/tidemark-collector", "--config", prefix / "etc/tidemark/collector.ini",
        "--listen", f"127.0.0.1:{port}", port=port)
    world.spawn(
        prefix / "bin/tidemark-reporter", "--config", prefix / "etc/tidemark/reporter.ini",
        "--collector", collector.url, "--interval", "200ms", "--spool", world.folder / "spool")

    assert wait_for(lambda: collector.value("tidemark_host_memory_total_bytes"), "a sample") > 0
    assert "uPlot" in collector.get("/vendor/uPlot.iife.min.js").expect(200).text
    assert "tidemark-reporter" in output_of(
        prefix / "bin/tidemark", "query", "--collector", collector.url,
        'tidemark_program_processes{program="tidemark-reporter"}')


def test_installing_again_keeps_an_edited_config(tmp_path):
    config = install(tmp_path) / "etc/tidemark/reporter.ini"
    config.write_text("interval = 3s\n")
    install(tmp_path)
    assert config.read_text() == "interval = 3s\n"


@pytest.mark.parametrize("service", SERVICES)
def test_every_commented_setting_is_valid(prefix, tmp_path, service):
    """A last, wrong setting stops the program before it reaches for any example's address."""
    shipped = (prefix / f"etc/tidemark/{service}.ini").read_text()
    uncommented, count = re.subn(r"^#(?=[a-z\[])", "", shipped, flags=re.MULTILINE)
    assert count > 10
    (tmp_path / "all.ini").write_text(uncommented + "the-end = here\n")
    result = run(f"tidemark-{service}", "--config", tmp_path / "all.ini")
    assert result.returncode == 2
    assert "the-end" in result.stderr


@pytest.mark.parametrize("name", PROGRAMS)
def test_each_program_has_a_man_page_and_completion(prefix, name):
    assert re.search(r"^\.TH ", (prefix / f"share/man/man1/{name}.1").read_text(), re.MULTILINE)
    completion = prefix / "share/bash-completion/completions" / name
    assert output_of("bash", "-c", 'source "$1" && complete -p "$2"', "-", completion, name)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("service", SERVICES)
def test_systemd_accepts_the_unit(prefix, service):
    unit = prefix / f"lib/systemd/system/tidemark-{service}.service"
    assert f'--config "{prefix}/etc/tidemark/{service}.ini"' in unit.read_text()
    assert "tidemark" not in output_of("systemd-analyze", "verify", unit)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can grant a capability")
def test_the_reporter_uses_its_capability_and_keeps_it_from_commands(world):
    """Starts it as its unit does, through a handle, as its user cannot enter our folders."""
    sleeper = shutil.copy(require("sleep"), world.folder / "roots-sleeper")
    world.spawn(sleeper, "600")
    script = r"s/^Cap\(Prm\|Eff\|Amb\):\t\(.*\)/held{set=\"\1\",bits=\"\2\"} 1/p"
    with open(program("tidemark-reporter"), "rb") as reporter:
        printed = subprocess.run(
            [require("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups",
             "--inh-caps=+sys_ptrace", "--ambient-caps=+sys_ptrace", "--no-new-privs",
             f"/proc/self/fd/{reporter.fileno()}", "--once",
             "--exec", f'sed -n "{script}" /proc/self/status'],
            pass_fds=[reporter.fileno()], cwd="/", capture_output=True, text=True, timeout=60)
    if printed.stderr.startswith("setpriv:"):
        pytest.skip(f"this container withholds the capability: {printed.stderr.strip()}")

    assert re.search(r'^tidemark_program_proportional_bytes\{.*"roots-sleeper"', printed.stdout,
                     re.MULTILINE)
    assert re.findall(r'bits="(\w+)"', printed.stdout) == ["0" * 16] * 3


def test_the_reporters_package_stands_alone(packages):
    (package,) = packages.glob("tidemark-reporter_*.deb")
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    assert "libcurl" in depends
    assert not re.search("sqlite|microhttpd|snappy|tidemark", depends)


@pytest.mark.parametrize("service", SERVICES)
def test_a_services_package_has_its_files_where_debian_expects_them(packages, tmp_path, service):
    (package,) = packages.glob(f"tidemark-{service}_*.deb")
    output_of("dpkg-deb", "--raw-extract", package, tmp_path)
    config = f"/etc/tidemark/{service}.ini"
    unit = tmp_path / f"usr/lib/systemd/system/tidemark-{service}.service"

    assert f'ExecStart="/usr/bin/tidemark-{service}" --config "{config}"' in unit.read_text()
    assert (tmp_path / "DEBIAN/conffiles").read_text() == config + "\n"
    for path in (config[1:], f"usr/bin/tidemark-{service}",
                 f"usr/share/man/man1/tidemark-{service}.1.gz"):
        assert (tmp_path / path).is_file()


def test_the_tarball_holds_all_three_programs(packages):
    (path,) = packages.glob("*.tar.gz")
    with tarfile.open(path) as tarball:
        names = {name.partition("/")[2] for name in tarball.getnames()}
    assert {f"bin/{name}" for name in PROGRAMS} <= names
