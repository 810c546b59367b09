// One host: who holds its memory, what changed in the range, its rates and its cgroups.

import { rateBreakdown } from "../chart/breakdown.js";
import { chartPanel } from "../chart/chart.js";
import { hostMemory } from "../chart/host-memory.js";
import { singleChart } from "../chart/single.js";
import { changes, hosts } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { ABSENT, bytes, duration, number } from "../lib/format.js";
import { clockIsOff, usedShare } from "../lib/host.js";
import { MEASURES } from "../lib/memory.js";
import { latest, peak, peakOf, rate, selector, span, trough } from "../lib/promql.js";
import { gridFor, joinedRows, whole } from "../lib/series.js";
import { ago, describeRange, moment, rangeSettings } from "../lib/time.js";
import { addressWith, setting } from "../lib/view.js";
import { markButton, retireButton } from "../parts/actions.js";
import { chosen, dropdown, filterBox } from "../parts/controls.js";
import { erlangTable } from "../parts/erlang-table.js";
import { findingsAbout } from "../parts/finding-list.js";
import { icon } from "../parts/icon.js";
import { programLink } from "../parts/links.js";
import { changeText, columns, meter, pageHeading, signedBar } from "../parts/page.js";
import { panel } from "../parts/panel.js";
import { rangePicker } from "../parts/range-picker.js";
import { filteredTable, tablePanel } from "../parts/table.js";

/** @typedef {import("../lib/api.js").Host} Host */
/** @typedef {import("../lib/api.js").Change} Change */

/** Proportional memory comes first here, as the one that adds up. */
const HOST_MEASURES = Object.assign({ proportional: MEASURES.proportional }, MEASURES);
const LAST_HOURS = 6 * 3600;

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
  const banner = (/** @type {import("../lib/dom.js").Child[]} */ ...content) =>
    el("div", { class: "banner warning" }, icon("warning"), ...content);
  const lastHours = addressWith(rangeSettings(host.last_seen - LAST_HOURS, host.last_seen + 60));
  return [
    host.state === "silent" &&
      banner(
        el(
          "span",
          {},
          `Silent since ${moment(host.last_seen)}. `,
          el("a", { href: lastHours, "data-own-range": true }, "Show its last hours"),
        ),
        retireButton(host.host),
      ),
    host.duplicate && banner("Two reporters use this name, so their samples are mixed. Give one another with --host."),
    clockIsOff(host) &&
      banner(`Its clock is ${duration(Number(host.clock_offset_seconds))} off; samples carry the collector's time.`),
  ].filter(Boolean);
}

/**
 * @param {string} host
 * @param {HTMLElement} note
 * @param {AbortSignal} signal
 */
