// Where a program's private memory lies: its heap, its stack, and each file that it maps.

import { el, fill } from "../lib/dom.js";
import { bytes } from "../lib/format.js";
import { figures } from "../lib/quantity.js";
import { changeText } from "./page.js";
import { tablePanel } from "./table.js";

/** @typedef {import("../lib/promql.js").Labels} Labels */

/** @type {import("./table.js").Column<{mapping: string, size: number, change?: number}>[]} */
const COLUMNS = [
  { title: "Mapping", value: (row) => row.mapping },
  { title: "Private", numeric: true, value: (row) => row.size, cell: (row) => bytes(row.size) },
  { title: "Change", numeric: true, optional: true, value: (row) => row.change, cell: (row) => changeText(row.change) },
];

/**
 * @param {Labels} labels
 * @param {"latest" | "last"} over
 * @param {{start: number, end: number}} range
 * @param {AbortSignal} signal
 * @returns {Promise<Map<string, number>>} Each mapping's mean over the hosts.
 */
async function meanSizes(labels, over, range, signal) {
  const question = { subject: "mapping", quantity: "private", labels, over, by: ["mapping"] };
  const sums = await figures({ ...question, combine: "sum" }, range, signal);
  const counts = sums.length ? await figures({ ...question, combine: "count" }, range, signal) : [];
  const countOf = new Map(counts.map((count) => [count.labels.mapping, count.value]));
  return new Map(sums.map(({ labels: { mapping }, value }) => [mapping, value / (countOf.get(mapping) ?? 1)]));
}

/**
 * Takes no room when there are none.
 * @param {() => Labels} subject
 * @param {string[]} keys The settings that the subject depends on.
 * @param {AbortSignal} signal
 */
export function mappingsTable(subject, keys, signal) {
  const note = el("span");
  const options = { title: "Mappings", note, keys, optional: true, columns: COLUMNS, sortKey: "mappings" };
  return tablePanel({ ...options, order: "-private", pageSize: 8 }, signal, async (range, run) => {
    const running = await meanSizes(subject(), "latest", range, run);
    const after = running.size ? running : await meanSizes(subject(), "last", range, run);
    if (!after.size) return [];
    const before = await meanSizes(subject(), "latest", { start: range.start, end: range.start }, run);
    fill(note, `Private memory of one process, ${running.size ? "on average" : "as it was when it last ran"}`);
    return [...after].map(([mapping, size]) => ({
      mapping,
      size,
      change: before.size ? Math.round(size - (before.get(mapping) ?? 0)) : undefined,
    }));
  });
}
