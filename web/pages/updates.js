// Update rates of applications and of the collector's own sources, what throttling did, and the collector's health.

import { rateBreakdown } from "../chart/breakdown.js";
import { chartPanel } from "../chart/chart.js";
import { PALETTE_SIZE, seriesColor } from "../chart/plot.js";
import { query, sources } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { expressionCurves } from "../lib/expression.js";
import { ABSENT, bytes, duration, inUnit, number } from "../lib/format.js";
import { pushedGrid } from "../lib/grids.js";
import { ownSeries as own } from "../lib/own-series.js";
import { peak, rate, span } from "../lib/promql.js";
import { figures } from "../lib/quantity.js";
import { highest, makeGrid } from "../lib/series.js";
import { ago, now } from "../lib/time.js";
import { filterBox } from "../parts/controls.js";
import { hostAddress, hostLink } from "../parts/links.js";
import { badge, columns, faint, pageHeading, tile, tileRow } from "../parts/page.js";
import { panel } from "../parts/panel.js";
import { rangePicker } from "../parts/range-picker.js";
import { filteredTable, tablePanel } from "../parts/table.js";

/** @typedef {import("../lib/api.js").Source} Source */
/** @typedef {Source & {isHost: boolean}} SourceRow A reporter names itself after its host; other senders need not. */
/** @typedef {import("../lib/series.js").Grid} Grid */
/** @typedef {(range: import("../lib/time.js").Range, signal: AbortSignal) => Promise<Grid>} GridSource */
/** @typedef {import("../chart/breakdown.js").Counter} Counter */

const POINTS = 160;
const OWN_INTERVAL = 10;
const TOO_YOUNG = "No samples in this range. The collector stores its own figures every ten seconds.";
const OUTCOMES = ["Stored", "Coalesced", "Folded", "Refused"];
const DAY = 86400;
const UPDATES = { subject: "daemon", quantity: "updates" };

/** @type {GridSource} */
const fleetGrid = (range, signal) => pushedGrid(UPDATES, range, signal, POINTS);

/**
 * The collector's own series begin when it first ran, which may be long after the history that it holds.
 * @type {GridSource}
 */
async function ownGrid(range, signal) {
  const starts = `${own("start_time_seconds")}[${span(range.end - range.start)}]`;
  const [first] = await query(`min(min_over_time(${starts}))`, range.end, signal);
  const start = Math.max(range.start, Math.min(first?.value ?? 0, range.end - 6 * OWN_INTERVAL));
  return makeGrid({ ...range, start }, OWN_INTERVAL, POINTS);
}

/** @param {number} count */
const countCell = (count) => (count ? number(count) : faint(ABSENT));

/** @param {Source} source */
function refusals({ refused, refused_by_reason: reasons }) {
  const named = Object.keys(reasons)
    .filter((reason) => reasons[reason])
    .join(", ")
    .replaceAll("_", " ");
  return [el("span", { class: "note" }, named), " ", countCell(refused)];
}

/** @param {SourceRow} source */
function sourceName({ source, isHost, throttled }) {
  return [isHost ? hostLink(source) : source, throttled && badge("warning", "Throttled")];
}

/** @type {import("../parts/table.js").Column<SourceRow>[]} */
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

/**
 * A chart of the collector's own series, with a line for each value of a label.
 * @param {Parameters<typeof chartPanel>[0] & {unit: "rate" | "bytes", label?: string}} options
 * @param {AbortSignal} signal
 * @param {(grid: Grid) => string} expression
 */
function ownChart(options, signal, expression) {
  const { unit, label } = options;
  return chartPanel({ empty: TOO_YOUNG, ...options }, signal, async (range, run) => {
    const grid = await ownGrid(range, run);
    const all = await expressionCurves(expression, grid, run);
    const shown = all.filter(({ values }) => highest(values) > 0).sort((a, b) => highest(b.values) - highest(a.values));
    /** @type {import("../chart/plot.js").Line[]} */
    const lines = (shown.length || options.optional ? shown : all)
      .slice(0, PALETTE_SIZE)
      .map(({ labels, values }, i) => ({
        name: label ? labels[label] : "Size",
        values,
        color: seriesColor(i),
        style: label ? "stack" : "area",
      }));
    return { grid, unit, lines, query: expression(grid) };
  });
}

