// Home: what needs attention, and then what is largest and what grows.

import { causes, detection, findingsBy, hosts, mutes, programs } from "../lib/api.js";
import { el, fill, joined } from "../lib/dom.js";
import { bytes, counted, number } from "../lib/format.js";
import { kindName, loadKinds } from "../lib/kinds.js";
import { matchInWords } from "../lib/match-words.js";
import { selector } from "../lib/promql.js";
import { describeRange, moment } from "../lib/time.js";
import { address, setting } from "../lib/view.js";
import { allClear, detectionBanner, detectionNotes } from "../parts/all-clear.js";
import { chosen, filterBox, filterDropdown, segmented } from "../parts/controls.js";
import { findingTable, SEVERITIES } from "../parts/finding-list.js";
import { programLink } from "../parts/links.js";
import { unmuteButton } from "../parts/mutes.js";
import { bar, changeText, columns, pageHeading } from "../parts/page.js";
import { panel } from "../parts/panel.js";
import { rangePicker } from "../parts/range-picker.js";
import { tablePanel } from "../parts/table.js";

/** @typedef {import("../lib/api.js").Cause} Cause */
/** @typedef {import("../lib/api.js").Program} Program */

const STATES = { open: "Open", muted: "Muted", resolved: "Resolved" };
const FILTERS = { kind: "Kind", severity: "Severity", namespace: "Namespace" };
/** Quotes hold words together, also while the closing one has yet to be typed. */
const TERM = /(?:[^\s"]|"[^"]*"?)+/g;
const LABEL_TERM = /^([a-zA-Z_]\w*)="?(.*?)"?$/;
const PAGE_SIZE = 15;
const LEADERS = 6;
const MOST_PROGRAMS = 500;

/** @param {import("../lib/api.js").Host[]} fleet */
function reporting(fleet) {
  const up = fleet.filter((host) => host.state === "up").length;
  const href = address(["hosts"], { q: up < fleet.length ? "silent" : null });
  return el("a", { href }, `${number(up)} of ${counted(fleet.length, "host")} reporting`);
}

/** The collector matches labels, as it sees each finding of a row. Plain words are looked for in the rows. */
function currentFilter() {
  const terms = setting("q").match(TERM) ?? [];
  const pairs = [
    ...Object.keys(FILTERS).map((key) => [key, setting(key)]),
    ...terms.flatMap((term) => (LABEL_TERM.test(term) ? [LABEL_TERM.exec(term)?.slice(1) ?? []] : [])),
  ].filter(([, value]) => value);
  const words = terms.filter((term) => !LABEL_TERM.test(term)).map((word) => word.replaceAll('"', "").toLowerCase());
  return {
    isSet: pairs.length + words.length > 0,
    match: pairs.length ? selector("", Object.fromEntries(pairs)) : undefined,
    /** @param {Cause} cause */
    keeps({ labels, hosts: names, kinds, summary }) {
      const text = [...Object.values(labels), ...names, ...kinds.map(kindName), summary].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    },
  };
}

/**
 * @param {HTMLElement} note
 * @param {AbortSignal} signal
 */
function findingsPanel(note, signal) {
  const list = findingTable({ sortKey: "sort", pageSize: PAGE_SIZE }, signal);
  const [kind, severity, namespace] = Object.entries(FILTERS).map(([key, name]) => filterDropdown(name, key, signal));
  severity.offer(SEVERITIES);
  const count = el("span", { class: "note", role: "status" });
  const box = filterBox("Filter by words, or by label=value", signal);
  const filters = el("div", { class: "actions filters" }, box, kind.node, severity.node, namespace.node, count);
  const [trouble, verdict] = [el("div"), el("div")];

  const keys = ["state", "q", ...Object.keys(FILTERS)];
  return panel({ keys }, el("div", {}, trouble, filters, list.node, verdict), signal, async (_range, run) => {
    const [state, filter] = [chosen("state", STATES), currentFilter()];
    const [matching, namespaces, kinds, fleet, status] = await Promise.all([
      causes({ state, match: filter.match }, run),
      findingsBy("namespace", state, run),
      loadKinds(),
      hosts({ brief: true }, run),
      detection(run),
    ]);
    const rows = matching.filter(filter.keeps);
    const names = namespaces.flatMap(({ labels }) => labels.namespace ?? []).sort();
    kind.offer(Object.fromEntries(kinds));
    namespace.offer(Object.fromEntries(names.map((name) => [name, name])));
    fill(note, joined([reporting(fleet), ...detectionNotes(status)], " · "));
    fill(count, counted(rows.length, "cause"));
    list.show(rows);

    const isClear = !rows.length && !filter.isSet;
    list.node.hidden = !rows.length;
    filters.hidden = isClear && !filters.contains(document.activeElement);
    fill(trouble, !isClear && detectionBanner(status));
    if (isClear && state === "open")
      fill(verdict, allClear(status, { hasHosts: fleet.length > 0, kinds: [...kinds.values()] }));
    else fill(verdict, !rows.length && el("p", { class: "notice" }, `No ${state} findings${isClear ? "" : " match"}.`));
  });
}

/** @param {AbortSignal} signal */
function mutesPanel(signal) {
  /** @type {import("../parts/table.js").Column<import("../lib/api.js").Mute>[]} */
  const muteColumns = [
    {
      title: "Covers",
      value: ({ match }) => match,
      cell: ({ match }) => [matchInWords(match), el("div", { class: "note" }, el("code", {}, match))],
    },
    { title: "Comment", minor: true, value: (mute) => mute.comment },
    { title: "Until", minor: true, value: (mute) => mute.until, cell: (mute) => moment(mute.until) },
    {
      title: "Action",
      numeric: true,
      untitled: true,
      value: ({ id }) => String(id),
      cell: (mute) => unmuteButton([mute]),
    },
  ];
  const options = { title: "Mutes", optional: true, keys: ["state"], columns: muteColumns, sortKey: "mutes" };
  return tablePanel(options, signal, async (_range, run) =>
    chosen("state", STATES) === "muted" ? (await Promise.all([mutes(run), loadKinds()]))[0] : [],
  );
}

/** @typedef {(sort: "memory" | "growth", range: import("../lib/time.js").Range) => Promise<Program[]>} Ranking */

/**
 * @param {AbortSignal} signal
 * @returns {Ranking} Both lists come from one request, unless there are too many programs for that.
 */
function sharedRanking(signal) {
  /** @type {Map<string, Promise<Program[]>>} */
  const pending = new Map();
  return async (sort, range) => {
    const key = String(range.live ? Math.round(range.end - range.start) : [range.start, range.end]);
    const largest =
      pending.get(key) ??
      programs({ limit: MOST_PROGRAMS, brief: true }, range, signal).finally(() => pending.delete(key));
    pending.set(key, largest);
    const rows = await largest;
    if (sort === "memory") return rows;
    if (rows.length === MOST_PROGRAMS) return programs({ sort, limit: LEADERS, brief: true }, range, signal);
    return [...rows].sort((a, b) => (b.change_bytes ?? 0) - (a.change_bytes ?? 0));
  };
}

/**
 * @param {{title: string, sort: "memory" | "growth", empty: string}} options
 * @param {Ranking} ranking
 * @param {AbortSignal} signal
 */
function leadersPanel({ title, sort, empty }, ranking, signal) {
  const amount = (/** @type {Program} */ row) => (sort === "memory" ? row.size_bytes : row.change_bytes) ?? 0;
  const list = el("ol", { class: "leaders" });
  const note = el("span");
  const all = el(
    "a",
    { class: "quiet-link", href: address(["programs"], { sort: sort === "growth" ? "-change" : null }) },
    "All programs",
  );
  return panel({ title, note, actions: [all] }, list, signal, async (range, run) => {
    const rows = (await ranking(sort, range)).slice(0, LEADERS).filter((row) => amount(row) > 0);
    run.throwIfAborted();
    fill(note, sort === "growth" ? describeRange(range) : range.live ? "Now" : `At ${moment(range.end)}`);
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
            " ",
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
  const picker = rangePicker(signal);
  const ranking = sharedRanking(signal);
  root.append(
    pageHeading({ title: "Findings", note: fleetNote, actions: [segmented("State", "state", STATES, signal)] }),
    findingsPanel(fleetNote, signal),
    mutesPanel(signal),
    el("header", { class: "page-heading" }, el("h2", { class: "section" }, "Programs over the fleet"), picker),
    columns(
      leadersPanel({ title: "Largest programs", sort: "memory", empty: "No program is reported." }, ranking, signal),
      leadersPanel({ title: "Fastest growing", sort: "growth", empty: "No program has grown." }, ranking, signal),
    ),
  );
}
