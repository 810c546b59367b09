// Right answers on untidy data: spikes, exits, upgrades, floods, and hosts that have only other exporters.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { button, downloadedCsv, firstRow, launch, legendBytes, link, loaded, open, region, shows } from "./browser.js";
import { endedSamples, every, GIB, MIB, reports, samples, World } from "./programs.js";

const HOUR = 3600;
const NOW = Math.floor(Date.now() / 1000);
const PEAK = NOW - HOUR;
const UPGRADE = NOW - 1800;
const TIMES = every(10, NOW - 2 * HOUR, NOW);
const between = (start, end) => TIMES.filter((time) => time >= start && time <= end);

const world = new World();
const browser = await launch();
after(() => Promise.all([browser.close(), world.close()]));
const collector = await world.collector({ flags: ["--detect-interval", "0"] });

const of = (name, program, more = 'version="1.0"') =>
  `tidemark_${name}{host="box",user="app",program="${program}",${more}}`;
const hog = (time) => 19 * GIB * Math.min((time - PEAK + 310) / 300, 1);
const hogLife = between(PEAK - 300, PEAK + 60);
const version = (name, times, size, lines) => [
  ...lines(of("program_anonymous_bytes", "api", `version="${name}"`), times, size),
  ...lines(of("program_processes", "api", `version="${name}"`), times, 1),
];
await collector.push([
  ...reports({
    host: "box",
    interval: 10,
    times: TIMES,
    total: 32 * GIB,
    programs: { creep: (time) => 100 * MIB + 1024 * (time - TIMES[0]) },
  }),
  ...endedSamples(of("program_anonymous_bytes", "hog"), hogLife, hog),
  ...endedSamples(of("process_anonymous_bytes", "hog", 'version="1.0",pid="4242"'), hogLife, hog),
  ...endedSamples(of("mapping_private_bytes", "hog", 'version="1.0",mapping="[heap]"'), hogLife, hog),
  ...version("1.0", between(0, NOW - HOUR - 10), 400 * MIB, endedSamples),
  ...version("2.0", between(NOW - HOUR, UPGRADE - 10), 500 * MIB, endedSamples),
  ...version("3.0", between(UPGRADE, NOW), 300 * MIB, samples),
  ...samples('odd_bytes{time="noon",value="x"}', TIMES, (time) => (time === PEAK + 10 ? 9e8 : 1e6)),
]);

const visit = (t, hash) => open(t, browser, collector.url + hash);

test("Explore's CSV is its chart, with the spike, and no header twice", async (t) => {
  const page = await visit(t, `#/explore?query=odd_bytes&from=${NOW - 24 * HOUR}&to=${NOW}`);
  await loaded(page);
  const [header, ...rows] = await downloadedCsv(page);
  assert.deepEqual(header, ["time", "__name__", "label_time", "label_value", "value"]);
  assert.equal(rows.filter((row) => row[4] === "900000000").length, 1);

  await region(page, "Result").getByRole("application").focus();
  await page.keyboard.press("End");
  for (const row of rows.slice(-14).reverse()) {
    const [size] = Object.values(await legendBytes(region(page, "Result")));
    assert.ok(Math.abs(size / row[4] - 1) < 0.01, `${row} is drawn as ${size}`);
    await page.keyboard.press("ArrowLeft");
  }

  await page.goto(`${collector.url}#/explore?query=1/0`);
  await shows(region(page, "Result"), /1 series.*Values such as \+Inf cannot be drawn/);
});

test("a zoom that starts just after a peak still ranks the culprit first", async (t) => {
  const page = await visit(t, `#/hosts/box?from=${PEAK + 20}&to=${PEAK + 600}`);
  await shows(firstRow(region(page, "What changed")), /^hog −19 GiB 19 GiB/);
});

test("the top grower is the one that grew, and a change is the same on the list and the page", async (t) => {
  const page = await visit(t, "#/hosts?range=45m");
  await shows(firstRow(page), /^box .* creep \+3\.\d+ MiB/);
  await link(page, "Programs").click();
  await shows(firstRow(page), /^api 300 MiB −200 MiB/);
  await link(page, "api").click();
  await shows(page.locator(".tiles"), /Memory 300 MiB.*Change −200 MiB/);
});

