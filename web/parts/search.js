// Ctrl-K: jump to any host, program or version.

import { labelValues, query } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { now } from "../lib/time.js";
import { modal } from "./dialog.js";
import { icon } from "./icon.js";
import { hostAddress, programAddress, versionAddress } from "./links.js";
import { reasonOf } from "./panel.js";
import { suggestions } from "./suggestions.js";

/** @typedef {{text: string, detail: string, href: string}} Place */

const MOST_RESULTS = 10;

/** @returns {Promise<Place[]>} */
async function loadPlaces() {
  const [hosts, programs, versions, running] = await Promise.all([
    labelValues("host", {}),
    labelValues("program", {}),
    labelValues("version", { match: "tidemark_program_anonymous_bytes" }),
    query('group by (program, version) (tidemark_program_anonymous_bytes{version!=""})', now()),
  ]);
  const runningVersions = new Set(running.map(({ labels }) => labels.version));
  return [
    ...hosts.map((text) => ({ text, detail: "Host", href: hostAddress(text) })),
    ...programs.map((text) => ({ text, detail: "Program", href: programAddress(text) })),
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
 * @param {Place[]} places
 * @param {string} typed
 */
function matching(places, typed) {
  const wanted = typed.trim().toLowerCase();
  const words = wanted.split(/\s+/);
  const rank = (/** @type {Place} */ { text }) =>
    Number(text.toLowerCase() !== wanted) + Number(!text.toLowerCase().startsWith(wanted));
  return places
    .filter(({ text }) => words.every((word) => text.toLowerCase().includes(word)))
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MOST_RESULTS);
}

export async function openSearch() {
  if (document.querySelector("dialog[open]")) return;
  const label = "Search hosts, programs and versions";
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

  /** @param {Place} place */
  function go({ href }) {
    node.close();
    location.hash = href;
  }

  /** @param {Place[]} places */
  function update(places) {
    const found = matching(places, input.value);
    list.show(found.map((place) => ({ ...place, choose: () => go(place) })));
    input.ariaExpanded = String(found.length > 0);
    status.hidden = found.length > 0;
    status.textContent = "Nothing by that name.";
  }

  let entered = false; // Enter was pressed before the names came.
  input.addEventListener("keydown", (event) => (entered = event.key === "Enter"));
  try {
    const places = await loadPlaces();
    input.addEventListener("input", () => update(places));
    update(places);
    const [first] = matching(places, input.value);
    if (entered && node.open && first) go(first);
  } catch (error) {
    status.textContent = reasonOf(error);
  }
}
