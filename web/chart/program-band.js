// One program over the fleet: a band from the smallest host to the largest, with the outliers drawn by name.

import { query } from "../lib/api.js";
import { memoryCurves, peaksBy, programMemory } from "../lib/memory.js";
import { oneOf } from "../lib/promql.js";
import { curve, gridFor, whole } from "../lib/series.js";
import { hostAddress } from "../parts/links.js";
import { markEvents } from "./events.js";
import { seriesColor } from "./plot.js";

/** @typedef {import("./plot.js").Line} Line */
/** @typedef {import("../lib/memory.js").Selection} Selection */

/** So few hosts are all drawn, and need no band. */
const FEW_HOSTS = 3;
const MOST_OUTLIERS = 4;
/** Among hosts that are nearly alike, a few percent is far by Tukey's fences and still of no interest. */
const LEAST_DEVIATION = 0.25;

/**
 * @param {import("../lib/api.js").Sample[]} peaks One for each host.
 * @returns {string[]} The farthest first.
 */
function outliers(peaks) {
  const values = peaks.map(({ value }) => value).sort((a, b) => a - b);
  const [lower, median, upper] = [0.25, 0.5, 0.75].map((share) => values[Math.round(share * (values.length - 1))]);
  const margin = Math.max(1.5 * (upper - lower), LEAST_DEVIATION * median);
  return peaks
    .filter(({ value }) => value > upper + margin || value < lower - margin)
    .sort((a, b) => Math.abs(b.value - median) - Math.abs(a.value - median))
    .slice(0, MOST_OUTLIERS)
    .map(({ labels }) => labels.host);
}

/**
 * @param {Selection} selection
 * @param {import("../lib/series.js").Grid} grid
 * @param {AbortSignal} signal
 * @returns {Promise<Line[]>}
 */
async function bandLines(selection, grid, signal) {
  const byHost = `sum by (host) (${programMemory(selection)})`;
  const [[high], median, low] = await Promise.all([
    memoryCurves(selection, { label: "host", grid, outer: "max" }, signal),
    curve(`quantile(0.5, ${byHost})`, grid, signal),
    curve(`min(${byHost})`, grid, signal),
  ]);
  /** @param {import("../lib/series.js").Values} values A plain selector runs on after the last report. */
  const reported = (values) => values.map((value, i) => (high?.values[i] == null ? null : value));
  return [
    { name: "Largest host", values: high?.values ?? [], color: "series-1", style: "edge" },
    { name: "Median", values: reported(median), color: "series-1" },
    { name: "Smallest host", values: reported(low), color: "series-1", style: "edge" },
  ];
}

/**
 * @param {{program: string, host: string, measure: string}} view
 * @param {import("../lib/time.js").Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<import("./plot.js").Plot>}
 */
export async function programBand({ program, host, measure }, range, signal) {
  const selection = { measure, labels: { program, host } };
  const [grid, peaks, events] = await Promise.all([
    gridFor(range, host, signal),
    query(peaksBy(selection, "host", whole(range)), range.end, signal),
    markEvents({ program, host }, range, signal),
  ]);
  const isCrowd = peaks.length > FEW_HOSTS;
  const hosts = (isCrowd ? outliers(peaks) : peaks.map(({ labels }) => labels.host)).filter(Boolean);
  const [band, named] = await Promise.all([
    isCrowd ? bandLines(selection, grid, signal) : [],
    hosts.length
      ? memoryCurves({ ...selection, matchers: [oneOf("host", hosts)] }, { label: "host", grid }, signal)
      : [],
  ]);
  /** @type {Line[]} */
  const lines = named.map(({ labels, values }, i) => ({
    name: isCrowd ? `${labels.host} (outlier)` : labels.host,
    values,
    color: seriesColor(isCrowd ? i + 1 : i),
    style: peaks.length === 1 ? "area" : "line",
    href: hostAddress(labels.host),
  }));
  return { grid, unit: "bytes", lines: [...band, ...lines], events, query: peaksBy(selection, "host", grid) };
}
