// One program over the fleet: a band from the smallest host to the largest, with the outliers drawn by name.

import { gridFor } from "../lib/grids.js";
import { curves } from "../lib/quantity.js";
import { hostAddress } from "../parts/links.js";
import { markEvents } from "./events.js";
import { seriesColor } from "./plot.js";

/** @typedef {import("./plot.js").Line} Line */

/** @type {Record<string, Pick<Line, "name" | "style">>} */
const BAND = {
  max: { name: "Largest host", style: "edge" },
  median: { name: "Median" },
  min: { name: "Smallest host", style: "edge" },
};

/**
 * @param {{labels: import("../lib/promql.js").Labels, measure: string}} view
 * @param {import("../lib/time.js").Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<import("./plot.js").Plot>}
 */
export async function programBand({ labels: subject, measure }, range, signal) {
  const memory = { subject: "program", quantity: measure, labels: subject };
  const grid = await gridFor(memory, range, signal);
  const [all, events] = await Promise.all([
    curves({ ...memory, over: "max", combine: "sum", by: ["host"], band: true }, grid, signal),
    markEvents(subject, range, signal),
  ]);
  /** @type {Line[]} None for so few hosts that all are drawn. */
  const band = Object.entries(BAND).flatMap(([key, look]) =>
    all.filter(({ labels }) => labels.band === key).map(({ values }) => ({ ...look, values, color: "series-1" })),
  );
  /** @type {Line[]} */
  const named = all
    .filter(({ labels }) => labels.host)
    .map(({ labels, values }, i) => ({
      name: band.length ? `${labels.host} (outlier)` : labels.host,
      values,
      color: seriesColor(band.length ? i + 1 : i),
      style: all.length === 1 ? "area" : "line",
      href: hostAddress(labels.host),
    }));
  return { grid, unit: "bytes", lines: [...band, ...named], events, query: all[0]?.query };
}
