// Driving Chromium, and reading a page as its user does.

import assert from "node:assert/strict";
import { existsSync, mkdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { eventually } from "./programs.js";

export const LOOKS = {
  light: { colorScheme: "light", viewport: { width: 1320, height: 860 } },
  dark: { colorScheme: "dark", viewport: { width: 1320, height: 860 } },
  narrow: { colorScheme: "light", viewport: { width: 390, height: 800 }, hasTouch: true },
};

export function launch() {
  const executablePath = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
  assert.ok(executablePath, "chromium is not on PATH");
  return chromium.launch({ executablePath });
}

/**
 * Opens a page for one test, which fails if the page logs an error that `expected` does not match.
 */
export async function open(t, browser, url, { expected, ...options } = {}) {
  const context = await browser.newContext({ ...LOOKS.light, ...options });
  const page = await context.newPage();
  const errors = [];
  page.on(
    "console",
    (message) => message.type() === "error" && errors.push(`${message.text()} ${message.location().url}`),
  );
  page.on("pageerror", (error) => errors.push(error.stack));
  t.after(async () => {
    await context.close();
    assert.deepEqual(
      errors.filter((text) => !expected?.test(text)),
      [],
    );
  });
  await page.goto(url);
  return page;
}

/** Waits until every panel has loaded, and fails if one could not. */
export async function loaded(page) {
  await page.locator("main h1").waitFor();
  await eventually(async () => assert.equal(await page.locator('.panel[aria-busy="true"]').count(), 0));
  assert.deepEqual(await page.locator('.panel[data-state="error"]').allInnerTexts(), []);
}

export const region = (page, name) => page.getByRole("region", { name, exact: true });

export const link = (scope, name) => scope.getByRole("link", { name, exact: typeof name === "string" }).first();

export const button = (scope, name) => scope.getByRole("button", { name, exact: typeof name === "string" }).first();

/** Waits until the element's text matches, with its white space as single spaces. */
export function shows(locator, pattern) {
  return eventually(async () => assert.match((await locator.innerText()).replace(/\s+/g, " "), pattern));
}

export const firstRow = (scope) => scope.locator("tbody tr").first();

/** The bytes that a chart's legend gives for each line. */
export async function legendBytes(panel) {
  const entries = await panel
    .locator(".legend li")
    .evaluateAll((items) =>
      items.map((item) => [item.querySelector(".name").textContent, item.querySelector(".value").textContent]),
    );
  return Object.fromEntries(
    entries.map(([name, text]) => {
      const [number, unit] = text.replace(",", "").split(" ");
      return [name, Number(number) * 1024 ** ["B", "KiB", "MiB", "GiB"].indexOf(unit)];
    }),
  );
}

/** How high the coloured part of a chart stands in each column of pixels, from 0 to 1. */
export function skyline(panel) {
  return panel.locator(".u-wrap").evaluate((wrap) => {
    const {
      offsetLeft: left,
      offsetTop: top,
      offsetWidth: width,
      offsetHeight: height,
    } = wrap.querySelector(".u-over");
    const { data } = wrap.querySelector("canvas").getContext("2d").getImageData(left, top, width, height);
    const isColoured = (at) => data[at + 3] > 60 && Math.abs(data[at] - data[at + 2]) > 50;
    return Array.from({ length: width }, (_, x) => {
      for (let y = 0; y < height; y++) if (isColoured(4 * (y * width + x))) return 1 - y / height;
      return 0;
    });
  });
}

/** Drags over a chart, between two fractions of its width. */
export async function drag(page, panel, from, to) {
  await panel.scrollIntoViewIfNeeded();
  const box = await panel.locator(".u-over").boundingBox();
  await page.mouse.move(box.x + from * box.width, box.y + 40);
  await page.mouse.down();
  await page.mouse.move(box.x + to * box.width, box.y + 40, { steps: 3 });
  await page.mouse.up();
}

/** Swipes a finger over a chart, between two fractions of its width, and down by so many pixels. */
export async function swipe(page, panel, from, to, down = 0) {
  await panel.locator(".u-over").scrollIntoViewIfNeeded();
  const box = await panel.locator(".u-over").boundingBox();
  const session = await page.context().newCDPSession(page);
  for (const part of [0, 0.25, 0.5, 0.75, 1]) {
    const touchPoints = [{ x: box.x + (from + part * (to - from)) * box.width, y: box.y + 150 + part * down }];
    await session.send("Input.dispatchTouchEvent", { type: part ? "touchMove" : "touchStart", touchPoints });
  }
  await session.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
}

/** Reloads every panel at once, as coming back to the tab does. */
export const refresh = (page) => page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));

/** Presses CSV, and gives the file's cells. */
export async function downloadedCsv(page) {
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "CSV").click()]);
  const text = await readFile(await download.path(), "utf8");
  return text
    .trimEnd()
    .split("\r\n")
    .map((line) => line.split(","));
}

/** The text of whatever is clipped, or lies beyond the screen's edge. */
export function cutOff(page) {
  return page
    .locator("main")
    .evaluate((main) =>
      [...main.querySelectorAll("td, .legend .name, .legend .value")]
        .filter((node) => node.scrollWidth > node.clientWidth + 1 || node.getBoundingClientRect().right > innerWidth)
        .map((node) => node.textContent),
    );
}

/** A panel is dimmed while it reloads, so this judges the page once it is at rest. */
export async function assertAccessible(page) {
  const reloading = page.locator('.panel[aria-busy="true"] > .panel-body:visible');
  await eventually(async () => assert.equal(await reloading.count(), 0));
  await page.evaluate(() => Promise.allSettled(document.getAnimations().map(({ finished }) => finished)));
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"], preload: false }));
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  assert.deepEqual(
    serious.flatMap(({ id, nodes }) => nodes.map((node) => `${page.url()} ${id}: ${node.html}`)),
    [],
  );
}

/** Saves a picture of the page, if SCREENSHOTS names a folder. */
export async function screenshot(page, name) {
  const folder = process.env.SCREENSHOTS;
  if (!folder) return;
  mkdirSync(folder, { recursive: true });
  await page.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
}
