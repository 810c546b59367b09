"""The demo's hosts: a shop, its cluster, and a computing grid that is having a bad day."""

from datetime import datetime, timedelta
from functools import partial

from . import cluster, incidents
from .model import Host, Service, container, unit
from .shapes import DAY, GIB, HOUR, MIB, MINUTE

SMALLEST_FLEET = 24
ROLLOUT_AGE = 45 * MINUTE
# For each web host: its GiB, and the storefront's workers and MiB a worker.
WEB_HOSTS = [(8, 4, 375), (8, 4, 350), (12, 5, 360), (6, 3, 390), (16, 10, 380), (8, 4, 385)]


def last_0312(now):
    """The latest 03:12, local time, that is over an hour ago."""
    today = datetime.fromtimestamp(now).replace(hour=3, minute=12, second=0, microsecond=0)
    return (today if today.timestamp() < now - HOUR else today - timedelta(days=1)).timestamp()


class Fleet:
    def __init__(self, now, size):
        self.now = now
        self.booted = now - 40 * DAY
        web = [self._web(number) for number in range(1, 7)]
        self.hosts = [*web, *self._data(), *self._chat(), *self._condor(), *self._grid(),
                      *self._nodes(), self._mail()]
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
            {"match": '{program="storefront.js"}', "text": "storefront 2.5.0",
             "time": self.now - ROLLOUT_AGE},
            {"match": '{program="app.jar",workload="checkout"}', "text": "checkout 1.19",
             "time": self.now - cluster.CHECKOUT_DEPLOY_AGE},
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
        gibibytes, workers, each = WEB_HOSTS[number - 1]
        # The new version is smaller. It reaches one host after another.
        upgraded = self.now - ROLLOUT_AGE + 6 * MINUTE * (number - 1)
        storefront = partial(Service, name, name="storefront.js", user="shop", processes=workers,
                             swing=0.14, garbage=0.12, cores=0.3 * workers, runtime="node",
                             threads=11, cgroup=unit("storefront", 0.75 * gibibytes * GIB))
        programs = [
            storefront(self.booted, version="2.4.1", size=workers * each * MIB, ended=upgraded),
            storefront(upgraded, version="2.5.0", size=0.9 * workers * each * MIB),
            service("nginx", "www-data", "1.22.1", 32 * gibibytes * MIB, gibibytes + 1, 0.2,
                    cores=0.3, cgroup=unit("nginx"))]
        if number == 2:
            programs.append(service("feed-sync", "shop", "0.3", 420 * MIB, cgroup=unit("feed-sync"),
                                    ended=self.now - 9 * HOUR))
        return self._host(name, gibibytes, programs,
                          **({"silent_from": self.now - 5 * HOUR} if number == 6 else {}))

    def _data(self):
        service, spike = self._services("db-01"), last_0312(self.now)
        programs = [
            service("postgres", "postgres", "15.8", 2.4 * GIB, 42, 0.16, cores=2.4,
                    shared=4 * GIB, cgroup=unit("postgresql")),
            service("orders-api.jar", "shop", "5.2", 2.6 * GIB, 1, 0.05, 0.3, 0.8,
                    unit("orders-api", 6 * GIB), "jvm", heap_limit=3 * GIB, threads=210),
            service("redis-server", "redis", "7.0.15", 1.7 * GIB, 1, 0.04, 0, 0.2,
                    container("sessions", 3 * GIB), threads=5),
            incidents.night_export(spike)]
        yield self._host("db-01", 32, programs, tmpfs=900 * MIB,
                         oom_kills=lambda time: int(time >= spike + 4 * MINUTE))

    def _nodes(self):
        now, booted = self.now, self.booted
        for turn, gibibytes in enumerate([8, 16, 6]):
            name, options = f"node-{turn + 1:02}", {}
            programs = [*cluster.catalog(now, name, booted, turn),
                        *cluster.gateway(now, name, booted, leaks=turn == 0)]
            if turn < 2:
                programs += cluster.checkout(now, name, booted)
            else:
                programs += cluster.thumbnailer(now, name)
                options["oom_kills"] = lambda time: max(cluster.thumbnailer_run(now, time)[0], 0)
            yield self._host(name, gibibytes, programs, **options)

    def _mail(self):
        service = self._services("mail-01")
        programs = [service("dovecot", "", "", 640 * MIB, 31, 0.2, cores=0.1),
                    service("rspamd", "", "", 410 * MIB, 5, 0.05, cores=0.2)]
        return Host("mail-01", 4 * GIB, programs, has_reporter=False)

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
