// A chart of one quantity, and of its limit where it has one.

import { el, fill } from "../lib/dom.js";
import { inUnit } from "../lib/format.js";
import { gridFor } from "../lib/grids.js";
import { curve } from "../lib/quantity.js";
import { hasData, highest } from "../lib/series.js";
import { chartPanel } from "./chart.js";
import { limitLine } from "./plot.js";

/** @typedef {import("../lib/quantity.js").Question} Question */

/**
 * @typedef {object} SingleOptions
 * @property {string} name
 * @property {import("../lib/format.js").Unit} unit
 * @property {() => import("../lib/promql.js").Labels} labels Whose quantity it is.
 * @property {Question} question
 * @property {Question} [limit]
 */

const POINTS = 240;

/**
 * If it is optional, it takes no room while it is absent or zero.
 * @param {Parameters<typeof chartPanel>[0] & SingleOptions} options
 * @param {AbortSignal} signal
 */
export function singleChart(options, signal) {
  const { name, unit, question, limit } = options;
  const note = limit && el("span");
  return chartPanel({ height: 140, note, ...options }, signal, async (range, run) => {
    const labels = options.labels();
    const grid = await gridFor({ ...question, labels }, range, run, POINTS);
    const { values, query } = await curve({ ...question, labels }, grid, run);
    if (options.optional && !(highest(values) > 0)) return "None.";

    /** @type {import("./plot.js").Line[]} */
    const lines = [{ name, values, color: "series-1", style: "area" }];
    const limits = limit ? (await curve({ ...limit, labels }, grid, run)).values : [];
    const drawn = limitLine(limits, lines);
    if (note) fill(note, !drawn && hasData(limits) && `The limit, ${inUnit(highest(limits), unit)}, is far above`);
    return { grid, unit, query, lines: drawn ? [...lines, drawn] : lines };
  });
}
