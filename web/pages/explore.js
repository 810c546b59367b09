// Any PromQL, as a chart or a table.

import { chartPanel } from "../chart/chart.js";
import { seriesColor } from "../chart/plot.js";
import { queryRange, rawQuery } from "../lib/api.js";
import { downloadCsv } from "../lib/csv.js";
import { el, fill, joined } from "../lib/dom.js";
import { counted, inUnit, number } from "../lib/format.js";
import { peak, seriesName } from "../lib/promql.js";
import { curves, gridFor, highest, settled } from "../lib/series.js";
import { currentRange, moment, rfc3339 } from "../lib/time.js";
import { address, follow, setting } from "../lib/view.js";
import { button, chosen, segmented } from "../parts/controls.js";
import { dialog } from "../parts/dialog.js";
import { hostLink, programLink, versionLink } from "../parts/links.js";
import { pageHeading } from "../parts/page.js";
import { card, panel, reasonOf } from "../parts/panel.js";
import { queryEditor } from "../parts/query-editor.js";
import { rangePicker } from "../parts/range-picker.js";
import { table } from "../parts/table.js";

/** @typedef {import("../lib/promql.js").Labels} Labels */
/** @typedef {{labels: Labels, time: number, text: string}} Row */

const VIEWS = { chart: "Chart", table: "Table" };
const MOST_CURVES = 24;
const MOST_ROWS = 1000;
const NO_SERIES = "No series match.";
const PLAIN_SELECTOR = /^(?!(inf|nan)$)[a-z_:][\w:]*(\{([^"{}]|"([^"\\]|\\.)*")*\})?$/i;

const EXAMPLES = {
  "The ten largest programs": "topk(10, sum by (program) (tidemark_program_anonymous_bytes))",
  "The hosts with the least headroom": "bottomk(5, tidemark_host_memory_available_bytes)",
  "What grows fastest": "topk(5, deriv(tidemark_process_anonymous_bytes[30m]))",
  "Updates a second, by type": "sum by (type) (rate(tidemark_updates_total[10m]))",
};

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
 */
function chartView(query, actions, signal) {
  const note = el("span");
  return chartPanel(
    { title: "Result", note, actions, height: 340, explore: false, empty: NO_SERIES },
    signal,
    async (range, run) => {
      const grid = await gridFor(range, "", run);
      const isPlain = PLAIN_SELECTOR.test(query);
      const all = await curves(
        isPlain ? peak(query, grid) : query,
        isPlain ? grid : settled(grid),
        run,
        MOST_CURVES + 1,
      );
      const shown = all.slice(0, MOST_CURVES).sort((a, b) => highest(b.values) - highest(a.values) || 0);
      const count =
        all.length > MOST_CURVES
          ? `Only the first ${MOST_CURVES} series; topk() chooses which`
          : counted(all.length, "series", "series");
      fill(note, joined([count, isPlain && "each point is the highest sample of its step"], " · "));
      const lines = shortNames(shown).map((name, i) => ({ name, values: shown[i].values, color: seriesColor(i) }));
      return { grid, unit: unitOf(query), lines, query };
    },
  );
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
  return panel({ title: "Result", note, actions }, list.node, signal, async (range, run) => {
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
}

/**
 * All of the result, with a column for each label and a row for each point.
 * @param {string} query
 * @param {AbortSignal} signal
 */
async function download(query, signal) {
  const range = currentRange();
  const rows = rowsOf(
    chosen("view", VIEWS) === "table"
      ? await rawQuery(query, range.end, signal)
      : { resultType: "matrix", result: await queryRange(query, settled(await gridFor(range, "", signal)), signal) },
  );
  const names = [...new Set(rows.flatMap((row) => Object.keys(row.labels)))];
  const lines = rows.map(({ labels, time, text }) => [
    rfc3339(time),
    ...names.map((name) => labels[name] ?? ""),
    Number.isFinite(Number(text)) ? Number(text) : text,
  ]);
  downloadCsv("tidemark.csv", [["time", ...names, "value"], ...lines]);
}

function examples() {
  return card(
    { title: "Examples", note: "Enter runs the query; Shift and Enter starts a new line" },
    el(
      "ul",
      { class: "examples" },
      Object.entries(EXAMPLES).map(([name, query]) =>
        el("li", {}, el("a", { href: address(["explore"], { query }) }, name), el("code", {}, query)),
      ),
    ),
  );
}

/** @type {import("../parts/page.js").Mount} */
export function mount(root, _params, signal) {
  const result = el("div");
  const save = button("download", "CSV", () =>
    download(setting("query"), signal).catch(
      (error) => signal.aborted || dialog("No CSV", el("p", {}, reasonOf(error))),
    ),
  );
  let shown = new AbortController();
  follow(
    ["query", "view"],
    () => {
      shown.abort();
      shown = new AbortController();
      const view = chosen("view", VIEWS) === "chart" ? chartView : tableView;
      result.replaceChildren(
        setting("query") ? view(setting("query"), [save], AbortSignal.any([signal, shown.signal])) : examples(),
      );
    },
    signal,
  );

  const actions = [segmented("Show as", "view", VIEWS, signal), rangePicker(signal)];
  root.append(pageHeading({ title: "Explore", note: "Ask anything in PromQL", actions }), queryEditor(signal), result);
}
