// Fetching curves on a shared grid of times, and arithmetic on them.

import { query, queryRange } from "./api.js";
import { peak, selector } from "./promql.js";
import { now } from "./time.js";

/** @typedef {import("./promql.js").Labels} Labels */
/** @typedef {import("./time.js").Range} Range */
/** @typedef {(number | null)[]} Values One for each time of a grid; null is a gap. */
/** @typedef {{labels: Labels, values: Values}} Curve */
/** @typedef {{labels: Labels, values: (number | undefined)[]}} JoinedRow */

/**
 * @typedef {object} Grid
 * @property {number} start
 * @property {number} end
 * @property {number} step
 * @property {number} interval The time between samples.
 * @property {number} window What each point looks back over: it is empty only if a report was missed.
 * @property {number[]} times
 */

const STEPS = [1, 2, 5, 10, 15, 20, 30, 60, 120, 180, 300, 600, 900, 1200, 1800, 3600, 7200, 10800, 21600, 43200];
const DAY = 86400;
const DEFAULT_POINTS = 360;

/**
 * Times fall on multiples of the step, so a refresh adds points and does not reshape the old ones.
 * @param {Range} range
 * @param {number} interval Zero when unknown.
 * @param {number} [points] At most.
 * @returns {Grid}
 */
export function makeGrid(range, interval, points = DEFAULT_POINTS) {
  const length = range.end - range.start;
  const least = length / points;
  const step = STEPS.find((candidate) => candidate >= least) ?? Math.ceil(least / DAY) * DAY;
  // 200 s makes the window Prometheus's five minutes.
  const spacing = interval || Math.min(Math.max(length / 20, 15), 200);
  const start = Math.floor(range.start / step) * step;
  const end = Math.ceil(range.end / step) * step;
  const times = Array.from({ length: (end - start) / step + 1 }, (_, i) => start + i * step);
  // The last step of a live range is still filling: what it holds so far is drawn at the present.
  if (range.live) times[times.length - 1] = Math.min(end, range.end);
  return { start, end, step, interval: spacing, window: Math.max(step, Math.ceil(1.5 * spacing)), times };
}

/**
 * Asks for no step that has yet to end, over which a rate would seem to fall.
 * @param {Grid} grid
 * @returns {Grid}
 */
export function settled(grid) {
  const lastEnded = Math.floor(now() / grid.step) * grid.step;
  return { ...grid, end: Math.max(grid.start, Math.min(grid.end, lastEnded)) };
}

/** @param {Range} range A window over all of it, for an instant query at its end. */
export const whole = (range) => ({ window: range.end - range.start });

/** @type {Map<string, Promise<number>>} Look-ups under way, which the charts of a page share. */
const intervalLookups = new Map();

/**
 * @param {Range} range
 * @param {string} host
 * @returns {Promise<number>} The longest time between reports in and around the range; zero when unknown.
 */
function longestInterval(range, host) {
  const intervals = selector("tidemark_reporter_interval_seconds", { host });
  const expression = `max(${peak(intervals, { window: Math.round(whole(range).window) + 300 })})`;
  const time = Math.ceil(range.end / 60) * 60;
  const key = `${expression} ${time}`;
  const lookup =
    intervalLookups.get(key) ??
    query(expression, time)
      .then(([slowest]) => (slowest?.value > 0 && slowest.value < DAY ? slowest.value : 0))
      .finally(() => intervalLookups.delete(key));
  intervalLookups.set(key, lookup);
  return lookup;
}

/**
 * A grid that suits how often the host, or the slowest of the fleet, reported during the range.
 * @param {Range} range
 * @param {string} host "" for the fleet.
 * @param {AbortSignal} signal
 * @param {number} [points]
 */
export async function gridFor(range, host, signal, points) {
  const interval = await longestInterval(range, host);
  signal.throwIfAborted();
  return makeGrid(range, interval, points);
}

/**
 * @param {string} expression
 * @param {Grid} grid
 * @param {AbortSignal} signal
 * @param {number} [limit] The most curves to fetch.
 * @returns {Promise<Curve[]>}
 */
export async function curves(expression, grid, signal, limit) {
  const result = await queryRange(expression, grid, signal, limit);
  return result.map(({ metric, values: points }) => {
    /** @type {Values} */
    const values = grid.times.map(() => null);
    for (const [time, text] of points) {
      const index = Math.round((time - grid.start) / grid.step);
      const value = Number(text);
      if (index in values && Number.isFinite(value)) values[index] = value;
    }
    return { labels: metric, values };
  });
}

/**
 * The one curve of an aggregate; all gaps when there is none.
 * @param {string} expression
 * @param {Grid} grid
 * @param {AbortSignal} signal
 * @returns {Promise<Values>}
 */
export async function curve(expression, grid, signal) {
  const [only] = await curves(expression, grid, signal);
  return only?.values ?? grid.times.map(() => null);
}

/**
 * The values of one label for which an expression is largest at a time, largest first.
 * @param {string} label
 * @param {string} expression
 * @param {{count: number, time: number}} options
 * @param {AbortSignal} signal
 */
export async function largest(label, expression, { count, time }, signal) {
  const result = await query(`topk(${count}, max by (${label}) (${expression}))`, time, signal);
  return result.sort((a, b) => b.value - a.value).map(({ labels }) => labels[label] ?? "");
}

/**
 * The rows of the first expression, largest first, each with what the others give for the same labels.
 * @param {string} first
 * @param {string[]} others
 * @param {{on: string[], time: number}} options
 * @param {AbortSignal} signal
 * @returns {Promise<JoinedRow[]>}
 */
export async function joinedRows(first, others, { on, time }, signal) {
  const keyOf = (/** @type {Labels} */ labels) => JSON.stringify(on.map((label) => labels[label]));
  const expressions = [first, ...others.map((other) => `(${other}) and on (${on.join(", ")}) (${first})`)];
  const results = await Promise.all(expressions.map((expression) => query(expression, time, signal)));
  const byKey = results.map((samples) => new Map(samples.map(({ labels, value }) => [keyOf(labels), value])));
  return results[0]
    .sort((a, b) => b.value - a.value)
    .map(({ labels }) => ({ labels, values: byKey.map((values) => values.get(keyOf(labels))) }));
}

/** @param {Values} values */
export const hasData = (values) => values.some((value) => value !== null);

/** @param {Values} values */
export const highest = (values) => Math.max(...values.map((value) => value ?? -Infinity));

/** @param {Values} values */
export const lastValue = (values) => values.findLast((value) => value !== null) ?? null;

/**
 * Point by point; a gap only where all have one.
 * @param {Values[]} all At least one.
 * @returns {Values}
 */
export function sum(all) {
  return all[0].map((_, i) =>
    all.some((values) => values[i] !== null) ? all.reduce((total, values) => total + (values[i] ?? 0), 0) : null,
  );
}
