// Findings as a table for triage: a row for each cause, however many hosts it touches.

import { sparkline } from "../chart/sparkline.js";
import { causes } from "../lib/api.js";
import { el, joined } from "../lib/dom.js";
import { expressionCurves } from "../lib/expression.js";
import { counted, duration } from "../lib/format.js";
import { kindName, loadKinds } from "../lib/kinds.js";
import { selector } from "../lib/promql.js";
import { hasData, makeGrid } from "../lib/series.js";
import { ago, now } from "../lib/time.js";
import { headlineOf } from "./evidence.js";
import { findingTitle, hostLinks, ownerOf, stateBadge } from "./finding-words.js";
import { findingAddress } from "./links.js";
import { muteOrUnmute, muteTerms } from "./mutes.js";
import { panel } from "./panel.js";
import { table } from "./table.js";

/** @typedef {import("../lib/api.js").Cause} Cause */

export const SEVERITIES = { critical: "Critical", warning: "Warning", info: "Info" };

const SPARKLINE_POINTS = 60;
const SPARKLINE_LIFE_SECONDS = 60;
const REDRAW_DELAY_MS = 50;

/**
 * @param {Cause} cause
 * @param {AbortSignal} signal
 */
async function sparklineOf({ chart, since, resolved_at: resolved }, signal) {
  const end = resolved ?? now();
  if (!chart?.query || !(chart.start < end)) return null;
  const start = Math.min(chart.start, since);
  const grid = makeGrid({ start, end, live: true }, 0, SPARKLINE_POINTS);
  const [largest] = await expressionCurves(() => `max(${chart.query})`, grid, signal);
  return largest && hasData(largest.values)
    ? sparkline(largest.values, `Its curve over ${duration(end - start)}`)
    : null;
}

/**
 * Fetches a row's curve only once the row is shown, and holds up no row for it.
 * @param {() => void} redraw
 * @param {AbortSignal} signal
 */
function sparklines(redraw, signal) {
  /** @type {Map<string, {asked: number, shape?: Element | null}>} */
  const known = new Map();
  let timer = 0;
  return (/** @type {Cause} */ cause) => {
    const entry = known.get(cause.id) ?? { asked: 0 };
    known.set(cause.id, entry);
    if (now() - entry.asked > SPARKLINE_LIFE_SECONDS) {
      entry.asked = now();
      sparklineOf(cause, signal).then(
        (shape) => {
          entry.shape = shape;
          clearTimeout(timer);
          timer = setTimeout(redraw, REDRAW_DELAY_MS);
        },
        () => {}, // The row is of use without it.
      );
    }
    return entry.shape && el("span", { class: `tone ${toneOf(cause)}` }, entry.shape.cloneNode(true));
  };
}

/** @param {Cause} cause */
const toneOf = ({ state, severity }) => (state === "open" ? severity : "");

/** @param {Cause} cause */
function who(cause) {
  const { id, labels, hosts, host_count: hostCount, processes = 0 } = cause;
  const owner = ownerOf(cause);
  const link = { href: findingAddress(id), "data-own-range": true, "aria-label": findingTitle(cause) };
  const details = [
    labels.program !== owner && labels.program,
    processes > 1 && counted(processes, "process", "processes"),
    hosts[0] !== owner && hostLinks(hosts, hostCount),
  ];
  return [
    el("a", { ...link, class: "who", title: cause.summary }, owner),
    el("div", { class: "note" }, joined(details, " · ")),
  ];
}

/** @param {Cause} cause */
function what({ kind, kinds, mutes = [] }) {
  const more = [
    ...kinds.filter((other) => other !== kind).map(kindName),
    ...mutes.map((mute) => `Muted ${muteTerms(mute)}`),
  ];
  return [kindName(kind), ...more.map((text) => el("div", { class: "note" }, text))];
}

/**
 * @param {(cause: Cause) => import("../lib/dom.js").Child} curveOf
 * @returns {import("./table.js").Column<Cause>[]}
 */
const findingColumns = (curveOf) => [
  { title: "Who", value: ownerOf, cell: who },
  { title: "How fast", numeric: true, value: (row) => headlineOf(row)?.rank, cell: (row) => headlineOf(row)?.text },
  {
    title: "Time left",
    numeric: true,
    smallestFirst: true,
    optional: true,
    value: (row) => row.seconds_to_limit,
    cell: (row) =>
      row.seconds_to_limit !== undefined &&
      el("span", { class: `deadline tone ${toneOf(row)}` }, duration(row.seconds_to_limit)),
  },
  { title: "Severity", minor: true, value: (row) => Object.keys(SEVERITIES).indexOf(row.severity), cell: stateBadge },
  { title: "Kind", minor: true, value: (row) => kindName(row.kind), cell: what },
  { title: "Namespace", minor: true, optional: true, value: ({ labels }) => labels.namespace },
  { title: "Began", numeric: true, minor: true, value: (row) => row.since, cell: (row) => ago(row.since) },
  {
    title: "Resolved",
    numeric: true,
    minor: true,
    optional: true,
    value: (row) => row.resolved_at,
    cell: (row) => row.resolved_at && ago(row.resolved_at),
  },
  { title: "Curve", minor: true, untitled: true, value: () => null, cell: curveOf },
  { title: "Action", minor: true, untitled: true, numeric: true, value: () => null, cell: muteOrUnmute },
];

/**
 * The most urgent first, until the reader sorts it.
 * @param {{sortKey: string, pageSize: number}} options
 * @param {AbortSignal} signal
 */
export function findingTable(options, signal) {
  const columns = findingColumns(sparklines(() => list.redraw(), signal));
  /** @type {import("./table.js").Table<Cause>} */
  const list = table({ ...options, label: "Findings", columns, key: ({ id }) => id }, signal);
  list.node.classList.add("findings");
  return list;
}

/**
 * The open findings of one host, workload or program. Takes no room when there are none.
 * @param {() => import("../lib/promql.js").Labels} subject
 * @param {string[]} keys The settings that the subject depends on.
 * @param {AbortSignal} signal
 * @param {string[]} [matchers] What else their labels must match.
 */
export function findingsAbout(subject, keys, signal, matchers = []) {
  const list = findingTable({ sortKey: "findings", pageSize: 5 }, signal);
  return panel({ title: "Open findings", optional: true, keys }, list.node, signal, async (_range, run) => {
    const [rows] = await Promise.all([causes({ match: selector("", subject(), ...matchers) }, run), loadKinds()]);
    list.show(rows);
    return rows.length ? undefined : "None.";
  });
}
