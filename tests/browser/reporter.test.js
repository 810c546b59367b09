// The main job, end to end: a real process, the real reporter, the collector and the browser.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, legendBytes, link, loaded, open, region, screenshot, shows, skyline } from "./browser.js";
import { eventually, MIB, World } from "./programs.js";

const CHILD = `import signal, sys, time
held = []
signal.signal(signal.SIGUSR1, lambda *_: held.append(b"x" * (64 << 20)))
print("ready", flush=True)
while True:
    time.sleep(1)
`;

const world = new World();
const browser = await launch();
after(() => Promise.all([browser.close(), world.close()]));

test("a host's page draws a child's curve, and follows it live as the child touches 64 MiB", async (t) => {
  const name = `toucher_${process.pid}.py`;
  const child = world.spawn("python3", world.file(name, CHILD));
  await eventually(() => assert.match(child.output, /ready/));
  const collector = await world.collector();
  world.reporter(collector, "--host", "this-machine", "--interval", "500ms");

  const page = await open(t, browser, collector.url);
  await shows(page.locator("main"), /1 of 1 host reporting.*(Not looked yet|Too early to tell).*Largest programs/);
  await link(page, "Hosts").click();
  await link(page, "this-machine").click();
  await page.getByLabel("Measure").selectOption("Anonymous");
  await page.getByLabel("Filter programs").fill(name);

  const chart = region(page, "Memory by program");
  const before = await eventually(async () => {
    const sizes = await legendBytes(chart);
    assert.deepEqual(Object.keys(sizes), [name]);
    return sizes[name];
  });
  child.kill("SIGUSR1");
  await eventually(async () => {
    const growth = (await legendBytes(chart))[name] - before;
    assert.ok(Math.abs(growth / (64 * MIB) - 1) < 0.05, `it grew by ${growth / MIB} MiB`);
  });
  await eventually(async () => assert.ok(Math.max(...(await skyline(chart))) > 0.9, "the curve is painted"));

  await page.getByLabel("Filter programs").fill("");
  await page.getByLabel("Measure").selectOption("Proportional");
  await shows(chart, /Kernel.*Unattributed.*Used/);
  for (const title of ["Forks", "Page faults"]) await shows(region(page, title), /Highest rate [\d.,]+\/s/);
  await loaded(page);
  await screenshot(page, "this-machine");
});