test("a range that ends in the future shows what runs now", async (t) => {
  const page = await visit(t, `#/programs?from=${NOW - HOUR}&to=${NOW + 6 * HOUR}`);
  await link(page, "api").click();
  await shows(page.locator(".tiles"), /Memory 300 MiB.* to now/);
  await page.goto(`${collector.url}#/hosts/box?from=${NOW + HOUR}&to=${NOW + 2 * HOUR}`);
  await shows(region(page, "Memory by program"), /This range has not begun yet/);
});

test("a program that has exited is shown as it was, and one that never ran is said not to have", async (t) => {
  const page = await visit(t, "#/programs/hog?range=6h");
  await shows(page.locator(".tiles"), /Ended.*Peak 19 GiB/);
  await shows(firstRow(region(page, "Largest processes")), /^box 4242 .*ended 19 GiB/);
  await shows(region(page, "Mappings"), /as it was when it last ran.*\[heap\] 19 GiB/);
  assert.doesNotMatch(await page.locator("main").innerText(), /PTRACE/);

  await page.goto(`${collector.url}#/programs/hog?range=5m`);
  await shows(page.locator("main"), /It did not run in this range\. It last ran on/);
  await link(page, "Show its last hours").click();
  await shows(page.locator(".tiles"), /Peak 19 GiB/);
  await page.goto(`${collector.url}#/programs/nonesuch`);
  await shows(page.locator("main"), /No program named nonesuch has been seen\.$/);
});

test("Compare runs forwards from the oldest version, and puts no cost on one that no longer runs", async (t) => {
  const page = await visit(t, "#/programs/api");
  await link(region(page, "Versions"), "1.0").click();
  await shows(
    page.locator(".tiles"),
    /^Version 1\.0 400 MiB.*Version 2\.0 500 MiB.*\+100 MiB.*Over the fleet – No copy of 2\.0 runs now$/,
  );
});

test("a zoom does not follow the reader home, and a link that brings one shows its dates and a reset", async (t) => {
  const zoom = `from=${PEAK - 100}&to=${PEAK}`;
  const page = await visit(t, `#/hosts/box?${zoom}`);
  await link(page, "Findings").click();
  await shows(region(page, "Largest programs"), /Now.* api 1 host 300 MiB/);

  await page.goto(`${collector.url}#/findings?${zoom}`);
  await shows(region(page, "Largest programs"), /At \d+ \w+.* hog 1 host 19 GiB/);
  await button(page, "Reset to now").click();
  await shows(region(page, "Largest programs"), /Now.* api 1 host 300 MiB/);
});

test("a storm shows before its step ends", async (t) => {
  const now = Math.floor(Date.now() / 1000);
  const counter = 'tidemark_updates_total{host="box",daemon="d",type="Slot"}';
  await collector.push(samples(counter, every(1, now - 20, now), (time) => 500 * (time - now + 20)));
  const page = await visit(t, "#/updates?range=30d");
  await shows(region(page, "Updates by type"), /Slot [\d.]+\/s/);
});

test("a flood is marked as throttled and charted, and only a source that is a host links to one", async (t) => {
  const flooded = await world.collector({ flags: ["--source-rate", "100", "--detect-after", "10s"] });
  await flooded.push(reports({ host: "box", interval: 10, times: [NOW], programs: {} }), "box");
  const burst = every(1, 1, 150).map((i) => `noise{i="${i}"} 1`);
  const flood = setInterval(() => flooded.push(burst, "script").catch(() => {}), 200);
  t.after(() => clearInterval(flood));

  const page = await open(t, browser, `${flooded.url}#/updates?range=5m`);
  await shows(firstRow(region(page, "Sources")), /^script Throttled/);
  assert.deepEqual(await region(page, "Sources").getByRole("link").allInnerTexts(), ["box"]);
  await shows(region(page, "Pushes deferred"), /script [\d.]+\/s/);
});

test("a host's stack counts shared memory once, whether or not a program maps it", async (t) => {
  const times = between(NOW - 300, NOW);
  const host = (name, size) => samples(`tidemark_host_memory_${name}_bytes{host="db"}`, times, size * MIB);
  const program = (name, size) =>
    samples(`tidemark_program_${name}_bytes{host="db",program="postgres"}`, times, size * MIB);
  await collector.push([
    ...[
      ["total", 8000],
      ["available", 8000 - 990],
      ["kernel", 50],
      ["shmem", 700],
      ["huge_pages", 100],
    ].flatMap((one) => host(...one)),
    ...[
      ["anonymous", 120],
      ["proportional_anonymous", 120],
      ["proportional", 520],
    ].flatMap((one) => program(...one)),
  ]);
  const page = await visit(t, "#/hosts/db?range=15m");
  await shows(
    region(page, "Memory by program"),
    /postgres 520 MiB Shared and tmpfs 300 MiB Huge pages 100 MiB Kernel 50 MiB Unattributed 20 MiB Used 990 MiB/,
  );
});

