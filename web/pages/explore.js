// Any PromQL, as a chart or a table.

import { chartPanel } from "../chart/chart.js";
import { seriesColor } from "../chart/plot.js";
import { rawQuery } from "../lib/api.js";
import { downloadCsv } from "../lib/csv.js";
import { el, fill, joined } from "../lib/dom.js";
import { evaluate } from "../lib/expression.js";
import { counted, inUnit, number } from "../lib/format.js";
import { measuredGrid } from "../lib/grids.js";
import { peak, seriesName } from "../lib/promql.js";
import { queryFor } from "../lib/quantity.js";
import { hasData, highest, onGrid, stepOf } from "../lib/series.js";
import { moment, rfc3339 } from "../lib/time.js";
import { address, follow, setting } from "../lib/view.js";
import { button, chosen, segmented } from "../parts/controls.js";
import { dialog } from "../parts/dialog.js";
import { hostLink, programLink, versionLink } from "../parts/links.js";
import { pageHeading } from "../parts/page.js";
import { panel, reasonOf } from "../parts/panel.js";
import { queryEditor } from "../parts/query-editor.js";
import { rangePicker } from "../parts/range-picker.js";
import { table } from "../parts/table.js";

/** @typedef {import("../lib/promql.js").Labels} Labels */
/** @typedef {{labels: Labels, time: number, text: string}} Row */
/** @typedef {{node: HTMLElement, allRows: () => Promise<Row[]>}} View Its rows are what it shows, and what it had no room for. */

