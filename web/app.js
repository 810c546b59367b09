// The shell around the pages, and the router.

import { query } from "./lib/api.js";
import { el, fill } from "./lib/dom.js";
import { askForTokensWith, onDamage } from "./lib/http.js";
import { DEMO_SERIES } from "./lib/own-series.js";
import { curve, figures } from "./lib/quantity.js";
import { makeGrid } from "./lib/series.js";
import { fitDefaultRange, now } from "./lib/time.js";
import { followSignIn, signOut } from "./lib/tokens.js";
import { address, carryingTime, currentPath, follow, onChange, RANGE_KEYS } from "./lib/view.js";
import { mount as compare } from "./pages/compare.js";
import { mount as explore } from "./pages/explore.js";
import { mount as finding } from "./pages/finding.js";
import { mount as findings } from "./pages/findings.js";
import { mount as host } from "./pages/host.js";
import { mount as hosts } from "./pages/hosts.js";
import { mount as program } from "./pages/program.js";
import { mount as programs } from "./pages/programs.js";
import { mount as updates } from "./pages/updates.js";
import { mount as workload } from "./pages/workload.js";
import { mount as workloads } from "./pages/workloads.js";
import { askForToken } from "./parts/dialog.js";
import { icon } from "./parts/icon.js";
import { pageHeading } from "./parts/page.js";
import { staleBanner } from "./parts/panel.js";
import { openSearch } from "./parts/search.js";

/** @typedef {import("./parts/page.js").Mount} Mount */

/**
 * #/NAME mounts `list`, and #/NAME/X mounts `one` with X. The first is home.
 * @type {{name: string, title: string, list: Mount, one?: Mount}[]}
 */
const ROUTES = [
  { name: "findings", title: "Findings", list: findings, one: finding },
  { name: "hosts", title: "Hosts", list: hosts, one: host },
  { name: "workloads", title: "Workloads", list: workloads, one: workload },
  { name: "programs", title: "Programs", list: programs, one: program },
  { name: "compare", title: "Compare", list: compare },
  { name: "updates", title: "Updates", list: updates },
  { name: "explore", title: "Explore", list: explore },
];

const HOUR = 3600;
const YOUNG_SECONDS = 6 * HOUR;
const PROBE_POINTS = 72;
const BOOT_PATIENCE_MS = 1500;

const main = el("main", { tabindex: -1 });
const tabs = ROUTES.map(({ name, title }) => el("a", { href: address([name]) }, title));
const signOutButton = el("button", { type: "button", onclick: signOut }, "Sign out");
const demoBanner = el(
  "div",
  { class: "banner", role: "note", hidden: true },
  icon("info"),
  el("span", {}, el("strong", {}, "Demo."), " This fleet is generated. The findings are the real detectors' own."),
);
const damageBanner = el(
  "div",
  { class: "banner warning", role: "status", hidden: true },
  icon("warning"),
  el("span", {}, el("strong", {}, "Damaged data was skipped,"), " so samples may be missing. Run tidemark check."),
);

let mounted = { path: "", lifetime: new AbortController() };

/** @type {Mount} */
function notFound(root) {
  root.append(
    pageHeading({ title: "No such page", note: el("a", { href: address(["findings"]) }, "Go to the findings") }),
  );
}

/** @param {string} path */
function resolve(path) {
  const [name, ...rest] = path.replace(/^\/|\/$/g, "").split("/");
  const route = ROUTES.find((candidate) => candidate.name === (name || ROUTES[0].name));
  try {
    const params = rest.length ? [decodeURIComponent(rest.join("/"))] : [];
    return { route, params, mount: (params.length ? route?.one : route?.list) ?? notFound };
  } catch {
    return { route, params: [], mount: notFound }; // A stray "%".
  }
}

function navigate() {
  const path = currentPath();
  if (path === mounted.path) return;
  const isFirst = !mounted.path;
  mounted.lifetime.abort();
  mounted = { path, lifetime: new AbortController() };

  const { route, params, mount } = resolve(path);
  tabs.forEach((tab, i) => (tab.ariaCurrent = ROUTES[i] === route ? "page" : null));
  fill(main);
  if (!isFirst) {
    document.querySelector("dialog")?.close();
    main.focus({ preventScroll: true });
  }
  scrollTo(0, 0);
  mount(main, params, mounted.lifetime.signal);
}

function carryTimeIntoLinks() {
  for (const link of document.querySelectorAll('a[href^="#/"]:not([data-own-range])')) {
    link.setAttribute("href", carryingTime(link.getAttribute("href") ?? ""));
  }
}

/** A collector that is a minute old should not open on a day of blank chart. */
async function fitRangeToHistory() {
  /** @type {import("./lib/quantity.js").Question} */
  const reporting = { subject: "host", quantity: "total", combine: "count" };
  const range = { start: now() - YOUNG_SECONDS, end: now(), live: true };
  // The usual case, and the cheap one.
  if ((await figures({ ...reporting, over: "last" }, { start: range.start - HOUR, end: range.start })).length) return;
  const grid = makeGrid(range, 0, PROBE_POINTS);
  const { values } = await curve({ ...reporting, over: "last" }, grid, new AbortController().signal);
  const first = grid.times.find((_, i) => values[i] !== null) ?? range.end;
  fitDefaultRange(Math.max(range.end - first, 0) + grid.step - 1);
}

async function showIfDemo() {
  demoBanner.hidden = !(await query(DEMO_SERIES, now())).length;
}

function buildShell() {
  const shortcut = el("kbd", {}, /Mac|iP/.test(navigator.platform) ? "⌘K" : "Ctrl K");
  document.body.append(
    el(
      "header",
      { class: "top" },
      el("button", { type: "button", class: "skip", onclick: () => main.focus() }, "Skip to the content"),
      el("a", { class: "brand", href: address(["findings"]) }, el("img", { src: "icon.svg", alt: "" }), "Tidemark"),
      el("nav", { "aria-label": "Pages" }, tabs),
      el(
        "div",
        { class: "actions" },
        el(
          "button",
          { type: "button", class: "search-button", onclick: openSearch },
          icon("search"),
          "Search",
          shortcut,
        ),
        signOutButton,
      ),
    ),
    el("aside", { class: "banners", "aria-label": "Notices" }, demoBanner, damageBanner, staleBanner),
    main,
  );

  followSignIn((signedIn) => (signOutButton.hidden = !signedIn));
  addEventListener("keydown", (event) => {
    if (event.key?.toLowerCase() !== "k" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    openSearch();
  });
}

askForTokensWith(askForToken);
onDamage(() => (damageBanner.hidden = false));
buildShell();
// The pages report a collector that is down or slow, so neither holds them back here.
const probes = Promise.allSettled([fitRangeToHistory(), showIfDemo()]);
await Promise.race([probes, new Promise((proceed) => setTimeout(proceed, BOOT_PATIENCE_MS))]);
onChange(navigate);
follow([...RANGE_KEYS, "tz"], carryTimeIntoLinks);
navigate();