/** @param {Grid} grid */
function outcomeRates(grid) {
  const total = (/** @type {string} */ outcome) => `sum(${rate(own(`source_${outcome.toLowerCase()}_total`), grid)})`;
  return OUTCOMES.map((outcome) => `label_replace(${total(outcome)}, "outcome", "${outcome}", "", "")`).join("\nor ");
}

/** @param {Grid} grid Only of the sources that have had a push deferred. */
function deferralRates(grid) {
  const counter = own("source_deferred_total");
  return `sum by (source) (${rate(counter, grid)} and ${counter} > 0)`;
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
      const [rows, hosts] = await Promise.all([
        sources(run),
        figures(
          { subject: "host", quantity: "total", over: "last", by: ["host"] },
          { start: now() - DAY, end: now() },
          run,
        ),
      ]);
      const names = new Set(hosts.map(({ labels }) => labels.host));
      list.show(rows.map((row) => ({ ...row, isHost: names.has(row.source) })));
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
  /** @type {import("../parts/table.js").Column<import("../lib/quantity.js").JoinedRow>[]} */
  const targetColumns = [
    { title: "Target", value: ({ labels }) => labels.target },
    {
      title: "State",
      value: ({ values }) => values.up,
      cell: ({ values }) => (values.up ? badge("check", "Up") : badge("critical", "Down")),
    },
    { title: "Lag", numeric: true, value: ({ values }) => values.lag, cell: ({ values }) => duration(values.lag ?? 0) },
    {
      title: "Waiting",
      numeric: true,
      minor: true,
      value: ({ values }) => values.waiting,
      cell: ({ values }) => bytes(values.waiting),
    },
  ];
  const series = ["forward_up", "forward_lag_seconds", "forward_waiting_bytes"].map(own);
  const options = { title: "Forwarding", optional: true, columns: targetColumns, sortKey: "targets" };
  return tablePanel(options, signal, async (range, run) => {
    const [states, ...others] = await Promise.all(series.map((name) => query(name, range.end, run)));
    return states.map(({ labels, value: up }) => {
      const isSame = (/** @type {typeof states[0]} */ other) =>
        other.labels.target === labels.target && other.labels.collector === labels.collector;
      const [lag, waiting] = others.map((samples) => samples.find(isSame)?.value);
      return { labels, values: { up, lag, waiting } };
    });
  });
}

/** @type {import("../parts/page.js").Mount} */
export function mount(root, _params, signal) {
  const ownFigures = { gridOf: ownGrid, empty: TOO_YOUNG };
  const updates = {
    question: UPDATES,
    gridOf: fleetGrid,
    empty: "No application reported its updates in this range.",
  };
  /** @type {(title: string, name: string) => HTMLElement} */
  const sizeChart = (title, name) =>
    ownChart({ title, unit: "bytes", height: 140 }, signal, (grid) => `sum(${peak(own(name), grid)})`);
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
          question: { subject: "source", quantity: "updates" },
          by: "source",
        },
        signal,
      ),
      ownChart(
        { title: "What became of them", note: "Samples a second", unit: "rate", label: "outcome" },
        signal,
        outcomeRates,
      ),
      ownChart(
        {
          title: "Pushes deferred",
          note: "Told to retry, by --source-rate",
          unit: "rate",
          label: "source",
          optional: true,
        },
        signal,
        deferralRates,
      ),
    ),
    sourcesPanel(signal),
    el("h2", { class: "section" }, "The collector's health"),
    healthPanel(signal),
    columns(sizeChart("Database size", "database_bytes"), sizeChart("Resident memory", "resident_bytes")),
    forwardingPanel(signal),
  );
}
