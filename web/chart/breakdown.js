// Charts of one quantity split by a label: the largest few by name, and the rest as one.

import { noneOf, oneOf, rate, selector, span } from "../lib/promql.js";
import { curve, curves, largest, settled } from "../lib/series.js";
import { PALETTE_SIZE, seriesColor } from "./plot.js";

/**
 * @typedef {object} Counter
 * @property {string} name
 * @property {import("../lib/promql.js").Labels} [labels]
 * @property {string} by The label to split it by.
 * @property {(value: string) => string} [href] Where each of that label's values links to.
 */

/**
 * A counter's rate, stacked.
 * @param {Counter} counter
 * @param {import("../lib/series.js").Grid} grid
 * @param {AbortSignal} signal
 * @returns {Promise<import("./plot.js").Plot>}
 */
export async function rateBreakdown({ name, labels = {}, by, href }, grid, signal) {
  const rates = (/** @type {string[]} */ ...matchers) => rate(selector(name, labels, ...matchers), grid);
  const increases = `sum by (${by}) (increase(${selector(name, labels)}[${span(grid.end - grid.start)}]))`;
  const top = await largest(by, increases, { count: PALETTE_SIZE, time: grid.end }, signal);
  /** @type {import("./plot.js").Plot} */
  const plot = { grid, unit: "rate", lines: [], query: `sum by (${by}) (${rates()})` };
  if (!top.length) return plot;

  const [named, rest] = await Promise.all([
    curves(`sum by (${by}) (${rates(oneOf(by, top))})`, settled(grid), signal),
    top.length < PALETTE_SIZE ? [] : curve(`sum(${rates(noneOf(by, top))})`, settled(grid), signal),
  ]);
  plot.lines = top.map((value, i) => ({
    name: value || `No ${by}`,
    values: named.find((one) => (one.labels[by] ?? "") === value)?.values ?? [],
    color: seriesColor(i),
    style: "stack",
    href: value && href?.(value),
  }));
  plot.lines.push({ name: "All others", values: rest, color: "series-rest", style: "stack" });
  return plot;
}
