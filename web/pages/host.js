// One host: who holds its memory, what changed in the range, its rates and its cgroups.

import { rateBreakdown } from "../chart/breakdown.js";
import { chartPanel } from "../chart/chart.js";
import { hostMemory } from "../chart/host-memory.js";
import { singleChart } from "../chart/single.js";
import { changes, hosts } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { bytes, duration } from "../lib/format.js";
import { pushedGrid } from "../lib/grids.js";
import { clockIsOff, usedShare } from "../lib/host.js";
import { selector } from "../lib/promql.js";
import { MEASURES } from "../lib/quantity.js";
import { ago, describeRange, moment } from "../lib/time.js";
import { setting } from "../lib/view.js";
import { markButton, purgeButton, retireButton } from "../parts/actions.js";
import { cgroupTable } from "../parts/cgroup-table.js";
import { chosen, dropdown, filterBox } from "../parts/controls.js";
import { erlangTable } from "../parts/erlang-table.js";
import { findingsAbout } from "../parts/finding-list.js";
import { lastHoursLink, programLink } from "../parts/links.js";
import { banner, changeText, columns, meter, pageHeading, signedBar } from "../parts/page.js";
import { bannerPanel, panel } from "../parts/panel.js";
import { rangePicker } from "../parts/range-picker.js";
import { reporterNote } from "../parts/reporter-note.js";
import { filteredTable } from "../parts/table.js";

/** @typedef {import("../lib/api.js").Host} Host */
/** @typedef {import("../lib/api.js").Change} Change */

/** Proportional memory comes first here, as the one that adds up. */
const HOST_MEASURES = Object.assign({ proportional: MEASURES.proportional }, MEASURES);
const REPORTER_ADDS = "all programs, their versions and mappings, and the limits of units and containers";

/** @param {Host} host */
function status(host) {
  const { memory_total_bytes: total, memory_available_bytes: available } = host;
  const memory =
    total !== undefined &&
    available !== undefined &&
    `${bytes(total - available)} of ${bytes(total)} used, ${bytes(available)} of headroom · `;
  return [memory && meter(usedShare(host)), memory, `last seen ${ago(host.last_seen)}`];
}

/** @param {Host} host */
function warnings(host) {
  const { state, last_seen: lastSeen } = host;
  const offset = duration(host.clock_offset_seconds ?? 0);
  return [
    state === "silent" &&
      banner("warning", [`Silent since ${moment(lastSeen)}. `, lastHoursLink(lastSeen)], retireButton(host.host)),
    state === "retired" &&
      banner("info", ["Retired. Its samples are kept. ", lastHoursLink(lastSeen)], purgeButton(host.host)),
    host.duplicate &&
      banner("warning", "Two reporters use this name, so their samples are mixed. Give one another with --host."),
    clockIsOff(host) && banner("warning", `Its clock is ${offset} off; samples carry the collector's time.`),
  ];
}

/**
 * @param {string} host
 * @param {HTMLElement} note
 * @param {AbortSignal} signal
 */
function statusPanel(host, note, signal) {
  return bannerPanel([], signal, async (range, run) => {
    const [[row], others] = await Promise.all([
      hosts({ host, retired: true }, run),
      reporterNote({ subject: "host", quantity: "total", labels: { host } }, REPORTER_ADDS, range, run),
    ]);
    fill(note, row ? status(row) : "No host of this name has been seen.");
    return [...(row ? warnings(row) : []), others];
  });
}

/**
 * @param {string} host
 * @param {AbortSignal} signal
 */
function memoryPanel(host, signal) {
  const actions = [filterBox("Filter programs", signal), dropdown("Measure", "measure", HOST_MEASURES, signal)];
  const note = "Drag over the chart to zoom in, and to rank what changed there";
  return chartPanel(
    { title: "Memory by program", note, actions, keys: ["q", "measure"], height: 280 },
    signal,
    (range, run) =>
      hostMemory({ host, measure: chosen("measure", HOST_MEASURES), filter: setting("q").trim() }, range, run),
  );
}

