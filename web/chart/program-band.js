// One program over the fleet: a band from the smallest host to the largest, with the outliers drawn by name.

import { oneOf } from "../lib/promql.js";
import { curve, curves, figures, gridFor } from "../lib/quantity.js";
import { hostAddress } from "../parts/links.js";
import { markEvents } from "./events.js";
import { seriesColor } from "./plot.js";

/** @typedef {import("./plot.js").Line} Line */
/** @typedef {import("../lib/quantity.js").Question} Question */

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
 * @param {Question} byHost
 * @param {import("../lib/series.js").Grid} grid
 * @param {AbortSignal} signal
 */
async function bandLines(byHost, grid, signal) {
  const [high, median, low] = await Promise.all([
    curve({ ...byHost, over: "max", across: "max" }, grid, signal),
    curve({ ...byHost, across: "median" }, grid, signal),
    curve({ ...byHost, across: "min" }, grid, signal),
  ]);
  /** @param {import("../lib/series.js").Curve} latest It runs on after the last report. */
  const reported = ({ values }) => values.map((value, i) => (high.values[i] === null ? null : value));
  /** @type {Line[]} */
  const lines = [
    { name: "Largest host", values: high.values, color: "series-1", style: "edge" },
    { name: "Median", values: reported(median), color: "series-1" },
    { name: "Smallest host", values: reported(low), color: "series-1", style: "edge" },
  ];
  return { lines, query: high.query };
}

/**
 * @param {{labels: import("../lib/promql.js").Labels, measure: string}} view
 * @param {import("../lib/time.js").Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<import("./plot.js").Plot>}
 */
export async function programBand({ labels: subject, measure }, range, signal) {
  const { host } = subject;
  /** @type {Question} */
  const byHost = { subject: "program", quantity: measure, labels: subject, combine: "sum", by: ["host"] };
  const [grid, peaks, events] = await Promise.all([
    gridFor(range, host, signal),
    figures({ ...byHost, over: "max" }, range, signal),
    markEvents(subject, range, signal),
  ]);
  const isCrowd = peaks.length > FEW_HOSTS;
  const hosts = (isCrowd ? outliers(peaks) : peaks.map(({ labels }) => labels.host)).filter(Boolean);
  const [band, named] = await Promise.all([
    isCrowd ? bandLines(byHost, grid, signal) : null,
    hosts.length ? curves({ ...byHost, over: "max", matchers: [oneOf("host", hosts)] }, grid, signal) : [],
  ]);
  /** @type {Line[]} */
  const lines = named.map(({ labels, values }, i) => ({
    name: isCrowd ? `${labels.host} (outlier)` : labels.host,
    values,
    color: seriesColor(isCrowd ? i + 1 : i),
    style: peaks.length === 1 ? "area" : "line",
    href: hostAddress(labels.host),
  }));
  const query = band?.query ?? named[0]?.query;
  return { grid, unit: "bytes", lines: [...(band?.lines ?? []), ...lines], events, query };
}
