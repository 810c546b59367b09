// On the demo's fleet: from the home page to the cause of each incident, and every page in every look.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import {
  assertAccessible,
  button,
  cutOff,
  drag,
  firstRow,
  launch,
  link,
  loaded,
  LOOKS,
  open,
  refresh,
  region,
  screenshot,
  shows,
  skyline,
} from "./browser.js";
import { eventually, World } from "./programs.js";

const world = new World();
const browser = await launch();
after(() => Promise.all([browser.close(), world.close()]));
const url = await world.demo(["--days", "2"]);

async function openFinding(t, title) {
  const page = await open(t, browser, url, { permissions: ["clipboard-read", "clipboard-write"] });
  await link(page, title).click();
  await page.getByRole("heading", { name: title }).waitFor();
  await loaded(page);
  return page;
}

test("home is marked as a demo, counts the hosts, and has one row a cause and none for a healthy twin", async (t) => {
  const page = await open(t, browser, url);
  await shows(page.locator("body"), /Demo\. This fleet is generated.*23 of 24 hosts reporting/);
  await eventually(async () => {
    // At some times of day, the rise that follows a rollout is noted as info, which notifies no one.
    const titles = await page.locator(".findings tr:not(:has(.badge.info)) .who").allInnerTexts();
    assert.deepEqual(titles.sort(), [
      "ArchiveBot.exe",
      "LinkFixer.exe",
      "checkout",
      "condor_collector",
      "condor_collector",
      "condor_shadow",
      "gateway",
      "ocean_model",
      "rex",
      "thumbnailer",
      "web-06",
    ]);
  });
  assert.doesNotMatch(await page.locator(".findings").innerText(), /chat-02|hpc-03/);
  await shows(
    page.locator(".findings tr", { hasText: "ocean_model" }),
    /\+5[678](\.\d)? KiB\/s \dh( \d+m)? Warning Memory leak/,
  );
  await eventually(async () => assert.ok((await page.locator(".findings .sparkline").count()) >= 9));
});

test("the idle Erlang process: which one, and the call to paste", async (t) => {
  const page = await openFinding(t, /Idle process/);
  await shows(page.locator(".summary"), /rex/);
  await button(region(page, "What to do"), "Copy").click();
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /erlang:garbage_collect\(.*rex/);

  await link(page, "chat-01").click();
  await link(region(page, "Memory by program"), "ejabberd").click();
  await page.getByRole("heading", { name: "ejabberd", exact: true }).waitFor();
  await shows(firstRow(region(page, "Erlang processes")), /^rex .* 858 MiB idle/);
});

test("the heavier condor_shadow: the mappings that differ, times the running copies", async (t) => {
  const page = await openFinding(t, "Heavier new version: condor_shadow");
  await link(page, "Compare the two versions, mapping by mapping").click();
  await shows(
    page.locator(".tiles"),
    /Version 23\.9\.6 1\.16 MiB.*Version 25\.14\.1 1\.92 MiB.*\+780 KiB.*\+1[45]\.?\d? GiB/,
  );
  await shows(
    region(page, "Mapping by mapping"),
    /\[anon\] 448 KiB 956 KiB \+508 KiB.*libgsoapssl\+\+\.so\.0 absent 8 KiB/,
  );
});

test("the Mono bots: their hosts, and processes that burn a core at their address limit", async (t) => {
  const page = await openFinding(t, /: ArchiveBot\.exe/);
  await shows(region(page, "Hosts affected"), /4 hosts/);
  await link(page, "ArchiveBot.exe").click();
  await link(page, "Show the whole fleet").click();
  await shows(page.locator(".tiles"), /Processes 1[34]\d on 4 hosts/);
  await shows(firstRow(region(page, "Largest processes")), /archivebot 6\.8\.0 .* 212 MiB 212 MiB 99% 100%/);
});