function statusPanel(host, note, signal) {
  const node = el("div", { class: "stack" });
  return panel({ bare: true, optional: true }, node, signal, async (_range, run) => {
    const [row] = await hosts({ host }, run);
    fill(note, row ? status(row) : "No host of this name is reporting. It may have been retired.");
    fill(node, row ? warnings(row) : []);
    return node.childElementCount ? undefined : "Nothing amiss.";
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

/** @param {Change} row The most that it stood above its start, which finds a spike that has passed. */
const rise = (row) => row.peak_bytes - row.start_bytes;

/**
 * @param {string} host
 * @param {AbortSignal} signal
 */
function changesPanel(host, signal) {
  let largestRise = 0;
  /** @type {import("../parts/table.js").Column<Change>[]} */
  const changeColumns = [
    { title: "Program", value: (row) => row.labels.program, cell: (row) => programLink(row.labels.program, host) },
    { title: "Rise to peak", numeric: true, value: rise, cell: (row) => signedBar(rise(row), largestRise) },
    { title: "Peak", numeric: true, minor: true, value: (row) => row.peak_bytes, cell: (row) => bytes(row.peak_bytes) },
    {
      title: "At start",
      numeric: true,
      minor: true,
      value: (row) => row.start_bytes,
      cell: (row) => bytes(row.start_bytes),
    },
    { title: "At end", numeric: true, minor: true, value: (row) => row.end_bytes, cell: (row) => bytes(row.end_bytes) },
    { title: "Change", numeric: true, value: (row) => row.change_bytes, cell: (row) => changeText(row.change_bytes) },
  ];
  const options = {
    label: "What changed",
    columns: changeColumns,
    sortKey: "sort",
    order: "-rise_to_peak",
    pageSize: 6,
  };
  const list = filteredTable(options, (row) => row.labels.program, signal);
  const note = el("span");
  return panel({ title: "What changed", note }, list.node, signal, async (range, run) => {
    const rows = await changes(host, range, run);
    largestRise = rows.reduce((most, row) => Math.max(most, rise(row)), 0);
    fill(note, `${describeRange(range)} · anonymous memory`);
    list.show(rows);
    return rows.length ? undefined : "No program was reported in this range.";
  });
}

/**
 * @param {string} host
 * @param {AbortSignal} signal
 */
function ratePanels(host, signal) {
  /** @type {import("../chart/single.js").GridSource} */
  const gridOf = (range, run) => gridFor(range, host, run, 240);
  /** @type {(title: string, name: string) => HTMLElement} */
  const counter = (title, name) =>
    singleChart({ title, name: "Highest rate", unit: "rate", gridOf }, signal, (grid) =>
      peakOf((fine) => rate(selector(name, { host }), fine), grid),
    );
  const swap = selector("tidemark_host_swap_used_bytes", { host });
  return columns(
    counter("Forks", "tidemark_host_forks_total"),
    counter("Page faults", "tidemark_host_page_faults_total"),
    chartPanel({ title: "Updates", height: 140, optional: true }, signal, async (range, run) =>
      rateBreakdown({ name: "tidemark_updates_total", labels: { host }, by: "type" }, await gridOf(range, run), run),
    ),
    singleChart(
      { title: "Swap", name: "Used", unit: "bytes", optional: true, gridOf },
      signal,
      (grid) => `${peak(swap, grid)} and max_over_time(${swap}[${span(grid.end - grid.start)}] @ end()) > 0`,
    ),
  );
}

/** @type {import("../parts/table.js").Column<import("../lib/series.js").JoinedRow>[]} */
const CGROUP_COLUMNS = [
  { title: "Cgroup", value: ({ labels }) => labels.cgroup },
  {
    title: "Of its limit",
    numeric: true,
    value: ({ values: [used = 0, limit] }) => (limit ? used / limit : undefined),
    cell: ({ values: [used = 0, limit] }) => (limit ? meter(used / limit) : el("span", { class: "muted" }, "no limit")),
  },
  {
    title: "Working set",
    numeric: true,
    minor: true,
    value: ({ values }) => values[0],
    cell: ({ values }) => bytes(values[0]),
  },
  {
    title: "Peak",
    numeric: true,
    minor: true,
    value: ({ values }) => values[2],
    cell: ({ values }) => bytes(values[2]),
  },
  {
    title: "Limit",
    numeric: true,
    minor: true,
    value: ({ values }) => values[1],
    cell: ({ values }) => bytes(values[1]),
  },
  {
    title: "OOM kills",
    numeric: true,
    value: ({ values }) => values[3],
    cell: ({ values }) => (values[3] ? number(values[3]) : ABSENT),
  },
];

/**
 * @param {string} host
 * @param {AbortSignal} signal
 */
function cgroupsPanel(host, signal) {
  const [used, limit, kills] = ["memory_working_set_bytes", "memory_limit_bytes", "oom_kills_total"].map((name) =>
    selector(`tidemark_cgroup_${name}`, { host }),
  );
  const options = {
    title: "Services and containers",
    note: "Each cgroup's last working set in the range, against the limit that binds it",
    empty: "No cgroup was reported in this range.",
    columns: CGROUP_COLUMNS,
    sortKey: "cgroups",
    order: "-of_its_limit",
    pageSize: 8,
  };
  return tablePanel(options, signal, (range, run) => {
    const all = whole(range);
    const others = [latest(limit, all), peak(used, all), `${peak(kills, all)} - ${trough(kills, all)}`];
    return joinedRows(latest(used, all), others, { on: ["cgroup"], time: range.end }, run);
  });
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
    findingsAbout(() => ({ host }), signal),
    ratePanels(host, signal),
    cgroupsPanel(host, signal),
    erlangTable((name) => selector(name, { host }), signal),
  );
}
