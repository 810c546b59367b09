// Update rates of applications and of the collector's own sources, what throttling did, and the collector's health.

import { rateBreakdown } from "../chart/breakdown.js";
import { chartPanel } from "../chart/chart.js";
import { seriesColor } from "../chart/plot.js";
import { singleChart } from "../chart/single.js";
import { query, sources } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { ABSENT, bytes, duration, inUnit, number } from "../lib/format.js";
import { peak, rate, trough } from "../lib/promql.js";
import { curve, gridFor, highest, joinedRows, makeGrid, settled, whole } from "../lib/series.js";
import { ago } from "../lib/time.js";
import { filterBox } from "../parts/controls.js";
import { hostAddress, hostLink } from "../parts/links.js";
import { badge, columns, pageHeading, tile, tileRow } from "../parts/page.js";
import { panel } from "../parts/panel.js";
import { rangePicker } from "../parts/range-picker.js";
import { filteredTable, tablePanel } from "../parts/table.js";

/** @typedef {import("../lib/api.js").Source} Source */
/** @typedef {import("../chart/single.js").GridSource} GridSource */
/** @typedef {import("../chart/breakdown.js").Counter} Counter */

const POINTS = 160;
const OWN_INTERVAL = 10;
const TOO_YOUNG = "No samples in this range. The collector stores its own figures every ten seconds.";
const OUTCOMES = { stored: "Stored", coalesced: "Coalesced", folded: "Folded", refused: "Refused" };
const PEER_ADDRESS = /^[\d.]+$|[:[]/;

/** @param {string} name */
const own = (name) => `tidemark_collector_${name}`;

/** @type {GridSource} */
const fleetGrid = (range, signal) => gridFor(range, "", signal, POINTS);

/**
 * The collector's own series begin when it first ran, which may be long after the history that it holds.
 * @type {GridSource}
 */
async function ownGrid(range, signal) {
  const [first] = await query(`min(${trough(own("start_time_seconds"), whole(range))})`, range.end, signal);
  const start = Math.max(range.start, Math.min(first?.value ?? 0, range.end - 6 * OWN_INTERVAL));
  return makeGrid({ ...range, start }, OWN_INTERVAL, POINTS);
}

/** @param {number} count */
const countCell = (count) => (count ? number(count) : el("span", { class: "muted" }, ABSENT));

/** @param {Source} source */
function refusals({ refused, refused_by_reason: reasons }) {
  const named = Object.keys(reasons)
    .filter((reason) => reasons[reason])
    .join(", ")
    .replaceAll("_", " ");
  return [el("span", { class: "note" }, named), " ", countCell(refused)];
}

/** @param {Source} source A reporter names itself after its host; other senders go by their address. */
function sourceName({ source, throttled }) {
  return [PEER_ADDRESS.test(source) ? source : hostLink(source), throttled && badge("warning", "Throttled")];
}

/** @type {import("../parts/table.js").Column<Source>[]} */
const SOURCE_COLUMNS = [
  { title: "Source", value: (row) => row.source, cell: sourceName },
  { title: "Received", numeric: true, value: (row) => row.received, cell: (row) => countCell(row.received) },
  { title: "Stored", numeric: true, minor: true, value: (row) => row.stored, cell: (row) => countCell(row.stored) },
  {
    title: "Coalesced",
    numeric: true,
    minor: true,
    value: (row) => row.coalesced,
    cell: (row) => countCell(row.coalesced),
  },
  { title: "Folded", numeric: true, minor: true, value: (row) => row.folded, cell: (row) => countCell(row.folded) },
  { title: "Refused", numeric: true, value: (row) => row.refused, cell: refusals },
  {
    title: "Pushes deferred",
    numeric: true,
    minor: true,
    value: (row) => row.deferred,
    cell: (row) => countCell(row.deferred),
  },
  {
    title: "Bad pushes",
    numeric: true,
    minor: true,
    value: (row) => row.rejected,
    cell: (row) => countCell(row.rejected),
  },
  { title: "Last push", numeric: true, minor: true, value: (row) => row.last_push, cell: (row) => ago(row.last_push) },
];

/**
 * @param {{title: string, note: string, empty: string, gridOf: GridSource} & Counter} options
 * @param {AbortSignal} signal
 */
function ratePanel(options, signal) {
  return chartPanel(options, signal, async (range, run) =>
    rateBreakdown(options, await options.gridOf(range, run), run),
  );
}

/** @param {AbortSignal} signal */
function outcomesPanel(signal) {
  return chartPanel(
    { title: "What became of them", note: "Samples a second", empty: TOO_YOUNG },
    signal,
    async (range, run) => {
      const grid = await ownGrid(range, run);
      const total = (/** @type {string} */ outcome) => `sum(${rate(own(`source_${outcome}_total`), grid)})`;
      const lines = await Promise.all(
        Object.entries(OUTCOMES).map(async ([outcome, name], i) => ({
          name,
          values: await curve(total(outcome), settled(grid), run),
          color: seriesColor(i),
          style: /** @type {const} */ ("stack"),
        })),
      );
      const named = Object.keys(OUTCOMES).map(
        (outcome) => `label_replace(${total(outcome)}, "outcome", "${outcome}", "", "")`,
      );
      return {
        grid,
        unit: "rate",
        lines: lines.filter((line, i) => !i || highest(line.values) > 0),
        query: named.join("\nor "),
      };
    },
  );
}

/** @param {AbortSignal} signal */
function sourcesPanel(signal) {
  const options = { label: "Sources", columns: SOURCE_COLUMNS, sortKey: "sort", order: "-received", pageSize: 8 };
  const list = filteredTable(options, (row) => `${row.source} ${row.throttled ? "throttled" : ""}`, signal);
  const note = "Samples since the collector started";
  return panel(
    { title: "Sources", note, actions: [filterBox("Filter sources", signal)] },
    list.node,
    signal,
    async (_range, run) => {
      const rows = await sources(run);
      list.show(rows);
      return rows.length ? undefined : "Nothing has been pushed since the collector started.";
    },
  );
}

/** @param {AbortSignal} signal */
function healthPanel(signal) {
  const tiles = tileRow();
  const expressions = [
    own("database_bytes"),
    own("stored_samples"),
    own("resident_bytes"),
    `irate(${own("cpu_seconds_total")}[5m])`,
    own("head_series"),
    own("queries_waiting"),
    own("queries_shed_total"),
  ];
  return panel({ bare: true }, tiles, signal, async (range, run) => {
    const results = await Promise.all(expressions.map((expression) => query(`sum(${expression})`, range.end, run)));
    if (!results.flat().length) return "The collector had stored no figures of its own by the end of this range.";
    const [size, samples, resident, cpu, series, waiting, shed] = results.map(([sample]) => sample?.value);
    fill(
      tiles,
      tile("Database", bytes(size), `holding ${number(samples)} samples`),
      tile("Memory", bytes(resident), `for ${number(series)} recent series`),
      tile("CPU", inUnit(cpu, "cores", 2), "of one core"),
      tile("Queries waiting", number(waiting), `${number(shed)} turned away since it started`),
    );
  });
}

/** @param {AbortSignal} signal */
function forwardingPanel(signal) {
  /** @type {import("../parts/table.js").Column<import("../lib/series.js").JoinedRow>[]} */
  const targetColumns = [
    { title: "Target", value: ({ labels }) => labels.target },
    {
      title: "State",
      value: ({ values }) => values[0],
      cell: ({ values }) => (values[0] ? badge("check", "Up") : badge("critical", "Down")),
    },
    { title: "Lag", numeric: true, value: ({ values }) => values[1], cell: ({ values }) => duration(values[1] ?? 0) },
    {
      title: "Waiting",
      numeric: true,
      minor: true,
      value: ({ values }) => values[2],
      cell: ({ values }) => bytes(values[2]),
    },
  ];
  const [up, ...others] = ["forward_up", "forward_lag_seconds", "forward_waiting_bytes"].map(own);
  const options = { title: "Forwarding", empty: "None.", optional: true, columns: targetColumns, sortKey: "targets" };
  return tablePanel(options, signal, (range, run) =>
    joinedRows(up, others, { on: ["collector", "target"], time: range.end }, run),
  );
}

/** @type {import("../parts/page.js").Mount} */
export function mount(root, _params, signal) {
  const ownFigures = { gridOf: ownGrid, empty: TOO_YOUNG };
  const updates = {
    name: "tidemark_updates_total",
    gridOf: fleetGrid,
    empty: "No application reports tidemark_updates_total in this range.",
  };
  /** @type {(title: string, name: string) => HTMLElement} */
  const sizeChart = (title, name) =>
    singleChart(
      { ...ownFigures, title, name: "Size", unit: "bytes" },
      signal,
      (grid) => `sum(${peak(own(name), grid)})`,
    );
  root.append(
    pageHeading({
      title: "Updates",
      note: "What applications handle, and what this collector takes in",
      actions: [rangePicker(signal)],
    }),
    columns(
      ratePanel({ ...updates, title: "Updates by type", note: "Handled by applications", by: "type" }, signal),
      ratePanel(
        { ...updates, title: "Updates by host", note: "Handled by applications", by: "host", href: hostAddress },
        signal,
      ),
    ),
    el("h2", { class: "section" }, "Samples into this collector"),
    columns(
      ratePanel(
        {
          ...ownFigures,
          title: "Samples by source",
          note: "Samples a second",
          name: own("source_received_total"),
          by: "source",
        },
        signal,
      ),
      outcomesPanel(signal),
    ),
    sourcesPanel(signal),
    el("h2", { class: "section" }, "The collector's health"),
    healthPanel(signal),
    columns(sizeChart("Database size", "database_bytes"), sizeChart("Resident memory", "resident_bytes")),
    forwardingPanel(signal),
  );
}
