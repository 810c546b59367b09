// What every page promises, on data made to test it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import {
  assertAccessible,
  button,
  downloadedCsv,
  drag,
  firstRow,
  launch,
  legendBytes,
  link,
  loaded,
  open,
  region,
  shows,
  skyline,
} from "./browser.js";
import { eventually, every, GIB, MIB, reports, World } from "./programs.js";

const HOUR = 3600;
const NOW = Math.floor(Date.now() / 1000);
const SPIKE = NOW - 10 * HOUR;
const OUTAGE = { start: NOW - HOUR, end: NOW - HOUR + 180 };
const EVIL_HOST = '<img src=x onerror="document.title=1">/?#%"\\';
const EVIL_PROGRAM = "=cmd|' /C calc'!A0 (<b>x</b>).*";

const world = new World();
const browser = await launch();

const collector = await world.collector({ flags: ["--detect-interval", "0"] });
const lately = every(10, NOW - 600, NOW);
const HOSTS = [
  { host: "spiky", programs: { steady: () => 500 * MIB, burst: (time) => (time === SPIKE ? 4 * GIB : 20 * MIB) } },
  { host: "full", total: GIB, programs: { steady: () => 700 * MIB } },
  { host: EVIL_HOST, programs: { [EVIL_PROGRAM]: () => 100 * MIB } },
];
const report = (hosts, times) => collector.push(hosts.flatMap((host) => reports({ ...host, interval: 10, times })));
const past = every(10, NOW - 12 * HOUR, NOW - 600).filter((time) => time < OUTAGE.start || time > OUTAGE.end);
await report(HOSTS.slice(0, 1), past);
await report(HOSTS, lately);

// However slowly the tests run, the hosts must not go silent.
let reported;
const reporting = setInterval(() => (reported = report(HOSTS, [Math.floor(Date.now() / 1000)])), 5000);
after(async () => {
  clearInterval(reporting);
  await reported;
  return Promise.all([browser.close(), world.close()]);
});

const visit = (t, hash, options) => open(t, browser, collector.url + hash, options);
const memory = (page) => region(page, "Memory by program");

test("a host's stack adds up to what is used", async (t) => {
  const page = await visit(t, "#/hosts/spiky?range=1h");
  await loaded(page);
  const mebibytes = Object.entries(await legendBytes(memory(page))).map(([name, size]) => [name, size / MIB]);
  assert.deepEqual(Object.fromEntries(mebibytes), {
    steady: 500,
    burst: 20,
    Kernel: 100,
    Unattributed: 200,
    Used: 820,
  });
});

test("a one-sample spike is drawn at full height at any zoom", async (t) => {
  const page = await visit(t, "#/hosts/spiky?measure=anonymous&q=burst");
  for (const range of ["range=90d", "range=7d", "range=24h", `from=${SPIKE - 100}&to=${SPIKE + 100}`]) {
    await page.goto(`${collector.url}#/hosts/spiky?measure=anonymous&q=burst&${range}`);
    await loaded(page);
    const heights = await skyline(memory(page));
    assert.ok(Math.max(...heights) > 0.85, range);
    assert.ok(heights.filter((height) => height > 0.5).length < heights.length / 8, `${range}: the rest is far lower`);
  }
});

test("an outage of three minutes is a gap, and only it", async (t) => {
  const page = await visit(t, `#/hosts/spiky?from=${OUTAGE.start - 600}&to=${OUTAGE.end + 600}`);
  await loaded(page);
  const heights = await skyline(memory(page));
  const blank = heights.flatMap((height, x) => (height ? [] : [x / heights.length]));
  assert.ok(blank.length > heights.length / 10, "there is a gap");
  assert.ok(blank[0] > 0.42 && blank.at(-1) < 0.59, `it is in the middle: ${blank[0]} to ${blank.at(-1)}`);
});

test("a rate has no gaps when the chart's steps are finer than the reports", async (t) => {
  const counter = (time) => `tidemark_host_forks_total{host="full"} ${3 * (time - lately[0])} ${time * 1000}`;
  await collector.push(lately.map(counter));
  const page = await visit(t, `#/hosts/full?from=${NOW - 100}&to=${NOW}`);
  await loaded(page);
  await shows(region(page, "Forks"), /Highest rate 3\/s/);
  assert.ok((await skyline(region(page, "Forks"))).every((height) => height > 0.8));
});

