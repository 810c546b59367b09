// Ctrl-K: jump to any host, workload, program or version.

import { hosts as fetchHosts, labelValues } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { PLACE_LABELS, placesOf } from "../lib/places.js";
import { figures } from "../lib/quantity.js";
import { now } from "../lib/time.js";
import { modal } from "./dialog.js";
import { icon } from "./icon.js";
import { hostAddress, placeAddress, programAddress, versionAddress } from "./links.js";
import { reasonOf } from "./panel.js";
import { suggestions } from "./suggestions.js";

/** @typedef {{text: string, detail: string, href: string}} Destination */

const MOST_RESULTS = 10;
const DAY = 86400;

/** @returns {Promise<Destination[]>} */
async function loadDestinations() {
  const lastDay = { start: now() - DAY, end: now() };
  const [hosts, everRan, versions, live, cgroups] = await Promise.all([
    fetchHosts({ retired: true }),
    labelValues("program", {}),
    labelValues("version", { match: '{program!=""}' }),
    figures({ subject: "program", quantity: "anonymous", combine: "sum", by: ["program", "version"] }, lastDay),
    figures({ subject: "cgroup", quantity: "unreclaimable", over: "last", combine: "max", by: PLACE_LABELS }, lastDay),
  ]);
  const programs = new Set([...everRan, ...live.flatMap(({ labels }) => labels.program ?? [])]);
  const running = live.filter(({ labels }) => labels.version);
  const runningVersions = new Set(running.map(({ labels }) => labels.version));
  return [
    ...hosts.map(({ host, state }) => ({
      text: host,
      detail: state === "retired" ? "Retired host" : "Host",
      href: hostAddress(host),
    })),
    ...[...programs].map((text) => ({ text, detail: "Program", href: programAddress(text) })),
    ...placesOf(cgroups.map(({ labels }) => labels)).map((place) => ({
      text: place.name,
      detail: place.title,
      href: placeAddress(place),
    })),
    ...running.map(({ labels: { program, version } }) => ({
      text: `${program} ${version}`,
      detail: "Version",
      href: versionAddress(program, version),
    })),
    ...versions
      .filter((text) => !runningVersions.has(text))
      .map((text) => ({ text, detail: "Past version", href: versionAddress("", text) })),
  ];
}

/**
 * Those that hold every word: an exact name first, then those that start with it.
 * @param {Destination[]} destinations
 * @param {string} typed
 */
function matching(destinations, typed) {
  const wanted = typed.trim().toLowerCase();
  const words = wanted.split(/\s+/);
  const rank = (/** @type {Destination} */ { text }) =>
    Number(text.toLowerCase() !== wanted) + Number(!text.toLowerCase().startsWith(wanted));
  return destinations
    .filter(({ text }) => words.every((word) => text.toLowerCase().includes(word)))
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MOST_RESULTS);
}

export async function openSearch() {
  if (document.querySelector("dialog[open]")) return;
  const label = "Search hosts, workloads, programs and versions";
  const input = el("input", {
    role: "combobox",
    "aria-label": label,
    placeholder: label,
    "aria-expanded": "false",
    spellcheck: "false",
  });
  const list = suggestions(input, { id: "search-results", preselect: true });
  const status = el("p", { class: "notice", role: "status" }, "Loading…");
  const node = modal("Search", el("div", { class: "search-box" }, icon("search"), input), list.node, status);
  node.classList.add("search");

  /** @param {Destination} destination */
  function go({ href }) {
    node.close();
    location.hash = href;
  }

  /** @param {Destination[]} destinations */
  function update(destinations) {
    const found = matching(destinations, input.value);
    list.show(found.map((one) => ({ ...one, choose: () => go(one) })));
    input.ariaExpanded = String(found.length > 0);
    status.hidden = found.length > 0;
    status.textContent = "Nothing by that name.";
  }

  let entered = false; // Enter was pressed before the names came.
  input.addEventListener("keydown", (event) => (entered = event.key === "Enter"));
  try {
    const destinations = await loadDestinations();
    input.addEventListener("input", () => update(destinations));
    update(destinations);
    const [first] = matching(destinations, input.value);
    if (entered && node.open && first) go(first);
  } catch (error) {
    status.textContent = reasonOf(error);
  }
}