test("the update storm: the type that floods, and the workers whose memory stops being shared", async (t) => {
  const page = await openFinding(t, "Update storm: condor_collector");
  await shows(page.locator(".summary"), /Slot/);
  await link(page, "central-01").click();
  await eventually(async () => {
    await refresh(page); // While the demo's feed lags, the newest rate is a little low.
    await loaded(page);
    assert.match(await region(page, "Updates").locator(".legend li").first().textContent(), /^Slot1[34]\d\/s/);
  });
  await link(page, "Copy-on-write growth: condor_collector").click();
  await shows(page.locator(".summary"), /condor_collector/);
});

test("the MPI leak: its trend, onset and limit, and the mapping that grows", async (t) => {
  const page = await openFinding(t, "Memory leak: ocean_model");
  await shows(region(page, "Curve"), /Fitted trend.*Limit (3\.9\d|4) GiB.*Onset.*At the limit/);
  await shows(region(page, "Evidence"), /Growth \+5[678](\.\d)? KiB\/s/);
  await shows(region(page, "History"), /Opened/);
  await shows(page.locator("main"), /by (\S+ KiB\/s).*about (\d+h(?: \d+m)?)\b.*Growth \+\1 .*Time to limit \2 /);
  await link(page, "ocean_model").click();
  await link(page, /^hpc-0[12]$/).waitFor();
  await page.goto(page.url().replace(/range=\w+/, "range=6h"));
  await shows(firstRow(region(page, "Mappings")), /^\[heap\] .* \+1\.\d+ GiB/);
});

test("which program ate db-01's memory at 03:12?", async (t) => {
  const page = await open(t, browser, `${url}#/?range=2d`);
  await link(page, "Hosts").click();
  await link(page, "db-01").click();
  const chart = region(page, "Memory by program");
  await shows(chart, /03:\d\d OOM kill/);
  await shows(chart, /Deployed orders-api 5\.2/);

  const match = 'tidemark_program_anonymous_bytes{program="export_orders.py"}';
  const { timestamps } = await (await fetch(`${url}api/v1/export?match[]=${encodeURIComponent(match)}`)).json();
  const place = 1 - (Date.now() - timestamps.at(-1)) / (48 * 3600e3);
  assert.ok(Math.max(...(await skyline(chart))) > 0.7, "the spike stands out");
  await drag(page, chart, place - 0.01, place + 0.01);
  await shows(region(page, "What changed"), /0[123]:\d\d to 0[34]:\d\d/);
  await shows(firstRow(region(page, "What changed")), /^export_orders\.py \+19 GiB/);
});

test("a program's band names the host that stands out", async (t) => {
  const page = await open(t, browser, `${url}#/programs/storefront.js`);
  await shows(region(page, "Memory by host"), /Largest host.*Median.*Smallest host.*web-05 \(outlier\)/);
  assert.equal(await page.getByText("(outlier)").count(), 1);
});

test("a host that is off stays browsable", async (t) => {
  const page = await open(t, browser, `${url}#/?range=1h`);
  await link(page, "23 of 24 hosts reporting").click();
  await shows(page.locator("tbody"), /^web-06 Silent/);
  await link(page, "web-06").click();
  await shows(region(page, "Memory by program"), /No samples in this range/);
  await link(page, "Show its last hours").click();
  await shows(region(page, "Memory by program"), /storefront\.js/);
});

test("a leak that the OOM killer hides: its kills and earlier runs, on any range", async (t) => {
  const page = await openFinding(t, "Memory leak: thumbnailer");
  await shows(region(page, "Evidence"), /Runs Start End Peak Killed .* 74\d MiB Yes/);
  await shows(region(page, "Processes"), /54924 .* 54193 .*ended 74\d MiB/);
  await button(page, /Time range/).click();
  await button(page, "Last 24 hours").click();
  await button(page, /^Show \d earlier/).click();
  await shows(region(page, "Curve"), /(OOM kill.*){4}/);
  await button(page, "Reset to its whole story").click();
  await shows(button(page, /Time range/), /Its whole story/);

  await page.goto(`${url}#/workloads/pod/media/thumbnailer?range=24h`);
  await shows(page.locator(".tiles"), /OOM kills 4 /);
  await shows(firstRow(region(page, "Copies")), /^node-03 thumbnailer-\S+ app .* 768 MiB 4$/);
});

