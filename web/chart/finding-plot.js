// A finding's curve, with its trend, onset and limit, and the deploys and kills around it.

import { expressionCurves } from "../lib/expression.js";
import { inUnit } from "../lib/format.js";
import { gridFor } from "../lib/grids.js";
import { placeOf } from "../lib/places.js";
import { peakOf } from "../lib/promql.js";
import { now } from "../lib/time.js";
import { ownerOf } from "../parts/finding-words.js";
import { markEvents, oomEvents, versionEvents } from "./events.js";
import { limitLine, PALETTE_SIZE, seriesColor } from "./plot.js";

/** @typedef {import("../lib/api.js").FindingDetail} FindingDetail */
/** @typedef {import("../lib/time.js").Range} Range */
/** @typedef {import("./plot.js").Line} Line */

/** The first of these in which curves differ names them. */
const NAMING_LABELS = ["pid", "type", "version", "pod", "program", "host", "source", "cgroup"];
const STORY_WITHOUT_CURVE_SECONDS = 3600;

/**
 * @param {import("../lib/series.js").Curve[]} all
 * @param {string} whose
 * @returns {Line[]}
 */
function measuredLines(all, whose) {
  const names = [...NAMING_LABELS, ...all.flatMap(({ labels }) => Object.keys(labels))];
  const label = names.find((name) => new Set(all.map(({ labels }) => labels[name])).size === all.length);
  return all.map(({ labels, values }, i) => {
    const own = label ? labels[label] : Object.values(labels).join(" ");
    const name = all.length === 1 || !own ? whose : label === "pid" ? `pid ${own}` : own;
    return { name, values, color: seriesColor(i), style: all.length === 1 ? "area" : "line" };
  });
}

/**
 * @param {[number, number][]} trend
 * @param {number[]} times
 * @param {number} until
 * @returns {Line}
 */
function trendLine([[start, first], [end, last]], times, until) {
  const at = (/** @type {number} */ time) => first + ((last - first) * (time - start)) / (end - start);
  const values = times.map((time) => (time < start || time > until ? null : at(time)));
  return { name: "Fitted trend", values, color: "text", style: "dashed" };
}

/**
 * When it meets its limit, if that is near enough to draw: no further ahead than the curve reaches back.
 * @param {FindingDetail} finding
 */
function impactTime({ chart, seconds_to_limit: left, updated_at: judged }) {
  if (!chart?.trend || left === undefined) return null;
  const time = judged + left;
  return time > now() && time - now() < now() - chart.start ? time : null;
}

/**
 * @param {FindingDetail} finding
 * @returns {Range} From before it began, up to the present, the recovery or the limit.
 */
export function storyRange(finding) {
  const { resolved_at: resolved, chart, since } = finding;
  const start = chart?.start ?? since - STORY_WITHOUT_CURVE_SECONDS;
  const later = resolved ? resolved + (resolved - start) / 4 : (impactTime(finding) ?? now());
  const end = resolved ? Math.min(now(), later) : later;
  return { start: Math.min(start, end - 10), end, live: Math.abs(end - now()) < 1 };
}

/**
 * @param {FindingDetail} finding
 * @param {Range} range
 * @param {import("../lib/series.js").Grid} grid
 * @param {AbortSignal} signal
 */
async function eventsAround(finding, range, grid, signal) {
  const { host, program, cgroup } = finding.labels;
  const inPlace = placeOf(finding.labels)?.labels;
  const inCgroup = inPlace ?? (cgroup && { cgroup });
  const others = await Promise.all([
    markEvents(finding.labels, range, signal),
    program ? versionEvents({ host, program, ...inPlace }, grid, signal) : [],
    host ? oomEvents({ host, ...inCgroup }, range, grid, signal) : [],
  ]);
  const impact = impactTime(finding);
  return [
    { time: finding.since, text: "Onset", color: "warning" },
    ...others.flat(),
    ...(impact ? [{ time: impact, text: "At the limit, at this rate", color: "critical" }] : []),
  ];
}

/**
 * @param {FindingDetail} finding
 * @param {Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<{plot: import("./plot.js").Plot | string, note?: string}>}
 */
export async function findingPlot(finding, range, signal) {
  const { chart } = finding;
  if (!chart?.query) return { plot: "This finding has no curve." };
  const host = { subject: "host", quantity: "total", labels: { host: finding.labels.host ?? "" } };
  const grid = await gridFor(host, range, signal);
  const largest = () => `topk(${PALETTE_SIZE}, ${chart.query})`;
  const [measured, events] = await Promise.all([
    expressionCurves((part) => peakOf(largest, part), grid, signal, 2 * PALETTE_SIZE),
    eventsAround(finding, range, grid, signal),
  ]);
  if (!measured.length) return { plot: "No samples in this range." };

  const unit = chart.unit === "per_second" ? "rate" : chart.unit;
  const present = now() + grid.step; // The newest sample would run on into the future.
  const all = measured.map((one) => ({
    ...one,
    values: one.values.map((v, i) => (grid.times[i] > present ? null : v)),
  }));
  const lines = measuredLines(all, ownerOf(finding));
  const limit = limitLine(
    grid.times.map(() => chart.limit ?? null),
    lines,
  );
  if (chart.trend) lines.push(trendLine(chart.trend, grid.times, finding.resolved_at ?? Infinity));
  if (limit) lines.push(limit);
  const far = chart.limit !== undefined && !limit && `the limit, ${inUnit(chart.limit, unit)}, is far above this chart`;
  return {
    plot: { grid, unit, lines, events, query: chart.query },
    note: [chart.name, far].filter(Boolean).join(" · "),
  };
}