/** @param {Change} row Its rise to its peak; or its fall, where the range starts too near the peak to show the rise. */
const swing = (row) => (row.fall_bytes > 2 * row.rise_bytes ? -row.fall_bytes : row.rise_bytes);

/**
 * @param {string} host
 * @param {AbortSignal} signal
 */
function changesPanel(host, signal) {
  let largest = 0;
  /** @type {import("../parts/table.js").Column<Change>[]} */
  const changeColumns = [
    { title: "Program", value: (row) => row.labels.program, cell: (row) => programLink(row.labels.program, { host }) },
    {
      title: "Rise or fall",
      numeric: true,
      value: (row) => Math.abs(swing(row)),
      cell: (row) => signedBar(swing(row), largest),
    },
    { title: "Peak", numeric: true, value: (row) => row.peak_bytes, cell: (row) => bytes(row.peak_bytes) },
    {
      title: "At start",
      numeric: true,
      minor: true,
      value: (row) => row.start_bytes,
      cell: (row) => bytes(row.start_bytes),
    },
    { title: "At end", numeric: true, minor: true, value: (row) => row.end_bytes, cell: (row) => bytes(row.end_bytes) },
    {
      title: "Change",
      numeric: true,
      minor: true,
      value: (row) => row.change_bytes,
      cell: (row) => changeText(row.change_bytes),
    },
  ];
  const options = {
    label: "What changed",
    columns: changeColumns,
    sortKey: "sort",
    order: "-rise_or_fall",
    pageSize: 6,
  };
  const list = filteredTable(options, (row) => row.labels.program, signal);
  const note = el("span");
  return panel({ title: "What changed", note }, list.node, signal, async (range, run) => {
    const rows = await changes({ host }, range, run);
    largest = rows.reduce((most, row) => Math.max(most, Math.abs(swing(row))), 0);
    fill(note, `${describeRange(range)} · anonymous memory, to or from its peak`);
    list.show(rows);
    return rows.length ? undefined : "No program was reported in this range.";
  });
}

/**
 * @param {string} host
 * @param {AbortSignal} signal
 */
function ratePanels(host, signal) {
  const labels = () => ({ host });
  /** @type {(title: string, quantity: string) => HTMLElement} */
  const counter = (title, quantity) =>
    singleChart(
      {
        title,
        name: "Highest rate",
        unit: "rate",
        optional: true,
        labels,
        question: { subject: "host", quantity, over: "max_rate", combine: "max" },
      },
      signal,
    );
  /** @type {import("../lib/quantity.js").Question} */
  const swap = { subject: "host", quantity: "swap", over: "max", combine: "max" };
  const updates = { question: { subject: "daemon", quantity: "updates", labels: { host } }, by: "type" };
  return columns(
    counter("Forks", "forks"),
    counter("Page faults", "page_faults"),
    chartPanel({ title: "Updates", height: 140, optional: true }, signal, async (range, run) =>
      rateBreakdown(updates, await pushedGrid(updates.question, range, run, 240), run),
    ),
    singleChart({ title: "Swap", name: "Used", unit: "bytes", optional: true, labels, question: swap }, signal),
  );
}

/** @type {import("../parts/page.js").Mount} */
export function mount(root, [host], signal) {
  const note = el("span", { class: "status" }, "\u00a0");
  root.append(
    pageHeading({
      title: host,
      parent: "Hosts",
      note,
      actions: [markButton(selector("", { host })), rangePicker(signal)],
    }),
    statusPanel(host, note, signal),
    memoryPanel(host, signal),
    changesPanel(host, signal),
    findingsAbout(() => ({ host }), [], signal),
    ratePanels(host, signal),
    cgroupTable("Services and containers", { host }, signal),
    erlangTable(() => ({ host }), signal),
  );
}
