// A fleet in which reporters, other exporters and applications each keep their own pace, and pods stand beside units.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { button, firstRow, launch, loaded, open, region, shows, skyline } from "./browser.js";
import { endedSamples, every, GIB, MIB, reports, samples, World } from "./programs.js";

const HOUR = 3600;
const NOW = Math.floor(Date.now() / 1000);
const START = NOW - 2 * HOUR;
const REPORTS = every(10, START, NOW);
const SCRAPES = every(60, START, NOW);

/** @type {(time: number) => number} */
const minute = (time) => (time - START) / 60;

/**
 * @param {string} labels
 * @param {{used: number, limit: number, kills?: number | ((time: number) => number)}} figures
 * @param {number[]} [times]
 */
const cgroup = (labels, { used, limit, kills = 0 }, times = REPORTS) => [
  ...samples(`tidemark_cgroup_memory_unreclaimable_bytes{${labels}}`, times, used),
  ...samples(`tidemark_cgroup_memory_max_bytes{${labels}}`, times, limit),
  ...samples(`tidemark_cgroup_memory_limit_bytes{${labels}}`, times, limit),
  ...samples(`tidemark_cgroup_oom_kills_total{${labels}}`, times, kills),
];

/** @type {(name: string, kills: (time: number) => number) => string[]} */
const unit = (name, kills) => cgroup(`host="a",cgroup="/${name}",unit="${name}"`, { used: MIB, limit: GIB, kills });

/** @param {number} number The first pod has had two kills, of which its container lived to count one. */
function webPod(number) {
  const pod = `host="a",namespace="p",workload="web",pod="web-${number}"`;
  const killedAt = (/** @type {number[]} */ ...minutes) => (/** @type {number} */ time) =>
    number ? 0 : minutes.filter((at) => at < minute(time)).length;
  return [
    ...cgroup(`${pod},cgroup="/${number}"`, { used: 620 * MIB, limit: 5 * GIB, kills: killedAt(70, 90) }),
    ...cgroup(`${pod},cgroup="/${number}/a",container="app"`, { used: 500 * MIB, limit: 4 * GIB, kills: killedAt(70) }),
    ...cgroup(`${pod},cgroup="/${number}/e",container="envoy"`, { used: 120 * MIB, limit: 128 * MIB }),
  ];
}

const SHOP = 'namespace="q",pod="shop-7d9f8b6c5d-x2x4z",container="shop"';
const POSTFIX = 'instance="mail:9256",groupname="postfix"';

const world = new World();
const browser = await launch();
after(() => Promise.all([browser.close(), world.close()]));
const collector = await world.collector({ flags: ["--detect-interval", "0", "--source-rate", "0"] });
await collector.push([
  ...reports({ host: "a", interval: 10, times: REPORTS, programs: {} }),
  ...unit("calm", (time) => (minute(time) < 90 ? 7 : 0)),
  ...unit("loop", (time) => Number(minute(time) % 30 > 20 && minute(time) % 30 < 25)),
  ...every(1, 0, 8).flatMap(webPod),
  ...cgroup('host="a",cgroup="/docker/1",container="app"', { used: 50 * MIB, limit: GIB }),
  ...samples('tidemark_program_anonymous_bytes{host="a",program="plain",container="app"}', REPORTS, MIB),
  ...samples(
    'tidemark_program_anonymous_bytes{host="a",program="java",namespace="p",workload="web",container="app"}',
    REPORTS,
    MIB,
  ),
  ...endedSamples('tidemark_program_anonymous_bytes{host="a",program="job"}', REPORTS.slice(0, 60), MIB),
  ...samples(`namedprocess_namegroup_memory_bytes{${POSTFIX},memtype="resident"}`, SCRAPES, GIB),
  ...samples(`namedprocess_namegroup_num_procs{${POSTFIX}}`, SCRAPES, 3),
  ...samples(`namedprocess_namegroup_cpu_seconds_total{${POSTFIX},mode="user"}`, SCRAPES, (time) => time - START),
  ...samples('tidemark_updates_total{host="a",daemon="shop",type="order"}', SCRAPES, (time) => 50 * (time - START)),
  ...samples('tidemark_updates_total{host="a",daemon="shop",type="view"}', REPORTS, (time) => time - START),
  ...samples('node_memory_MemTotal_bytes{instance="n1:9100"}', SCRAPES, 2 * GIB),
  ...samples('node_memory_MemAvailable_bytes{instance="n1:9100"}', SCRAPES, GIB),
  ...samples(`container_memory_rss{${SHOP},node="n1"}`, SCRAPES, 100 * MIB),
  ...samples(`kube_pod_container_status_restarts_total{${SHOP}}`, SCRAPES, (time) => Math.floor(minute(time) / 50)),
  ...samples(`kube_pod_container_status_last_terminated_reason{${SHOP},reason="OOMKilled"}`, SCRAPES.slice(50), 1),
]);

/** @type {(t: import("node:test").TestContext, hash: string) => Promise<import("playwright-core").Page>} */
async function visit(t, hash) {
  const page = await open(t, browser, collector.url + hash);
  await loaded(page);
  return page;
}

