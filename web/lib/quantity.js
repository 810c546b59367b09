// Asking the collector about the fleet. It knows which series hold the answer, whichever exporter they come from.

import { quantity } from "./api.js";
import { oneOf, rateWindow, selector } from "./promql.js";
import { highest, onGrid, upToNow, withStep } from "./series.js";

/** @typedef {import("./promql.js").Labels} Labels */
/** @typedef {import("./series.js").Curve} Curve */
/** @typedef {import("./series.js").Grid} Grid */
/** @typedef {import("./time.js").Range} Range */
/** @typedef {{labels: Labels, values: Record<string, number | undefined>}} JoinedRow */

/**
 * The parameters of /api/v1/quantity, which explains them.
 * @typedef {object} Question
 * @property {string} subject
 * @property {string} quantity
 * @property {Labels} [labels] Those with an empty value are not matched on.
 * @property {string[]} [matchers]
 * @property {"latest" | "last" | "min" | "max" | "rate" | "max_rate" | "latest_rate" | "increase"} [over] Only curves() knows max_rate.
 * @property {number} [window] For figures(), in place of the range's length.
 * @property {"sum" | "max" | "min" | "count"} [combine]
 * @property {string[]} [by]
 * @property {boolean} [band]
 * @property {number} [top]
 * @property {boolean} [stand_in]
 * @property {boolean} [foreign]
 */

/** The measures of a program's memory that the reader can choose from. */
export const MEASURES = {
  anonymous: "Anonymous",
  proportional: "Proportional",
  private: "Private",
  resident: "Resident",
  swap: "Swap",
  virtual: "Virtual",
};

const MOST_FINE_STEPS = 2000;
const MOST_NARROWING_VALUES = 200;

/**
 * @param {Question} question
 * @param {import("./http.js").Parameters} times
 * @param {AbortSignal} [signal]
 */
function ask({ quantity: name, labels, matchers = [], by, ...rest }, times, signal) {
  const match = selector("", labels, ...matchers);
  return quantity({ ...times, ...rest, name, "match[]": match === "{}" ? "" : match, by: by?.join(",") }, signal);
}

/** @param {Grid} grid Returns the same range in steps that divide the grid's, and are about one report long. */
function finer(grid) {
  const parts = Math.min(grid.step / grid.interval, MOST_FINE_STEPS / grid.times.length);
  let step = Math.ceil(grid.step / Math.max(Math.floor(parts), 1));
  while (grid.step % step) step++;
  return withStep({ ...grid, end: Math.ceil(grid.times[grid.times.length - 1] / step) * step }, step);
}

/**
 * @param {Question} question
 * @param {Grid} grid
 * @param {AbortSignal} signal
 * @returns {Promise<Curve[]>} The highest first.
 */
export async function curves(question, grid, signal) {
  const over = question.over === "max_rate" ? "rate" : question.over;
  let query = "";

  /** @param {Grid} part */
  async function fetch(part) {
    const { start, end, step } = part;
    const window = over === "rate" ? rateWindow(part) : part.window;
    const reply = await ask({ ...question, over }, { start, end, step, window }, signal);
    if (start === grid.start) query = reply.query;
    return reply.result;
  }

  const needsPresent = over === undefined || over === "latest" || over === "rate";
  const result = await (needsPresent ? upToNow(question.over === "max_rate" ? finer(grid) : grid, fetch) : fetch(grid));
  return onGrid(result, grid, query).sort((a, b) => highest(b.values) - highest(a.values));
}

/**
 * The one curve of a question that combines all; nothing but gaps when there is none.
 * @param {Question} question
 * @param {Grid} grid
 * @param {AbortSignal} signal
 * @returns {Promise<Curve>}
 */
export async function curve(question, grid, signal) {
  return (await curves(question, grid, signal))[0] ?? { labels: {}, values: grid.times.map(() => null), query: "" };
}

/**
 * One figure for each subject: at the end of the range, or with `over`, made of all of it.
 * @param {Question} question
 * @param {{start: number, end: number}} range
 * @param {AbortSignal} [signal]
 * @returns {Promise<import("./api.js").Sample[]>} The largest first.
 */
export async function figures(question, { start, end }, signal) {
  const { result } = await ask(question, { end: end.toFixed(3), window: Math.max(end - start, 1).toFixed(3) }, signal);
  const samples = result.map(({ metric, values }) => ({ labels: metric, value: Number(values[0][1]) }));
  return samples.sort((a, b) => b.value - a.value);
}

/**
 * Figures of what runs at the end of the range, or if nothing does, of what ran within it.
 * @param {Question} question
 * @param {Range} range
 * @param {AbortSignal} signal
 */
export async function latestFigures(question, range, signal) {
  const running = await figures(question, range, signal);
  return running.length ? running : figures({ ...question, over: "last" }, range, signal);
}

/**
 * @param {Question} question
 * @param {AbortSignal} signal
 * @returns {Promise<string>} PromQL for it; "" if no series gives it.
 */
export async function queryFor(question, signal) {
  return (await ask({ ...question, top: 1 }, {}, signal)).query;
}

/**
 * A table: a row for each subject that a question of `rows` finds, with the answers of all the questions by name.
 * @param {{rows: Record<string, Question>, columns: Record<string, Question>, on: string[]}} questions
 * @param {Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<JoinedRow[]>}
 */
export async function joinedRows({ rows, columns, on }, range, signal) {
  const keyOf = (/** @type {Labels} */ labels) => JSON.stringify(on.map((label) => labels[label]));
  /** @type {Map<string, JoinedRow>} */
  const joined = new Map();
  const found = await Promise.all(Object.values(rows).map((question) => figures(question, range, signal)));
  for (const { labels } of found.flat()) joined.set(keyOf(labels), { labels, values: {} });
  if (!joined.size) return [];

  const narrowing = on.flatMap((label) => {
    const values = new Set([...joined.values()].map(({ labels }) => labels[label] ?? ""));
    return values.size > MOST_NARROWING_VALUES ? [] : oneOf(label, [...values]);
  });
  const rest = await Promise.all(
    Object.values(columns).map((question) =>
      figures({ ...question, matchers: [...(question.matchers ?? []), ...narrowing] }, range, signal),
    ),
  );
  const names = [...Object.keys(rows), ...Object.keys(columns)];
  for (const [i, samples] of [...found, ...rest].entries()) {
    for (const { labels, value } of samples) {
      const row = joined.get(keyOf(labels));
      if (row) row.values[names[i]] = value;
    }
  }
  return [...joined.values()];
}