test("dragging zooms and ranks, the range follows to other pages, and Back undoes each", async (t) => {
  const page = await visit(t, "#/hosts/spiky?range=24h&tz=Asia/Tokyo");
  await loaded(page);
  await drag(page, memory(page), 0.55, 0.62);
  await shows(firstRow(region(page, "What changed")), /^burst \+3\.98 GiB 4 GiB/);
  const zoomed = /from=.*/.exec(page.url())[0];

  await link(page, "Programs").click();
  assert.ok(page.url().includes(zoomed.split("&")[0]) && page.url().includes("tz=Asia/Tokyo"), page.url());
  await page.goBack();
  await page.goBack();
  await shows(button(page, /Time range/), /Last 24 hours Asia\/Tokyo/);
});

test("typed dates are read in the chosen zone, on both sides of a change of clocks", async (t) => {
  const page = await visit(t, "#/hosts/spiky");
  await button(page, /Time range/).click();
  await page.getByLabel("Time zone").selectOption("Europe/Berlin");
  await page.getByLabel("From").fill("2024-03-31T03:30");
  await page.getByLabel("To", { exact: true }).fill("2024-03-31T01:30");
  await button(page, "Apply").click();
  await shows(page.getByRole("alert"), /must end after it starts/);
  await assertAccessible(page);

  await page.getByLabel("From").fill("2024-03-31T01:30");
  await page.getByLabel("To", { exact: true }).fill("2024-03-31T03:30");
  await button(page, "Apply").click();
  assert.match(page.url(), /from=2024-03-31T00:30:00Z&to=2024-03-31T01:30:00Z/);
  await shows(button(page, /Time range/), /31 Mar 2024 01:30 to 03:30/);
});

test("nonsense in the URL falls back to the defaults", async (t) => {
  const page = await visit(t, "#/hosts/spiky?range=soon&from=9e99&to=x&tz=Mars/Olympus&measure=constructor&sort=7");
  await loaded(page);
  await shows(memory(page), /steady 500 MiB/);
  await page.goto(`${collector.url}#/hosts/%E0%`);
  await shows(page.locator("main"), /No such page/);
});

test("charts share a cursor, and the keyboard moves it and zooms", async (t) => {
  const page = await visit(t, "#/programs/steady?range=1h");
  await loaded(page);
  await page.keyboard.press("Tab");
  await region(page, "Memory by host").getByRole("application").focus();
  await page.keyboard.press("Home");
  await page.keyboard.press("PageDown");
  await page.keyboard.press("PageDown");
  await shows(page.locator(".tooltip:visible"), /spiky 500 MiB$/);
  await shows(region(page, "Processes"), /Running 1$/);
  await page.keyboard.press("End");
  await page.keyboard.press("Shift+PageUp");
  await page.keyboard.press("Enter");
  assert.match(page.url(), /from=.*&to=/);
});

test("the hosts table sorts and filters, and a reload keeps both", async (t) => {
  const page = await visit(t, "#/hosts");
  await shows(firstRow(page), /^full 98% 24 MiB/);
  await button(page, "Memory").click();
  await shows(firstRow(page), /^<img/);
  await page.getByLabel("Filter hosts").fill("FUL");
  await shows(page.locator("tbody"), /^full [^<]*$/);
  await page.reload();
  await shows(page.locator("tbody"), /^full [^<]*$/);
  assert.equal(await page.locator('th[aria-sort="ascending"]').innerText(), "Memory");

  await button(page, "Add a host").click();
  assert.equal(
    await page.locator("dialog code").first().innerText(),
    `tidemark-reporter --collector ${collector.url.slice(0, -1)}`,
  );
});

