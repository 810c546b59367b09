// A chart of one quantity.

import { curve, gridFor, settled } from "../lib/series.js";
import { chartPanel } from "./chart.js";

/**
 * @param {Parameters<typeof chartPanel>[0] & {name: string, unit: import("../lib/format.js").Unit, host?: () => string}} options
 * @param {AbortSignal} signal
 * @param {(grid: import("../lib/series.js").Grid) => string} expression
 */
export function singleChart(options, signal, expression) {
  return chartPanel({ height: 140, ...options }, signal, async (range, run) => {
    const grid = await gridFor(range, options.host?.() ?? "", run, 240);
    const query = expression(grid);
    const values = await curve(query, query.includes("rate(") ? settled(grid) : grid, run);
    return { grid, unit: options.unit, query, lines: [{ name: options.name, values, color: "series-1", style: "area" }] };
  });
}
