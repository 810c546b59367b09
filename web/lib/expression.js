// PromQL on a grid, for the few queries that are no quantity of the fleet: the reader's, a finding's, the collector's.

import { queryRange } from "./api.js";
import { onGrid, upToNow } from "./series.js";

/** @typedef {import("./series.js").Grid} Grid */
/** @typedef {(grid: Grid) => string} Expression It may fit its windows to the grid. */

/**
 * @param {Expression} expression
 * @param {Grid} grid
 * @param {AbortSignal} signal
 * @param {number} [limit] The most series that one request brings.
 */
export const evaluate = (expression, grid, signal, limit) =>
  upToNow(grid, (part) => queryRange(expression(part), part, signal, limit));

/**
 * @param {Expression} expression
 * @param {Grid} grid
 * @param {AbortSignal} signal
 * @param {number} [limit]
 */
export async function expressionCurves(expression, grid, signal, limit) {
  return onGrid(await evaluate(expression, grid, signal, limit), grid, expression(grid));
}
