// Home: what needs attention, and failing that, what is largest and what grows.

import { causes, hosts, mutes, programs } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { bytes, counted, number } from "../lib/format.js";
import { refreshAll } from "../lib/poll.js";
import { describeRange, moment } from "../lib/time.js";
import { address } from "../lib/view.js";
import { addHostButton, unmuteButton } from "../parts/actions.js";
import { chosen, segmented } from "../parts/controls.js";
import { findingList } from "../parts/finding-list.js";
import { icon } from "../parts/icon.js";
import { programLink } from "../parts/links.js";
import { bar, changeText, columns, pageHeading } from "../parts/page.js";
import { panel } from "../parts/panel.js";
import { tablePanel } from "../parts/table.js";

/** @typedef {import("../lib/api.js").Program} Program */

const STATES = { open: "Open", muted: "Muted", resolved: "Resolved" };
const PAGE_SIZE = 15;
const LEADERS = 6;

/** @param {import("../lib/api.js").Host[]} fleet */
function reporting(fleet) {
  const up = fleet.filter((host) => host.state === "up").length;
  const href = address(["hosts"], { q: up < fleet.length ? "silent" : null });
  return el("a", { href }, `${number(up)} of ${counted(fleet.length, "host")} reporting`);
}

/** @param {boolean} hasHosts */
function allClear(hasHosts) {
  if (!hasHosts) {
    return [
      icon("info"),
      el("h2", {}, "No host has reported yet"),
      el("p", {}, "Start a reporter, and it appears within seconds."),
      addHostButton(),
    ];
  }
  const watched = "Tidemark is watching for leaks, limits, pile-ups, heavier versions and update storms.";
  return [icon("check"), el("h2", {}, "No open findings"), el("p", {}, watched)];
}

/**
 * @param {HTMLElement} fleetNote
 * @param {AbortSignal} signal
 */
function findingsPanel(fleetNote, signal) {
  let limit = PAGE_SIZE;
  const list = findingList();
  const calm = el("div", { class: "calm" });
  const more = el("button", { type: "button", class: "more" }, "Show more");
  more.addEventListener("click", () => {
    limit += 2 * PAGE_SIZE;
    refreshAll();
  });
  return panel({ keys: ["state"] }, el("div", {}, list.node, calm, more), signal, async (_range, run) => {
    const state = chosen("state", STATES);
    const listed = causes({ state, limit: limit + 1 }, run).then((rows) =>
      list.show(rows.slice(0, limit), run).then(() => rows),
    );
    const [rows, fleet] = await Promise.all([listed, hosts({}, run)]);
    fill(fleetNote, reporting(fleet));
    fill(calm, rows.length ? [] : allClear(fleet.length > 0));
    more.hidden = rows.length <= limit;
    return rows.length || state === "open" ? undefined : `No ${state} findings.`;
  });
}

/** @param {AbortSignal} signal */
function mutesPanel(signal) {
  /** @type {import("../parts/table.js").Column<import("../lib/api.js").Mute>[]} */
  const muteColumns = [
    { title: "Matches", value: (mute) => mute.match, cell: (mute) => el("code", {}, mute.match) },
    { title: "Comment", minor: true, value: (mute) => mute.comment },
    { title: "Until", value: (mute) => mute.until, cell: (mute) => moment(mute.until) },
    { title: "Action", numeric: true, value: (mute) => mute.id, cell: (mute) => unmuteButton(mute.id) },
  ];
  const options = {
    title: "Mutes",
    empty: "None.",
    optional: true,
    keys: ["state"],
    columns: muteColumns,
    sortKey: "mutes",
  };
  return tablePanel(options, signal, async (_range, run) => (chosen("state", STATES) === "muted" ? mutes(run) : []));
}

/**
 * @param {{title: string, sort: "memory" | "growth", empty: string}} options
 * @param {AbortSignal} signal
 */
function leadersPanel({ title, sort, empty }, signal) {
  const amount = (/** @type {Program} */ row) => (sort === "memory" ? row.anonymous_bytes : row.change_bytes) ?? 0;
  const list = el("ol", { class: "leaders" });
  const note = el("span", {}, "Anonymous memory");
  const all = el(
    "a",
    { class: "quiet-link", href: address(["programs"], { sort: sort === "growth" ? "-change" : null }) },
    "All programs",
  );
  return panel({ title, note, actions: [all] }, list, signal, async (range, run) => {
    const rows = (await programs({ sort, limit: LEADERS }, range, run)).filter((row) => amount(row) > 0);
    fill(note, sort === "memory" ? "Anonymous memory over the fleet" : describeRange(range));
    fill(
      list,
      rows.map((row) =>
        el(
          "li",
          {},
          el(
            "span",
            { class: "name" },
            programLink(row.program),
            el("span", { class: "note" }, counted(row.hosts, "host")),
          ),
          bar(amount(row) / amount(rows[0])),
          el("span", { class: "value" }, sort === "memory" ? bytes(amount(row)) : changeText(amount(row))),
        ),
      ),
    );
    return rows.length ? undefined : empty;
  });
}

/** @type {import("../parts/page.js").Mount} */
export function mount(root, _params, signal) {
  const fleetNote = el("span", {}, "\u00a0");
  root.append(
    pageHeading({ title: "Findings", note: fleetNote, actions: [segmented("State", "state", STATES, signal)] }),
    findingsPanel(fleetNote, signal),
    mutesPanel(signal),
    columns(
      leadersPanel({ title: "Largest programs", sort: "memory", empty: "No program is reported." }, signal),
      leadersPanel({ title: "Fastest growing", sort: "growth", empty: "No program has grown." }, signal),
    ),
  );
}
