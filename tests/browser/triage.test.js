// Home: what it says when nothing is open, and working through 500 findings.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { assertAccessible, button, firstRow, launch, link, loaded, open, refresh, region, shows } from "./browser.js";
import { eventually, every, GIB, MIB, reports, samples, World } from "./programs.js";

const world = new World();
const browser = await launch();
after(() => Promise.all([browser.close(), world.close()]));

const now = () => Math.floor(Date.now() / 1000);
const healthy = (host, seconds) =>
  reports({ host, interval: 60, times: every(60, now() - seconds, now()), programs: { api: () => 300 * MIB } });

/** A container that has stood at 97% of its limit for an hour. */
function full(host, namespace, workload) {
  const labels = `{host="${host}",cgroup="/${namespace}/${workload}",namespace="${namespace}",workload="${workload}",container="app",pod="${workload}-0"}`;
  const times = every(120, now() - 3600, now());
  return [
    ...samples(`tidemark_cgroup_memory_unreclaimable_bytes${labels}`, times, 0.97 * GIB),
    ...samples(`tidemark_cgroup_memory_max_bytes${labels}`, times, GIB),
  ];
}

/** A collector whose first pass has seen all of these lines. */
async function judged(lines) {
  const collector = await world.collector({ flags: ["--source-rate", "0"] });
  await collector.push(lines);
  await collector.stop();
  await collector.start("--detect-interval", "2s");
  await eventually(async () => assert.ok((await (await fetch(`${collector.url}api/v1/detection`)).json()).data.passes));
  return collector;
}

test("the green tick is only for a fleet that is watched, and long enough", async (t) => {
  const off = await world.collector({ flags: ["--detect-interval", "0"] });
  await off.push(healthy("old", 7200));
  const page = await open(t, browser, off.url);
  await shows(page.locator(".calm.warning"), /^Detection is off/);

  const collector = await judged(healthy("new", 60));
  await page.goto(collector.url);
  await shows(page.locator(".calm.clock"), /^Too early to tell.*Still learning 1 host and 1 program: a leak needs 30m/);
  await collector.push(healthy("old", 7200));
  await shows(page.locator(".calm.check"), /^No open findings Watching 2 hosts .*Memory leak.*Still learning 1 host/);
});

test("a row and its page offer the same mutes in words, and a muted finding says what holds it", async (t) => {
  const collector = await judged([...healthy("a", 3600), ...full("a", "shop", "cart")]);
  const page = await open(t, browser, collector.url);
  const dialog = page.getByRole("dialog");
  const choices = () => dialog.locator("fieldset label").allInnerTexts();
  await button(page, "Mute").click();
  const offered = await choices();
  assert.match(offered.join("\n"), /^Near a limit, .*workload cart, on a\n.*Near a limit.*workload cart, on any host$/);
  await assertAccessible(page);
  await button(dialog, "Cancel").click();

  await link(page, "Near a limit: cart").click();
  await loaded(page);
  await button(page, "Mute").click();
  assert.deepEqual(await choices(), offered);
  await dialog.getByLabel(/on any host/).check();
  await dialog.getByLabel("Comment").fill("ticket 7");
  await button(dialog, "Mute").click();
  const body = JSON.stringify({ match: '{host="a"}', until: "2h", comment: "maintenance" });
  await fetch(`${collector.url}api/v1/mutes`, { method: "POST", body });
  await dialog.waitFor({ state: "detached" });
  await refresh(page);
  await shows(page.locator("main"), /Muted: .*on any host \(until .*: ticket 7\)/);
  await shows(page.locator("main"), /Muted: Any finding, on a \(until .*: maintenance\)/);

  await link(page, "Findings").click();
  await shows(page.locator(".calm.mute"), /^All that is open is muted 1 muted/);
  await link(page, "1 muted").click();
  await shows(region(page, "Mutes"), /ticket 7/);
  await button(firstRow(page), "Unmute").click();
  await button(dialog, "Unmute").click();
  await shows(page.locator("main"), /No muted findings/);
  await page.goBack();
  await link(page, "Near a limit: cart").waitFor();
  await collector.stop();
});

test("500 findings can be filtered and sorted, and only the rows on show fetch a curve", async (t) => {
  const many = every(1, 0, 499).flatMap((i) => full(`h${i % 10}`, `team${i % 4}`, `app${i}`));
  const collector = await judged([...every(1, 0, 9).flatMap((i) => healthy(`h${i}`, 600)), ...many]);
  const page = await open(t, browser, "about:blank");
  let curves = 0;
  page.on("request", (request) => (curves += request.url().includes("query_range")));
  await page.goto(collector.url);
  const count = page.locator(".filters [role=status]");
  await shows(count, /^500 causes$/);
  await page.locator(".sparkline").first().waitFor();
  assert.ok(curves <= 30, `${curves} requests for curves`);

  await button(page, "Who").click();
  await button(page, "Who").click();
  await shows(firstRow(page), /^app499 /);
  await page.getByLabel("Namespace").selectOption("team2");
  await shows(count, /^125 causes$/);
  await page.getByLabel(/^Filter by/).fill("host=h0 app49");
  await shows(page.locator(".findings tbody"), /^app490 h0 .*team2 [^a]*ago Mute$/);
  await page.reload();
  await shows(count, /^1 cause$/);
  await page.getByLabel("Kind").selectOption("Memory leak");
  await shows(page.locator("main"), /No open findings match/);
  await page.getByLabel("Kind").selectOption("Near a limit");
  await shows(count, /^1 cause$/);
  await page.getByLabel("Severity").selectOption("Info");
  await shows(count, /^0 causes$/);
  await collector.stop();
});

test("quotes hold the words of a filter together", async (t) => {
  const collector = await judged([...full("rack 1", "shop", "cart"), ...full("rack 2", "shop", "till")]);
  for (const filter of ['host="rack 2"', 'shop "rack 2"', 'host="rack 2']) {
    const page = await open(t, browser, `${collector.url}#/findings?q=${encodeURIComponent(filter)}`);
    await shows(page.locator("main"), /1 cause .*till/);
  }
});

test("a plain container's page leaves out the findings of a pod's container of the same name", async (t) => {
  const collector = await judged(full("a", "shop", "cart"));
  const page = await open(t, browser, `${collector.url}#/workloads/pod/shop/cart`);
  await shows(region(page, "Open findings"), /Near a limit/);
  const plain = await open(t, browser, `${collector.url}#/workloads/container/app`);
  await loaded(plain);
  assert.doesNotMatch(await plain.locator("main").innerText(), /Near a limit/);
});
