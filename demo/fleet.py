"""The demo's hosts: a healthy shop, and a computing grid that is having a bad day."""

from datetime import datetime, timedelta
from functools import partial

from . import incidents
from .model import Host, Service
from .shapes import DAY, GIB, HOUR, MIB, MINUTE

SMALLEST_FLEET = 20


def last_0312(now):
    """The latest 03:12, local time, that is over an hour ago."""
    today = datetime.fromtimestamp(now).replace(hour=3, minute=12, second=0, microsecond=0)
    return (today if today.timestamp() < now - HOUR else today - timedelta(days=1)).timestamp()


class Fleet:
    def __init__(self, now, size):
        self.now = now
        self.booted = now - 40 * DAY
        web = [self._web(number) for number in range(1, 7)]
        self.hosts = [*web, *self._data(), *self._chat(), *self._condor(), *self._grid()]
        for number in range(size - len(self.hosts)):
            web[number % 4].copies.append(f"web-{number + 7:02}")

    def marks(self):
        """The deploys that its operators noted."""
        return [
            {"match": '{host=~"submit-0[12]"}', "text": "HTCondor 25.14.1",
             "time": self.now - incidents.SHADOW_UPGRADE_AGE},
            {"match": '{host=~"grid-.*"}', "text": "Mono 6.8",
             "time": self.now - incidents.MONO_UPGRADE_AGE},
            {"match": '{host="db-01"}', "text": "Deployed orders-api 5.2",
             "time": self.now - 17 * HOUR},
        ]

    def _services(self, host):
        return partial(Service, host, self.booted)

    def _host(self, name, gibibytes, programs, **options):
        service = self._services(name)
        system = [service("systemd-journald", "root", "252", 38 * MIB),
                  service("tidemark-reporter", "tidemark-reporter", "1.0", 2 * MIB)]
        return Host(name, gibibytes * GIB, [*programs, *system], **options)

    def _web(self, number):
        name = f"web-{number:02}"
        service = self._services(name)
        size = (2900 if number == 5 else 1500) * MIB
        programs = [
            service("storefront.js", "shop", "2.4.1", size, 4, 0.14, 0.12, 1.2, 5 * GIB),
            service("nginx", "www-data", "1.22.1", 260 * MIB, 9, 0.2, cores=0.3)]
        return self._host(name, 8, programs,
                          **({"silent_from": self.now - 5 * HOUR} if number == 6 else {}))

    def _data(self):
        service, spike = self._services("db-01"), last_0312(self.now)
        programs = [
            service("postgres", "postgres", "15.8", 7 * GIB, 42, 0.16, cores=2.4),
            service("orders-api.jar", "shop", "5.2", 2.6 * GIB, 1, 0.05, 0.3, 0.8, 6 * GIB),
            service("redis-server", "redis", "7.0.15", 1.7 * GIB, 1, 0.04, 0, 0.2, 3 * GIB),
            incidents.night_export(spike)]
        yield self._host("db-01", 32, programs,
                         oom_kills=lambda time: int(time >= spike + 4 * MINUTE))

    def _chat(self):
        for name, hoards in ("chat-01", True), ("chat-02", False):
            program, probe = incidents.erlang_node(self.now, name, self.booted, hoards)
            yield self._host(name, 4, [program], probes=[probe])

    def _condor(self):
        for name, upgrades in ("submit-01", True), ("submit-02", True), ("submit-03", False):
            schedd = self._services(name)("condor_schedd", "condor", "23.9.6", 2 * GIB, cores=0.6)
            shadows = incidents.condor_shadows(self.now, name, self.booted, upgrades)
            yield self._host(name, 28, [shadows, schedd])
        program, probe = incidents.condor_collector(self.now, self.booted)
        yield self._host("central-01", 32, [program], probes=[probe])

    def _grid(self):
        for turn in range(4):
            yield self._host(f"grid-{turn + 1:02}", 16, [
                incidents.mono_bots(self.now, "ArchiveBot.exe", "archivebot", 301, turn),
                incidents.mono_bots(self.now, "LinkFixer.exe", "linkbot", 1810, turn)])
        for name, leaks in ("hpc-01", True), ("hpc-02", True), ("hpc-03", False):
            yield self._host(name, 16, [incidents.mpi_job(self.now, name, leaks)])