/** @type {(page: import("playwright-core").Page, chart: string) => Promise<number>} */
const killMarks = (page, chart) => region(page, chart).locator(".events li", { hasText: "OOM kill" }).count();

test("series that are slower than the reporters are drawn whole", async (t) => {
  for (const [hash, ...charts] of [
    ["programs/postfix?", "Memory by host", "Processes", "CPU"],
    ["workloads/pod/q/shop?", "Memory by copy"],
    ["updates?", "Updates by type"],
    ["hosts/a?", "Updates"],
    ["explore?query=container_memory_rss&", "Result"],
  ]) {
    const page = await visit(t, `#/${hash}from=${NOW - HOUR / 4}&to=${NOW}`);
    for (const chart of charts) {
      const heights = (await skyline(region(page, chart))).slice(2, -2);
      assert.ok(Math.min(...heights) > 0.5, `${hash} ${chart}`);
    }
    if (charts[0].startsWith("Updates")) await shows(region(page, charts[0]), /order 50\/s/);
  }
});

test("tile, chart and table count the same kills", async (t) => {
  for (const [place, count] of [
    ["unit/calm", 0],
    ["unit/loop", 4],
    ["pod/q/shop", 2],
    ["pod/p/web", 2],
    ["container/app", 0],
  ]) {
    const page = await visit(t, `#/workloads/${place}?range=3h&cgroups=-oom_kills`);
    await shows(page.locator(".tiles"), new RegExp(`OOM kills ${count} `));
    assert.equal(await killMarks(page, "Memory by copy"), count, place);
    const table = region(page, "Copies");
    const hasColumn = (await table.locator("thead").innerText()).includes("OOM kills");
    const cells = hasColumn ? await table.locator("tbody td:last-child").allInnerTexts() : [];
    assert.equal(
      cells.reduce((sum, text) => sum + (Number(text) || 0), 0),
      count,
      place,
    );
  }
});

test("a host's page has the kills that only Kubernetes knows of", async (t) => {
  const page = await visit(t, "#/hosts/n1?range=3h");
  await shows(firstRow(region(page, "Services and containers")), /^q\/shop .* 2$/);
  assert.equal(await killMarks(page, "Memory by program"), 2);
});

test("a sidecar is drawn against its own limit, among many larger containers", async (t) => {
  const page = await visit(t, "#/workloads/pod/p/web?range=1h");
  await shows(region(page, "Memory by copy"), /app 500 MiB.* envoy 120 MiB Limit of envoy 128 MiB/);
});

test("a workload's chart has its own marks and its programs', and a container of the same name has neither", async (t) => {
  const page = await visit(t, "#/programs/java?range=1h");
  for (const [hash, text] of [
    ["programs/java", "New java"],
    ["workloads/container/app", "New plain"],
    ["workloads/pod/p/web", "New web"],
  ]) {
    await page.goto(`${collector.url}#/${hash}?range=1h`);
    await loaded(page);
    await button(page, "Mark").click();
    await page.getByLabel("What happened").fill(text);
    await button(page, "Add mark").click();
    await shows(page.locator(".events").first(), new RegExp(text));
  }
  const marks = async () => (await page.locator(".events").innerText()).match(/New \w+/g);
  assert.deepEqual(await marks(), ["New java", "New web"]);
  await page.goto(`${collector.url}#/workloads/container/app?range=1h`);
  await shows(region(page, "Programs"), /plain/);
  await loaded(page);
  assert.deepEqual(await marks(), ["New plain"]);
});

test("a plain container's page leaves out the programs of pods", async (t) => {
  const page = await visit(t, "#/workloads/container/app");
  assert.deepEqual(await region(page, "Programs").locator("tbody td:first-child").allInnerTexts(), ["plain"]);
});

test("a program without versions has been seen", async (t) => {
  const page = await visit(t, "#/programs/job?range=1h");
  await shows(page.locator("main"), /It did not run in this range\. It last ran on/);
  await page.goto(`${collector.url}#/programs/postfix?host=a`);
  await shows(page.locator("main"), /It did not run there in this range\./);
});

test("of over a thousand workloads, the list has the fullest, or the largest when it is sorted so", async (t) => {
  const crowded = await world.collector({ flags: ["--detect-interval", "0", "--source-rate", "0"] });
  /** @type {(name: string, used: number, limit: number) => string[]} */
  const container = (name, used, limit) =>
    cgroup(`host="a",cgroup="/${name}",container="${name}"`, { used, limit }, [Math.floor(Date.now() / 1000)]);
  await crowded.push([
    ...every(1, 1, 1050).flatMap((number) => container(`c${number}`, 200 * MIB, GIB)),
    ...container("tiny", 63 * MIB, 64 * MIB),
    ...container("vast", GIB, 100 * GIB),
  ]);
  const page = await open(t, browser, `${crowded.url}#/workloads`);
  await shows(firstRow(page), /^tiny /);
  await button(page, "Memory").click();
  await shows(firstRow(page), /^vast /);
});
