// Every page on a fleet of 1,000 hosts: the data that it loads and the time that it takes to draw.

import { parseArgs } from "node:util";
import { gzipSync } from "node:zlib";
import { launch, LOOKS } from "../browser/browser.js";
import { World } from "../browser/programs.js";

const MOST_DATA_KB = 500;
const MOST_DRAW_MS = 1000;
const MOST_ASSETS_KB = 150;
const RUNS = 5;
/** A new window keeps Chromium busy with its own toolbars for over half a second, whatever page it shows. */
const WINDOW_OPENING_MS = 1000;

const { values: options } = parseArgs({ options: { quick: { type: "boolean" }, url: { type: "string" } } });

/** Runs in the page: when, after the navigation began, a frame first showed every panel loaded. */
function noteWhenDrawn() {
  window.drawn = new Promise((resolve) => {
    // Looking at every frame would keep Chromium busy on the cores that the collector needs.
    const isLoaded = () => document.querySelector("main h1") && !document.querySelector('[aria-busy="true"]');
    const afterFrame = () => requestAnimationFrame(() => isLoaded() && resolve(performance.now()));
    const check = () => isLoaded() && requestAnimationFrame(afterFrame);
    new MutationObserver(check).observe(document, { subtree: true, childList: true, attributeFilter: ["aria-busy"] });
    check();
  });
}

/** Loads a page as a first visitor does, with an empty cache. */
async function measure(browser, address) {
  const context = await browser.newContext(LOOKS.light);
  const page = await context.newPage();
  await page.addInitScript(noteWhenDrawn);
  await page.waitForTimeout(WINDOW_OPENING_MS);
  await page.goto(address, { waitUntil: "commit" });
  const result = await page.evaluate(async () => ({
    ms: await window.drawn,
    failed: [...document.querySelectorAll('[data-state="error"]')].map((panel) => panel.innerText),
    resources: performance.getEntriesByType("resource").map((entry) => entry.toJSON()),
  }));
  await context.close();
  if (result.failed.length) throw new Error(`${address}: ${result.failed}`);
  return result;
}

/** Goes to a page by a link from one without data, in a dashboard that is already open. */
async function measureLink(browser, url, hash) {
  const context = await browser.newContext(LOOKS.light);
  const page = await context.newPage();
  await page.goto(`${url}#/nowhere`);
  await page.waitForSelector("main h1");
  await page.waitForTimeout(WINDOW_OPENING_MS);
  const start = await page.evaluate(async (target) => {
    const clicked = performance.now();
    location.hash = target;
    await new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
    return clicked;
  }, hash);
  await page.evaluate(noteWhenDrawn);
  const ms = (await page.evaluate(() => window.drawn)) - start;
  await context.close();
  return ms;
}

const kilobytes = (entries, size) => Math.round(entries.reduce((sum, entry) => sum + entry[size], 0) / 1000);
const isData = ({ name }) => name.includes("/api/v1/");

async function pagesOf(url) {
  const {
    data: [leak],
  } = await (await fetch(`${url}api/v1/findings?match[]={kind="leak"}`)).json();
  if (!leak) throw new Error("no leak was found");
  const { data: programs } = await (await fetch(`${url}api/v1/programs`)).json();
  const [widest] = programs.sort((a, b) => b.hosts - a.hosts);
  const { data: workloads } = await (await fetch(`${url}api/v1/workloads`)).json();
  const [service] = workloads.filter(({ labels }) => labels.unit).sort((a, b) => b.hosts - a.hosts);
  return {
    Findings: "#/",
    Finding: `#/findings/${leak.id}`,
    Hosts: "#/hosts",
    Host: `#/hosts/${encodeURIComponent(leak.labels.host)}`,
    Workloads: "#/workloads",
    Workload: `#/workloads/unit/${encodeURIComponent(service.labels.unit)}`,
    Programs: "#/programs",
    Program: `#/programs/${encodeURIComponent(widest.program)}`,
    Compare: "#/compare?program=condor_shadow",
    Updates: "#/updates",
    Explore: "#/explore?query=tidemark_host_memory_available_bytes",
  };
}

/** Every page loads all of the assets. */
async function assetKilobytes(url, resources) {
  const addresses = new Set([url, ...resources.filter((entry) => !isData(entry)).map(({ name }) => name)]);
  const bodies = await Promise.all([...addresses].map(async (address) => (await fetch(address)).arrayBuffer()));
  return kilobytes(
    bodies.map((body) => gzipSync(body)),
    "length",
  );
}

async function benchmark(browser, url) {
  const { data: hosts } = await (await fetch(`${url}api/v1/hosts`)).json();
  console.log(`${hosts.length} hosts, a range of 24 hours, an empty cache, the median of ${RUNS} loads\n`);
  console.log("| page | data, kB | as sent, kB | from a link, ms | first visit, ms |\n|---|--:|--:|--:|--:|");
  let holds = true;
  let resources = [];
  for (const [name, hash] of Object.entries(await pagesOf(url))) {
    const runs = [];
    for (let run = 0; run < RUNS; run++) runs.push(await measure(browser, url + hash));
    const median = runs.sort((a, b) => a.ms - b.ms)[Math.floor(RUNS / 2)];
    const links = [];
    for (let run = 0; run < RUNS; run++) links.push(await measureLink(browser, url, hash));
    const linkMs = links.sort((a, b) => a - b)[Math.floor(RUNS / 2)];
    resources = median.resources;
    const [data, sent] = ["decodedBodySize", "encodedBodySize"].map((size) =>
      kilobytes(resources.filter(isData), size),
    );
    console.log(`| ${name} | ${data} | ${sent} | ${Math.round(linkMs)} | ${Math.round(median.ms)} |`);
    holds &&= data <= MOST_DATA_KB && median.ms <= MOST_DRAW_MS;
  }
  const assets = await assetKilobytes(url, resources);
  console.log(`\nAll assets: ${assets} kB gzipped.`);
  holds &&= assets < MOST_ASSETS_KB;
  console.log(
    `The budget (${MOST_DATA_KB} kB, ${MOST_DRAW_MS} ms on a first visit, ${MOST_ASSETS_KB} kB) ${holds ? "holds" : "is exceeded"}.`,
  );
  return holds;
}

const world = new World();
const browser = await launch();
try {
  // --url measures a demo that is already running.
  const url = options.url ?? (await world.demo(["--hosts", options.quick ? "100" : "1000", "--days", "1"], 900));
  process.exitCode = (await benchmark(browser, url)) ? 0 : 1;
} finally {
  await Promise.all([browser.close(), world.close()]);
}
