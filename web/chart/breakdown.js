// Charts of one counter's rate, split by a label: the largest few by name, and the rest as one.

import { noneOf, oneOf } from "../lib/promql.js";
import { curve, curves, figures } from "../lib/quantity.js";
import { PALETTE_SIZE, seriesColor } from "./plot.js";

/**
 * @typedef {object} Counter
 * @property {import("../lib/quantity.js").Question} question
 * @property {string} by The label to split it by.
 * @property {(value: string) => string} [href] Where each of that label's values links to.
 */

/**
 * @param {Counter} counter
 * @param {import("../lib/series.js").Grid} grid
 * @param {AbortSignal} signal
 * @returns {Promise<import("./plot.js").Plot>}
 */
export async function rateBreakdown({ question, by, href }, grid, signal) {
  const summed = { ...question, combine: /** @type {const} */ ("sum") };
  const largest = await figures({ ...summed, over: "increase", by: [by], top: PALETTE_SIZE }, grid, signal);
  const top = largest.map(({ labels }) => labels[by] ?? "");
  if (!top.length) return { grid, unit: "rate", lines: [] };

  const isAll = top.length < PALETTE_SIZE;
  const [named, rest] = await Promise.all([
    curves({ ...summed, over: "rate", by: [by], matchers: isAll ? [] : [oneOf(by, top)] }, grid, signal),
    isAll ? null : curve({ ...summed, over: "rate", matchers: [noneOf(by, top)] }, grid, signal),
  ]);
  /** @type {import("./plot.js").Line[]} */
  const lines = top.map((value, i) => ({
    name: value || `No ${by}`,
    values: named.find((one) => (one.labels[by] ?? "") === value)?.values ?? [],
    color: seriesColor(i),
    style: "stack",
    href: value && href?.(value),
  }));
  lines.push({ name: "All others", values: rest?.values ?? [], color: "series-rest", style: "stack" });
  return { grid, unit: "rate", lines, query: named[0]?.query };
}
