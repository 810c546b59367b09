// Grids whose windows suit how often the series of a chart are sampled. Too short a window draws gaps and saw teeth.

import { queryRange } from "./api.js";
import { span } from "./promql.js";
import { curves, figures, queryFor } from "./quantity.js";
import { assumedInterval, makeGrid } from "./series.js";

/** @typedef {import("./quantity.js").Question} Question */
/** @typedef {import("./series.js").Grid} Grid */
/** @typedef {import("./time.js").Range} Range */

const DAY = 86400;
/** As far as Prometheus looks back, so each such step holds a sample of any series. */
const PROBE_STEP = 300;
const LEAST_PROBE_STEPS = 4;
const MOST_PROBED_SERIES = 25;

/** @type {Map<string, Promise<number>>} Look-ups under way, which the charts of a page share. */
const intervalLookups = new Map();

/**
 * @param {Range} range
 * @param {string} host
 * @returns {Promise<number>} The longest time between reports in and around the range; zero when unknown.
 */
function longestInterval(range, host) {
  const around = { start: Math.floor(range.start / 60) * 60 - 300, end: Math.ceil(range.end / 60) * 60 };
  const key = JSON.stringify([around, host]);
  const lookup =
    intervalLookups.get(key) ??
    figures({ subject: "reporter", quantity: "interval", labels: { host }, over: "max", combine: "max" }, around)
      .then(([slowest]) => (slowest?.value > 0 && slowest.value < DAY ? slowest.value : 0))
      .finally(() => intervalLookups.delete(key));
  intervalLookups.set(key, lookup);
  return lookup;
}

/**
 * Steps in which to look at a chart's series. Of a chart with long steps, only the unfinished last one has a short window.
 * @param {Range} range
 * @param {number} [points]
 * @returns {Grid}
 */
function probeGrid(range, points) {
  const length = makeGrid(range, 0, points).step < PROBE_STEP ? range.end - range.start : 0;
  const steps = Math.max(Math.ceil(length / PROBE_STEP), LEAST_PROBE_STEPS);
  const end = Math.ceil(range.end);
  const start = end - steps * PROBE_STEP;
  const times = Array.from({ length: steps + 1 }, (_, i) => start + i * PROBE_STEP);
  return { start, end, step: PROBE_STEP, interval: PROBE_STEP, window: PROBE_STEP, times };
}

/**
 * For a quantity that reporters give, or other exporters in their place.
 * @param {Question} question
 * @param {Range} range
 * @param {AbortSignal} signal
 * @param {number} [points]
 */
export async function gridFor({ subject, quantity, labels, matchers }, range, signal, points) {
  const reported = await longestInterval(range, labels?.host ?? "");
  signal.throwIfAborted();
  /** @type {Question} */
  const scraped = { subject, quantity, labels, matchers, foreign: true, over: "last", combine: "count" };
  const isMixed = reported > 0 && (await curves(scraped, probeGrid(range, points), signal)).length > 0;
  return makeGrid(range, isMixed ? Math.max(reported, assumedInterval(range)) : reported, points);
}

/**
 * For series that anyone may push, at any pace: it counts their samples. Reporters may have been slower at other times.
 * @param {{selector: string, host?: string, firstOnly?: boolean}} series firstOnly is for a chart of the first few.
 * @param {Range} range
 * @param {AbortSignal} signal
 * @param {number} [points]
 */
export async function measuredGrid({ selector, host = "", firstOnly }, range, signal, points) {
  const counts = `count_over_time(${selector}[${span(PROBE_STEP)}])`;
  const [expression, limit] = firstOnly ? [counts, MOST_PROBED_SERIES] : [`bottomk(${MOST_PROBED_SERIES}, ${counts})`];
  const [found, reported] = await Promise.all([
    selector ? queryRange(expression, probeGrid(range, points), signal, limit) : [],
    longestInterval(range, host),
  ]);
  const intervals = found.flatMap(({ values }) => {
    const whole = values.slice(1, -1); // A series may fill only a part of its first step, and of its last.
    const samples = whole.reduce((total, [, count]) => total + Number(count), 0);
    return samples ? Math.ceil((whole.length * PROBE_STEP) / samples) : [];
  });
  const measured = intervals.length ? Math.max(...intervals) : assumedInterval(range);
  return makeGrid(range, Math.max(measured, reported), points);
}

/**
 * For a counter that applications push themselves.
 * @param {Question} question
 * @param {Range} range
 * @param {AbortSignal} signal
 * @param {number} [points]
 */
export async function pushedGrid(question, range, signal, points) {
  const selector = await queryFor(question, signal);
  return measuredGrid({ selector, host: question.labels?.host }, range, signal, points);
}