test("a heap and a descriptor leak: their limits, the deploy, and one spelling of the rate", async (t) => {
  const page = await openFinding(t, "Memory leak: checkout");
  await shows(region(page, "Curve"), /Limit 1 GiB.*checkout 1\.19/);
  await link(page, "Findings").click();
  await link(page, /: gateway$/).click();
  await shows(page.locator("main"), /by (\d+ an hour).*Limit 4,096.*Growth \+\1 .*Type socket/);
});

test("the answer of why is shown as a stack", async (t) => {
  const page = await open(t, browser, url);
  const stack = [
    { function: "subscribe<T>", file: "bus.cc", line: 41, module: "broker" },
    { module: "libmpi.so.40", offset: 4397 },
  ];
  const suspects = [{ share: 0.97, confidence: "confirmed", block_bytes: 720, type: "Subscription", stack }];
  // No process stands behind the demo's samples, so the answer is added to the reply on its way.
  await page.route("**/api/v1/findings/*", async (route) => {
    const json = await (await route.fetch()).json();
    json.data.evidence.why = { verdict: "found", bytes_per_second: 144000, pid: 7, suspects };
    await route.fulfill({ json });
  });
  await link(page, "Memory leak: ocean_model").click();
  await shows(
    region(page, "Where it comes from"),
    /pid 7 · \+141 KiB\/s 97% Confirmed Subscription in blocks of 720 B subscribe<T> bus\.cc:41 libmpi\.so\.40\+0x112d$/,
  );
  await loaded(page);
  await assertAccessible(page);
  await screenshot(page, "why");
  await page.unrouteAll({ behavior: "ignoreErrors" });
});

test("two workloads that run an app.jar are told apart, with their limits, heaps and versions", async (t) => {
  const page = await open(t, browser, `${url}#/workloads`);
  await shows(page.locator("tbody"), /shop\/catalog .*app\.jar.* 2 GiB 3 /);
  await shows(page.locator("tbody"), /sessions Container redis-server .*postgresql\.service Unit postgres .*no limit/);
  await page.keyboard.press("Control+k");
  await page.keyboard.type("shop catalog");
  await page.keyboard.press("Enter");
  await shows(page.locator(".tiles"), /3 pods on 3 hosts.*of its limit of 2 GiB/);
  await link(region(page, "Programs"), "app.jar").click();
  await shows(region(page, "Heap after collection"), /Largest process 4\d\d MiB Limit 1 GiB/);
  await shows(region(page, "Threads"), /64$/);
  await shows(region(page, "Descriptors"), /The limit, 4,096/);
  await link(region(page, "Versions"), "3.8").click();
  await shows(page.locator(".tiles"), /^Version 3\.7 .*Version 3\.8 /);
});

for (const [look, options] of Object.entries(LOOKS)) {
  test(`every page fits, loads and is accessible: ${look}`, async (t) => {
    const page = await open(t, browser, url, options);
    const query = encodeURIComponent("topk(5, sum by (program) (tidemark_program_anonymous_bytes))");
    const pages = {
      finding: await link(page, "Memory leak: ocean_model").getAttribute("href"),
      findings: "#/findings",
      hosts: "#/hosts",
      host: "#/hosts/db-01",
      workloads: "#/workloads",
      workload: "#/workloads/pod/media/thumbnailer",
      programs: "#/programs",
      program: "#/programs/storefront.js",
      compare: "#/compare?program=condor_shadow",
      updates: "#/updates",
      explore: `#/explore?query=${query}`,
    };
    for (const [name, hash] of Object.entries(pages)) {
      await page.goto(url + hash);
      await loaded(page);
      await assertAccessible(page);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is too wide`);
      assert.deepEqual(await cutOff(page), [], `${name} cuts text off`);
      await screenshot(page, `${name}-${look}`);
    }
  });
}