const VIEWS = { chart: "Chart", table: "Table" };
const MOST_CURVES = 24;
const MOST_ROWS = 1000;
const NO_SERIES = "No series match.";
const PLAIN_SELECTOR = /^(?!(inf|nan)$)[a-z_:][\w:]*(\{([^"{}]|"([^"\\]|\\.)*")*\})?$/i;

/** @type {{name: string, subject: string, quantity: string, by?: string[], around: (series: string) => string}[]} */
const EXAMPLES = [
  {
    name: "The ten largest programs",
    subject: "program",
    quantity: "anonymous",
    by: ["program"],
    around: (all) => `topk(10, ${all})`,
  },
  {
    name: "The hosts with the least headroom",
    subject: "host",
    quantity: "available",
    around: (all) => `bottomk(5, ${all})`,
  },
  {
    name: "What grows fastest",
    subject: "process",
    quantity: "anonymous",
    around: (all) => `topk(5, deriv((${all})[30m:1m]))`,
  },
  {
    name: "Updates a second, by type",
    subject: "daemon",
    quantity: "updates",
    around: (all) => `sum by (type) (rate(${all}[10m]))`,
  },
];

/**
 * A guess from the metrics' names. A ratio or a count of bytes is a plain number.
 * @param {string} query
 * @returns {import("../lib/format.js").Unit}
 */
function unitOf(query) {
  const bare = query.replace(/"([^"\\]|\\.)*"/g, "");
  if (/\/|\bbool\b|\b(count|group|absent|changes|resets|present|timestamp)\w*\b\s*(\(|by|without)/.test(bare))
    return "count";
  const isRate = /\b(i?rate|deriv)\s*\(/.test(bare);
  if (bare.includes("_bytes")) return isRate ? "bytes/s" : "bytes";
  return isRate ? "rate" : "count";
}

/**
 * @param {import("../lib/series.js").Curve[]} all
 * @returns {string[]} For each, the labels that tell it from the others.
 */
function shortNames(all) {
  const differs = (/** @type {string} */ name) => all.some(({ labels }) => labels[name] !== all[0].labels[name]);
  return all.map(
    ({ labels }) =>
      Object.keys(labels)
        .filter(differs)
        .map((name) => labels[name])
        .join(" · ") || seriesName(labels).replace(/^\{\}$/, "Value"),
  );
}

/**
 * @param {string} query
 * @param {import("../lib/dom.js").Child[]} actions
 * @param {AbortSignal} signal
 * @returns {View}
 */
function chartView(query, actions, signal) {
  const metric = PLAIN_SELECTOR.test(query) && query.split("{")[0];
  const note = el("span");
  /** @type {() => Promise<Row[]>} */
  let allRows = async () => [];

  /**
   * @param {import("../lib/series.js").Grid} grid
   * @param {AbortSignal} run
   * @param {number} [limit]
   */
  async function fetchSeries(grid, run, limit) {
    const result = await evaluate((part) => (metric ? peak(query, part) : query), grid, run, limit);
    return result.map(({ metric: labels, values }) => ({
      metric: metric ? { __name__: metric, ...labels } : labels,
      values: values.map(([time, text]) => /** @type {[number, string]} */ ([grid.times[stepOf(grid, time)], text])),
    }));
  }

  const node = chartPanel({ title: "Result", note, actions, height: 340 }, signal, async (range, run) => {
    const grid = await measuredGrid({ selector: metric ? query : "", firstOnly: true }, range, run);
    const result = await fetchSeries(grid, run, MOST_CURVES + 1);
    const isCut = result.length > MOST_CURVES;
    allRows = async () => rowsOf({ resultType: "matrix", result: isCut ? await fetchSeries(grid, signal) : result });
    const count = isCut
      ? `Only the first ${MOST_CURVES} series; topk() chooses which`
      : counted(result.length, "series", "series");
    fill(note, result.length > 0 && joined([count, metric && "each point is the highest sample of its step"], " · "));
    if (!result.length) return NO_SERIES;

    const shown = onGrid(result.slice(0, MOST_CURVES), grid, query).sort(
      (a, b) => highest(b.values) - highest(a.values) || 0,
    );
    if (!shown.some(({ values }) => hasData(values)))
      return `Values such as ${result[0].values[0][1]} cannot be drawn. The table and the CSV have them.`;
    const lines = shortNames(shown).map((name, i) => ({ name, values: shown[i].values, color: seriesColor(i) }));
    return { grid, unit: unitOf(query), lines };
  });
  return { node, allRows: () => allRows() };
}

/**
 * @param {import("../lib/api.js").QueryResult} reply
 * @returns {Row[]}
 */
function rowsOf(reply) {
  switch (reply.resultType) {
    case "vector":
      return reply.result.map(({ metric, value: [time, text] }) => ({ labels: metric, time, text }));
    case "matrix":
      return reply.result.flatMap(({ metric, values }) =>
        values.map(([time, text]) => ({ labels: metric, time, text })),
      );
    default:
      return [{ labels: {}, time: reply.result[0], text: reply.result[1] }];
  }
}

/** @param {Labels} labels */
function labelList({ __name__: metric, ...labels }) {
  /** @type {Record<string, ((value: string) => Node | string) | undefined>} */
  const links = {
    host: hostLink,
    program: programLink,
    version: (version) => versionLink(labels.program ?? "", version),
  };
  const pairs = Object.entries(labels).map(([name, value]) =>
    el(
      "span",
      { class: "label" },
      el("span", { class: "muted" }, `${name} `),
      Object.hasOwn(links, name) ? links[name]?.(value) : value,
    ),
  );
  return [metric && el("span", { class: "label" }, metric), ...pairs];
}

/**
 * @param {string} query
 * @param {import("../lib/dom.js").Child[]} actions
 * @param {AbortSignal} signal
 * @returns {View}
 */
function tableView(query, actions, signal) {
  const shown = (/** @type {Row} */ { text }) =>
    Number.isFinite(Number(text)) ? inUnit(Number(text), unitOf(query), 5) : text;
  /** @type {import("../parts/table.js").Column<Row>[]} */
  const columns = [
    { title: "Series", value: (row) => seriesName(row.labels), cell: (row) => labelList(row.labels) },
    { title: "Time", numeric: true, minor: true, value: (row) => row.time, cell: (row) => moment(row.time, true) },
    {
      title: "Value",
      numeric: true,
      value: (row) => Number(row.text) || 0,
      cell: (row) => el("span", { title: row.text }, shown(row)),
    },
  ];
  const list = table({ label: "Result", columns, sortKey: "sort" }, signal);
  const note = el("span");
  let time = 0;
  const node = panel({ title: "Result", note, actions }, list.node, signal, async (range, run) => {
    time = range.end;
    const rows = rowsOf(await rawQuery(query, range.end, run, MOST_ROWS + 1));
    fill(
      note,
      rows.length > MOST_ROWS
        ? `Only the first ${number(MOST_ROWS)} rows; the CSV has them all`
        : counted(rows.length, "row"),
    );
    list.show(rows.slice(0, MOST_ROWS));
    return rows.length ? undefined : NO_SERIES;
  });
  return { node, allRows: async () => rowsOf(await rawQuery(query, time, signal)) };
}

/** @param {Row[]} rows The file has a column for each label, and a row for each point. */
function download(rows) {
  const names = [...new Set(rows.flatMap((row) => Object.keys(row.labels)))];
  const lines = rows.map(({ labels, time, text }) => [
    rfc3339(time),
    ...names.map((name) => labels[name] ?? ""),
    Number.isFinite(Number(text)) ? Number(text) : text,
  ]);
  const taken = new Set(["time", "value", ...names]);
  const titles = names.map((name) => {
    let title = name;
    if (/^(time|value)$/i.test(name)) while (title === name || taken.has(title)) title = `label_${title}`;
    return title;
  });
  downloadCsv("tidemark.csv", [["time", ...titles, "value"], ...lines]);
}

/** @param {AbortSignal} signal They are in the words of whichever exporters the collector has heard from. */
function examples(signal) {
  const list = el("ul", { class: "examples" });
  const options = { title: "Examples", note: "Enter runs the query; Shift and Enter starts a new line" };
  return panel(options, list, signal, async (_range, run) => {
    const items = await Promise.all(
      EXAMPLES.map(async ({ name, around, ...question }) => {
        const series = await queryFor(question, run);
        const query = around(series);
        return (
          series !== "" && el("li", {}, el("a", { href: address(["explore"], { query }) }, name), el("code", {}, query))
        );
      }),
    );
    fill(list, items);
    return list.childElementCount ? undefined : "Examples appear once a host has reported.";
  });
}

/** @type {import("../parts/page.js").Mount} */
export function mount(root, _params, signal) {
  const picker = rangePicker(signal);
  const result = el("div");
  /** @type {View | null} */
  let view = null;
  const save = button("download", "CSV", () =>
    view?.allRows().then(download, (error) => signal.aborted || dialog("No CSV", el("p", {}, reasonOf(error)))),
  );
  let shown = new AbortController();
  follow(
    ["query", "view"],
    () => {
      shown.abort();
      shown = new AbortController();
      const lifetime = AbortSignal.any([signal, shown.signal]);
      const makeView = chosen("view", VIEWS) === "chart" ? chartView : tableView;
      view = setting("query") ? makeView(setting("query"), [save], lifetime) : null;
      result.replaceChildren(view?.node ?? examples(lifetime));
    },
    signal,
  );

  const actions = [segmented("Show as", "view", VIEWS, signal), picker];
  root.append(pageHeading({ title: "Explore", note: "Ask anything in PromQL", actions }), queryEditor(signal), result);
}
