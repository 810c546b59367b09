// Fingers, the keyboard, and addresses that are passed on.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import {
  button,
  firstRow,
  launch,
  link,
  loaded,
  LOOKS,
  open,
  refresh,
  region,
  shows,
  skyline,
  swipe,
} from "./browser.js";
import { eventually, every, GIB, MIB, reports, World } from "./programs.js";

const NOW = Math.floor(Date.now() / 1000);
const SPIKE = NOW - 1800;

const world = new World();
const browser = await launch();
after(() => Promise.all([browser.close(), world.close()]));

const collector = await world.collector({ flags: ["--detect-interval", "0"] });
const programs = { steady: () => 500 * MIB, burst: (time) => (time === SPIKE ? 4 * GIB : 20 * MIB) };
await collector.push(reports({ host: "box", interval: 10, times: every(10, NOW - 3000, NOW), programs }));

const visit = (t, hash, options) => open(t, browser, collector.url + hash, options);
const memory = (page) => region(page, "Memory by program");
const focused = (page) => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);

test("a finger zooms sideways, scrolls downwards, and reads a point with a tap", async (t) => {
  const page = await visit(t, `#/hosts/box?from=${NOW - 3000}&to=${NOW}`, { ...LOOKS.narrow, isMobile: true });
  await loaded(page);
  const before = page.url();
  await memory(page).locator(".u-over").tap();
  await shows(page.locator(".tooltip:visible"), /steady 500 MiB/);
  const top = await page.evaluate(() => scrollY);
  await swipe(page, memory(page), 0.5, 0.5, -120);
  await eventually(async () => assert.ok((await page.evaluate(() => scrollY)) > top));
  assert.equal(page.url(), before);

  await page.reload();
  await loaded(page);
  await swipe(page, memory(page), 0.3, 0.5);
  await eventually(() => assert.notEqual(page.url(), before));
  const [from, to] = [...page.url().matchAll(/(?:from|to)=([^&]+)/g)].map(([, text]) => Date.parse(text) / 1000);
  assert.ok(Math.abs(from - (NOW - 2100)) < 40 && Math.abs(to - (NOW - 1500)) < 40, page.url());
  await shows(firstRow(region(page, "What changed")), /^burst \+3\.98 GiB 4 GiB/);
});

test("Back after a zoom by keyboard draws the earlier chart", async (t) => {
  const page = await visit(t, "#/hosts/box?range=1h");
  await loaded(page);
  const usual = async () => (await skyline(memory(page))).sort().at(-300);
  await memory(page).getByRole("application").focus();
  for (const key of ["End", "PageUp", "Shift+PageUp", "Enter"]) await page.keyboard.press(key);
  await eventually(async () => assert.ok((await usual()) > 0.5, "the spike is out of view"));
  await page.keyboard.press("Shift+ArrowLeft");
  await page.goBack();
  await eventually(async () => assert.ok((await usual()) < 0.2, "the spike is back"));
});

test("the focus stays on its row when a refresh reorders the table", async (t) => {
  const now = Math.floor(Date.now() / 1000);
  const push = (time, sizes) =>
    collector.push(reports({ host: "other", interval: 10, times: [time], programs: sizes }));
  await push(now - 1, { first: () => 3 * GIB, second: () => 2 * GIB });
  const page = await visit(t, "#/programs");
  await link(page, "first").focus();
  await push(now, { first: () => GIB, second: () => 2 * GIB });
  await refresh(page);
  await shows(firstRow(page), /^second/);
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "first" }).waitFor();
});

test("the range's buttons keep the focus when they are spent, and Cancel keeps the time zone", async (t) => {
  const page = await visit(t, `#/programs?from=${NOW - 600}&to=${NOW - 60}`);
  await button(page, "Later").press("Enter");
  await shows(button(page, /Time range/), /Last 15 minutes/);
  assert.equal(await button(page, "Later").isDisabled(), true);
  assert.equal(await focused(page), "Later");

  await button(page, /Time range/).click();
  await page.getByLabel("Time zone").selectOption("Asia/Tokyo");
  await button(page, "Cancel").click();
  assert.doesNotMatch(page.url(), /tz=/);
});

test("Enter in the search waits for the names", async (t) => {
  const page = await visit(t, "#/nowhere");
  await page.locator("main h1").waitFor();
  let release;
  const held = new Promise((resolve) => (release = resolve));
  await page.route("**/api/v1/label/**", (route) => held.then(() => route.continue()));
  await page.keyboard.press("Control+k");
  await page.keyboard.type("burst");
  await page.keyboard.press("Enter");
  release();
  await page.getByRole("heading", { name: "burst" }).waitFor();
});

test("an address holds the default range and an isolated series", async (t) => {
  const page = await visit(t, "#/hosts/box");
  await button(page, "Show only steady").click();
  assert.match(page.url(), /range=\d+[mh]/);
  const shared = await open(t, browser, page.url());
  await shared.getByRole("button", { name: "Show only steady", pressed: true }).waitFor();
});