test("Ctrl-K finds hosts, programs and versions", async (t) => {
  const page = await visit(t, "");
  for (const [typed, place] of [
    ["SPIK", /#\/hosts\/spiky/],
    ["burst", /#\/programs\/burst/],
    ["burst 1.0", /#\/compare\?program=burst&b=1\.0/],
  ]) {
    await loaded(page);
    await page.keyboard.press("Control+k");
    await page.keyboard.type(typed);
    await shows(page.getByRole("option", { selected: true }).last(), new RegExp(`^${typed}`, "i"));
    await page.keyboard.press("Enter");
    await eventually(() => assert.match(page.url(), place));
  }
  await shows(page.locator("main"), /Fewer than two versions of burst/);
});

test("names stay text in pages, addresses, queries and spreadsheets", async (t) => {
  const page = await visit(t, "#/hosts?range=15m");
  await link(page, EVIL_HOST).click();
  await link(memory(page), EVIL_PROGRAM).waitFor();
  assert.equal(await page.locator("h1").innerText(), EVIL_HOST);
  assert.equal(await page.locator("main img, main b").count(), 0);

  await link(memory(page), EVIL_PROGRAM).click();
  await shows(page.locator(".tiles"), /^Memory 100 MiB/);
  await page.goBack();
  await link(memory(page), /^Explore/).click();
  await shows(region(page, "Result"), /1 series.*100 MiB/);
  const [header, row] = await downloadedCsv(page);
  assert.deepEqual(header, ["time", "program", "value"]);
  assert.deepEqual(row.slice(1), [`'${EVIL_PROGRAM}`, String(100 * MIB)]);
});

test("the page loads nothing from elsewhere, and its policy stops injected script", async (t) => {
  const page = await visit(t, "#/hosts/spiky", { expected: /Content Security Policy/ });
  await loaded(page);
  const fetched = await page.evaluate(() => performance.getEntriesByType("resource").map(({ name }) => name));
  assert.deepEqual(
    fetched.filter((address) => !address.startsWith(collector.url)),
    [],
  );
  const ran = await page.evaluate(() => {
    document.body.append(Object.assign(document.createElement("script"), { textContent: "window.ran = true" }));
    return window.ran;
  });
  assert.equal(ran, undefined);
});

test("Explore completes names, labels and values, shows a table, and explains an error", async (t) => {
  const page = await visit(t, "#/explore", { expected: /status of 400/ });
  const editor = page.getByLabel("PromQL query");
  for (const [typed, choice] of [
    ["memory_tot", "tidemark_host_memory_total_bytes"],
    ["{ho", "host"],
    ['"fu', "full"],
  ]) {
    await editor.pressSequentially(typed);
    await shows(page.getByRole("option").first(), new RegExp(`^${choice} `));
    await editor.press("ArrowDown");
    await editor.press("Enter");
  }
  await editor.press("Enter");
  await shows(page.getByRole("alert"), /expected/i);

  await editor.press("End");
  await editor.pressSequentially("}");
  assert.equal(await editor.inputValue(), 'tidemark_host_memory_total_bytes{host="full"}');
  await editor.press("Enter");
  await button(page, "Table").click();
  await shows(firstRow(page), /host full .* 1 GiB$/);
  await assertAccessible(page);
});

test("a mark appears on the time axis, and can be deleted", async (t) => {
  const page = await visit(t, "#/hosts/full?range=15m");
  await button(page, "Mark").click();
  await page.getByLabel("What happened").fill("Deployed <2.0>");
  await button(page, "Add mark").click();
  await shows(memory(page), /Deployed <2\.0>/);
  await button(page, "Delete the mark Deployed <2.0>").click();
  await button(page.getByRole("dialog"), "Delete").click();
  await page.locator(".events li").waitFor({ state: "detached" });
  assert.deepEqual((await (await fetch(`${collector.url}api/v1/marks`)).json()).data, []);
});

test("a page that lacks damaged data says so", async (t) => {
  const damaged = await world.collector();
  await damaged.push(reports({ host: "old", interval: 10, times: lately, programs: { steady: () => MIB } }));
  await damaged.stop();
  const script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript('UPDATE part SET data = 0')";
  execFileSync("python3", ["-c", script, damaged.db]);
  await damaged.start();
  const page = await open(t, browser, damaged.url);
  await shows(page.locator(".banners"), /Damaged data was skipped/);
});

test("pages are loading, then empty; stale while the collector is away; in error if they have nothing", async (t) => {
  const fresh = await world.collector();
  const page = await open(t, browser, "about:blank", { expected: /net::ERR_/ });
  let release;
  const held = new Promise((resolve) => (release = resolve));
  await page.route("**/api/v1/hosts?*", (route) => held.then(() => route.continue()));
  await page.goto(fresh.url);
  await shows(page.locator("main"), /Loading…/);
  release();
  await shows(page.locator("main"), /No host has reported yet/);
  for (const name of ["Workloads", "Programs", "Compare", "Updates", "Explore", "Hosts"]) {
    await link(page, name).click();
    await page.getByRole("heading", { name, exact: true }).waitFor();
    await loaded(page);
  }

  const times = [Math.floor(Date.now() / 1000)];
  await fresh.push(reports({ host: "only", interval: 10, times, programs: { steady: () => MIB } }));
  await link(page, "only").waitFor();
  await fresh.stop();
  await shows(page.locator(".banners"), /Stale data\. What you see is from \d\d:\d\d.*does not answer/);
  assert.ok(await link(page, "only").isVisible());

  await link(page, "Programs").click();
  await shows(page.getByRole("alert"), /does not answer/);
  await fresh.start();
  await link(page, "steady").waitFor();
});
