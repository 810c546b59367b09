// A chart of one quantity.

import { curve, settled } from "../lib/series.js";
import { chartPanel } from "./chart.js";

/** @typedef {import("../lib/series.js").Grid} Grid */
/** @typedef {(range: import("../lib/time.js").Range, signal: AbortSignal) => Promise<Grid>} GridSource */
/** @typedef {{name: string, unit: import("../lib/format.js").Unit, gridOf: GridSource}} Quantity */

/**
 * @param {Parameters<typeof chartPanel>[0] & Quantity} options
 * @param {AbortSignal} signal
 * @param {(grid: Grid) => string} expression
 */
export function singleChart(options, signal, expression) {
  const { name, unit, gridOf } = options;
  return chartPanel({ height: 140, ...options }, signal, async (range, run) => {
    const grid = await gridOf(range, run);
    const query = expression(grid);
    const values = await curve(query, unit === "rate" || unit === "cores" ? settled(grid) : grid, run);
    return { grid, unit, query, lines: [{ name, values, color: "series-1", style: "area" }] };
  });
}
