// Programs' memory over time, in the measure that the reader chose.

import { peak, selector } from "./promql.js";
import { curves } from "./series.js";

/** @typedef {import("./promql.js").Labels} Labels */
/** @typedef {import("./series.js").Grid} Grid */
/** @typedef {{measure: string, labels: Labels, matchers?: string[]}} Selection */

export const MEASURES = {
  anonymous: "Anonymous",
  proportional: "Proportional",
  private: "Private",
  resident: "Resident",
  swap: "Swap",
  virtual: "Virtual",
};

/**
 * Proportional memory is hidden from an unprivileged reporter; anonymous memory then stands in.
 * @param {Selection} selection
 * @param {(series: string) => string} [over] Wraps each selector.
 */
export function programMemory({ measure, labels, matchers = [] }, over = (series) => series) {
  const measures = measure === "proportional" ? [measure, "anonymous"] : [measure];
  return measures.map((name) => over(selector(`tidemark_program_${name}_bytes`, labels, ...matchers))).join(" or ");
}

/**
 * Each step's peak, summed by a label. An old and a new version both peak in the step of an upgrade, and adding
 * those would draw a spike that never was, so only the larger counts.
 * @param {Selection} selection
 * @param {string} label
 * @param {{window: number}} grid
 */
export function peaksBy(selection, label, grid) {
  return `sum by (${label}) (max without (version) (${programMemory(selection, (series) => peak(series, grid))}))`;
}

/**
 * The peaks, raised to the plain sum where versions really ran side by side.
 * @param {Selection} selection
 * @param {{label: string, grid: Grid, outer?: string}} options outer is an aggregation to apply last, such as "max".
 * @param {AbortSignal} signal
 */
export async function memoryCurves(selection, { label, grid, outer = "" }, signal) {
  const [peaks, sums] = await Promise.all(
    [peaksBy(selection, label, grid), `sum by (${label}) (${programMemory(selection)})`].map((expression) =>
      curves(`${outer}(${expression})`, grid, signal),
    ),
  );
  return peaks.map(({ labels, values }) => {
    const plain = sums.find((other) => other.labels[label] === labels[label])?.values ?? [];
    return { labels, values: values.map((value, i) => (value === null ? null : Math.max(value, plain[i] ?? 0))) };
  });
}
