// On random untidy fleets, the pages, the API, a CSV and the command line all give the fleet's true figures.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import { downloadedCsv, launch, loaded, open } from "./browser.js";
import {  every, MIB, program, samples, World } from "./programs.js";

const END = Math.floor(Date.now() / 60_000) * 60 - 600;
const START = END - 3600;
const TIMES = every(60, START - 1800, END + 300);
const PROGRAMS = ["init", "api", "batch", "cache"];

const world = new World();
const browser = await launch();
after(() => Promise.all([browser.close(), world.close()]));

/** Whole numbers below a bound, the same for a seed. */
const dice = (seed) => (bound) => (seed = (seed * 48271) % 2147483647) % bound;

/** Unequal hosts on which programs start, are upgraded and exit at random. Also the sum of each at any time. */
function untidyFleet(seed) {
  const roll = dice(seed);
  const lines = [];
  const sums = new Map();
  for (const host of ["a", "b", "c"])
    for (const name of PROGRAMS)
      for (const user of ["ann", "bob"]) {
        const cut = () => [0, TIMES.length, roll(TIMES.length)][roll(3)];
        const cuts = name === "init" ? [0, TIMES.length] : [cut(), cut(), cut()].sort((a, b) => a - b);
        for (let version = 1; version < cuts.length; version++) {
          const sizes = new Map(TIMES.slice(cuts[version - 1], cuts[version]).map((t) => [t, (1 + roll(150)) * MIB]));
          for (const [time, size] of sizes) sums.set(name + time, (sums.get(name + time) ?? 0) + size);
          const labels = `host="${host}",user="${user}",program="${name}",version="${version}"`;
          const series = `tidemark_program_anonymous_bytes{${labels}}`;
          if (!sizes.size) continue;
          lines.push(...samples(series, [...sizes.keys()], (time) => sizes.get(time)));
          if (cuts[version] < TIMES.length) lines.push(`# STALE ${series} ${TIMES[cuts[version]] * 1000}`);
        }
      }
  return { lines, sumAt: (name, time) => sums.get(name + time) ?? 0 };
}

/** Every size here is a whole number of MiB below 1,000, which a page spells exactly. */
function bytesOf(text) {
  const [, sign, number] = /([−+]?)([\d.]+) (?:MiB|B)/.exec(text) ?? assert.fail(`no size in "${text}"`);
  return (sign === "−" ? -number : Number(number)) * MIB;
}

const byName = (entries) => Object.fromEntries(entries);

for (const seed of [11, 12, 13])
  test(`every view of fleet ${seed} gives its sizes and changes`, async (t) => {
    const { lines, sumAt } = untidyFleet(seed);
    const collector = await world.collector({ flags: ["--detect-interval", "0"] });
    await collector.push(lines);
    const running = PROGRAMS.filter((name) => sumAt(name, END));
    const truth = byName(running.map((name) => [name, [sumAt(name, END), sumAt(name, END) - sumAt(name, START)]]));
    const figuresOf = (rows) => byName(rows.map((row) => [row.program, [row.size_bytes, row.change_bytes]]));

    const reply = await fetch(`${collector.url}api/v1/programs?time=${END}&window=1h`);
    assert.deepEqual(figuresOf((await reply.json()).data), truth, "the API");

    const flags = ["top", "--json", "--at", String(END), "--since", "1h", "--collector", collector.url];
    assert.deepEqual(figuresOf(JSON.parse(execFileSync(program("tidemark"), flags))), truth, "tidemark top");

    const page = await open(t, browser, `${collector.url}#/programs?from=${START}&to=${END}`);
    await loaded(page);
    const rows = await page
      .locator("tbody tr")
      .evaluateAll((all) => all.map((row) => [...row.children].map((cell) => cell.textContent.trim())));
    const shown = byName(rows.map(([name, size, change]) => [name, [size, change].map(bytesOf)]));
    assert.deepEqual(shown, truth, "the page");

    const query = encodeURIComponent("sum by (program) (tidemark_program_anonymous_bytes)");
    await page.goto(`${collector.url}#/explore?query=${query}&from=${START}&to=${END}`);
    await page.getByRole("region", { name: "Result" }).waitFor();
    await loaded(page);
    const [, ...saved] = await downloadedCsv(page);
    assert.ok(saved.length >= 60);
    for (const [time, name, value] of saved)
      assert.equal(Number(value), sumAt(name, Math.floor(Date.parse(time) / 60_000) * 60), `${name} at ${time}`);
  });