test("pages show what other exporters give, and say what a reporter would add", async (t) => {
  const times = every(60, NOW - 1200, NOW);
  const pod =
    'node="plain",namespace="shop",pod="cart-7d9f8b6c5d-x2x4z",container="app",image="cart:1",id="/kubepods/a"';
  await collector.push([
    ...samples('node_memory_MemTotal_bytes{instance="plain:9100"}', times, 2 * GIB),
    ...samples('node_memory_MemAvailable_bytes{instance="plain:9100"}', times, GIB),
    ...samples(
      'namedprocess_namegroup_memory_bytes{instance="plain:9256",groupname="exim",memtype="resident"}',
      times,
      64 * MIB,
    ),
    ...samples(`container_memory_rss{${pod}}`, times, 128 * MIB),
    ...samples(`container_spec_memory_limit_bytes{${pod}}`, times, 512 * MIB),
  ]);
  const page = await visit(t, "#/hosts/plain?range=1h");
  await shows(page.locator("main"), /1 GiB of 2 GiB used.*plain come from other exporters\. A reporter would add/);
  await link(region(page, "Memory by program"), "exim").click();
  await shows(page.locator("main"), /A reporter would add its versions.*Memory 64 MiB/);
  await link(page, "Workloads").click();
  await link(page, "shop/cart").click();
  await shows(
    page.locator("main"),
    /A reporter would add the programs inside.*Fullest copy 25% of its limit of 512 MiB/,
  );
  await shows(region(page, "Memory by copy"), /cart-7d9f8b6c5d-x2x4z 128 MiB Limit 512 MiB/);

  await page.goto(`${collector.url}#/hosts/box`);
  await loaded(page);
  assert.doesNotMatch(await page.locator("main").innerText(), /A reporter would add/);
});

test("on a host without a reporter, the top grower may be a container", async (t) => {
  const times = every(60, NOW - 1200, NOW);
  const pod =
    'node="kubelet",namespace="shop",pod="till-7d9f8b6c5d-x2x4z",container="app",image="till:1",id="/kubepods/b"';
  await collector.push([
    ...samples('node_memory_MemTotal_bytes{instance="kubelet:9100"}', times, 2 * GIB),
    ...samples(`container_memory_rss{${pod}}`, times, (time) => (100 + (time - times[0]) / 60) * MIB),
  ]);
  const page = await visit(t, "#/hosts?q=till");
  await shows(firstRow(page), /^kubelet .* shop\/till \+20 MiB/);
  await link(page, "shop/till").click();
  await shows(page.locator(".tiles"), /Memory 120 MiB/);
});

test("hosts that came and went in a crowd are a link away from the live ones", async (t) => {
  const churned = await world.collector({ flags: ["--detect-interval", "0"] });
  const host = (name, time) => reports({ host: name, interval: 10, times: [time], programs: {} });
  const gone = Array.from({ length: 101 }, (_, i) => host(`runner-${i}`, NOW - HOUR));
  await churned.push([...gone.flat(), ...host("live", Math.floor(Date.now() / 1000))]);
  const page = await open(t, browser, `${churned.url}#/hosts`);
  await shows(page.locator("main"), /1 of 1 host reporting/);
  await link(page, "Show those that came and went").click();
  await shows(page.locator("main"), /1 of 102 hosts reporting/);
});

test("a running program has its peak, unless it is on hundreds of hosts", async (t) => {
  const fleet = await world.collector({ flags: ["--detect-interval", "0"] });
  const times = between(NOW - 60, NOW);
  const size = (time) => (time === times[2] ? 30 : 10) * MIB;
  const on = (number) => `tidemark_program_anonymous_bytes{host="h${number}",user="app",program="agent"}`;
  await fleet.push(Array.from({ length: 201 }, (_, number) => samples(on(number), times, size)).flat());
  const page = await open(t, browser, `${fleet.url}#/programs/agent?host=h7`);
  await shows(page.locator(".tiles"), /peak 30(\.0)? MiB/);
  await link(page, "Show the whole fleet").click();
  await shows(page.locator(".tiles"), /on 201 hosts/);
  assert.doesNotMatch(await page.locator(".tiles").innerText(), /peak/);
});
