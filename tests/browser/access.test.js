// Behind nginx with TLS, under a prefix, and behind tokens.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { assertAccessible, button, launch, link, loaded, open, region, shows } from "./browser.js";
import { every, MIB, reports, World } from "./programs.js";

const TOKENS = { write: "write-0123456789abcdef", read: "read-0123456789abcdef", admin: "admin-0123456789abcdef" };
const REFUSALS = { expected: /status of 40[13]/, ignoreHTTPSErrors: true };

const world = new World();
const browser = await launch();
after(() => Promise.all([browser.close(), world.close()]));

const flags = Object.entries(TOKENS).flatMap(([role, token]) => [`--${role}-token-file`, world.file(role, token)]);
const collector = await world.collector({ flags, prefix: "/tools/memory", writeToken: TOKENS.write });
const url = await world.proxy(collector);
const now = Math.floor(Date.now() / 1000);
const programs = { api: () => 300 * MIB };
await collector.push([
  ...reports({ host: "db1", interval: 10, times: every(10, now - 200, now), programs }),
  ...reports({ host: "old", interval: 10, times: every(10, now - 4000, now - 3600), programs }),
]);

async function enterToken(page, title, token, { remember = false } = {}) {
  const dialog = page.getByRole("dialog", { name: title });
  await dialog.getByLabel("Token").fill(token);
  await dialog.getByLabel("Remember").setChecked(remember);
  await button(dialog, "Continue").click();
}

async function addMark(page, text) {
  await button(page, "Mark").click();
  await page.getByLabel("What happened").fill(text);
  await button(page, "Add mark").click();
}

test("the read token is asked for once, kept over a reload, and forgotten on signing out", async (t) => {
  const page = await open(t, browser, url.slice(0, -1), REFUSALS);
  await enterToken(page, "Read token", "wrong");
  await shows(page.getByRole("dialog"), /refused that token/);
  await assertAccessible(page);
  await enterToken(page, "Read token", TOKENS.read);
  await shows(page.locator("main"), /of 2 hosts reporting/);

  await page.reload();
  await link(page, "Hosts").click();
  await link(page, "db1").click();
  await shows(region(page, "Memory by program"), /api 300 MiB/);
  assert.ok(page.url().startsWith(url) && !page.url().includes(TOKENS.read));

  await button(page, "Sign out").click();
  await page.getByRole("dialog", { name: "Read token" }).waitFor();
});

test("a reader who cancels is left alone until they ask", async (t) => {
  const page = await open(t, browser, `${url}#/hosts`, REFUSALS);
  await button(page, "Cancel").click();
  await shows(page.getByRole("alert"), /^Sign in to see this\. Enter a token$/);
  await button(page, "Enter a token").click();
  await enterToken(page, "Read token", TOKENS.read);
  await link(page, "db1").waitFor();
});

test("a change asks for the admin token, and a wrong one does not cost the read token", async (t) => {
  const page = await open(t, browser, `${url}#/hosts/old`, REFUSALS);
  await enterToken(page, "Read token", TOKENS.read);
  await button(page, "Retire").click();
  const confirm = button(page.getByRole("dialog", { name: "Retire this host" }), "Retire");
  await confirm.click();
  await enterToken(page, "Admin token", "wrong");
  await shows(page.getByRole("dialog", { name: "Admin token" }), /refused that token/);
  await page.reload();
  await loaded(page);

  await button(page, "Retire").click();
  await confirm.click();
  await enterToken(page, "Admin token", TOKENS.admin);
  await shows(page.locator("main"), /^Hosts \d of 1 host reporting.* db1 /);

  await page.keyboard.press("Control+k");
  await page.keyboard.type("old");
  await shows(page.getByRole("option").first(), /^old Retired host$/);
  await page.keyboard.press("Enter");
  await button(page, "Purge").click();
  await button(page.getByRole("dialog"), "Purge").click();
  await page.getByRole("heading", { name: "Hosts" }).waitFor();
  await page.goBack();
  await shows(page.locator("main"), /No host of this name has been seen/);
});

test("a remembered admin token serves a tab that has a read token, and signing out reaches every tab", async (t) => {
  const first = await open(t, browser, `${url}#/hosts/db1`, REFUSALS);
  await enterToken(first, "Read token", TOKENS.read);
  const second = await first.context().newPage();
  await second.goto(`${url}#/hosts`);
  await enterToken(second, "Read token", TOKENS.admin, { remember: true });
  await link(second, "db1").waitFor();

  await addMark(first, "by the admin");
  await shows(region(first, "Memory by program"), /by the admin/);

  await button(second, "Sign out").click();
  for (const page of [first, second]) await page.getByRole("dialog", { name: "Read token" }).waitFor();
  const kept = await first.evaluate(() => JSON.stringify([{ ...sessionStorage }, { ...localStorage }]));
  assert.doesNotMatch(kept, /0123456789abcdef/);
});

test("a collector without an admin token says so, and asks for none", async (t) => {
  const other = await world.collector({ flags: flags.slice(0, 2) });
  const page = await open(t, browser, `${other.url}#/hosts/db1`, REFUSALS);
  await addMark(page, "by nobody");
  await shows(page.getByRole("dialog"), /needs an admin token, and the collector has none/);
});
