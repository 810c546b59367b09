// Curves on a shared grid of times, and arithmetic on them.

import { seriesName } from "./promql.js";

/** @typedef {import("./api.js").RangeSeries} RangeSeries */
/** @typedef {import("./promql.js").Labels} Labels */
/** @typedef {import("./time.js").Range} Range */
/** @typedef {(number | null)[]} Values One for each time of a grid; null is a gap. */
/** @typedef {{labels: Labels, values: Values, query: string}} Curve The query is PromQL that gives it. */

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
 * Other exporters do not say how often they are scraped. 200 s makes the window Prometheus's five minutes.
 * @param {Range} range
 */
export const assumedInterval = ({ start, end }) => Math.min(Math.max((end - start) / 20, 60), 200);

/**
 * Times fall on multiples of the step, so a refresh adds points and does not reshape the old ones.
 * @param {Range} range
 * @param {number} interval Zero when unknown.
 * @param {number} [points] At most.
 * @returns {Grid}
 */
export function makeGrid(range, interval, points = DEFAULT_POINTS) {
  const least = (range.end - range.start) / points;
  const step = STEPS.find((candidate) => candidate >= least) ?? Math.ceil(least / DAY) * DAY;
  const spacing = interval || assumedInterval(range);
  const start = Math.floor(range.start / step) * step;
  const end = Math.ceil(range.end / step) * step;
  const times = Array.from({ length: (end - start) / step + 1 }, (_, i) => start + i * step);
  // The last step of a live range is still filling: what it holds so far is drawn at the present.
  if (range.live) times[times.length - 1] = Math.min(end, Math.ceil(range.end));
  return withStep({ start, end, step, interval: spacing, window: 0, times }, step);
}

/**
 * @param {Grid} grid
 * @param {number} step
 * @returns {Grid} Its times stay as they are.
 */
export const withStep = (grid, step) => ({ ...grid, step, window: Math.max(step, Math.ceil(1.5 * grid.interval)) });

/**
 * A step that has yet to end is fetched apart, at the present and over the part that has passed. At its end, which is
 * in the future, a rate would seem to fall; and without it, the newest trouble would be missing.
 * @param {Grid} grid
 * @param {(part: Grid) => Promise<RangeSeries[]>} fetch
 */
export async function upToNow(grid, fetch) {
  const present = grid.times[grid.times.length - 1];
  const ended = grid.end - grid.step;
  if (present >= grid.end) return fetch(grid);

  const parts = [{ ...grid, end: ended }, withStep({ ...grid, start: present, end: present }, present - ended)];
  /** @type {Map<string, RangeSeries>} */
  const joined = new Map();
  for (const { metric, values } of (await Promise.all(parts.map(fetch))).flat()) {
    const name = seriesName(metric);
    joined.set(name, { metric, values: [...(joined.get(name)?.values ?? []), ...values] });
  }
  return [...joined.values()];
}

/**
 * @param {Grid} grid
 * @param {number} time
 * @returns {number} The index of the step that the time lies in, or ends.
 */
export const stepOf = (grid, time) => Math.ceil((time - grid.start) / grid.step - 1e-6);

/**
 * @param {RangeSeries[]} result Of several points in one step, the highest counts.
 * @param {Grid} grid
 * @param {string} query
 * @returns {Curve[]}
 */
export function onGrid(result, grid, query) {
  return result.map(({ metric, values: points }) => {
    /** @type {Values} */
    const values = grid.times.map(() => null);
    for (const [time, text] of points) {
      const [step, value] = [stepOf(grid, time), Number(text)];
      if (step in values && Number.isFinite(value)) values[step] = Math.max(value, values[step] ?? value);
    }
    return { labels: metric, values, query };
  });
}

/** @param {Values} values */
export const hasData = (values) => values.some((value) => value !== null);

/** @param {Values} values */
export const highest = (values) => Math.max(...values.map((value) => value ?? -Infinity));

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
