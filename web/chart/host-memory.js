// A host's used memory as a stack: its largest programs, the rest, the kernel, and what none of those explains.

import { memoryCurves, peaksBy, programMemory } from "../lib/memory.js";
import { escapeRegex, latest, noneOf, oneOf, peak, quote, selector, trough } from "../lib/promql.js";
import { curve, gridFor, highest, largest, sum, whole } from "../lib/series.js";
import { programAddress } from "../parts/links.js";
import { markEvents, oomEvents } from "./events.js";
import { PALETTE_SIZE, seriesColor } from "./plot.js";

/** @typedef {import("./plot.js").Line} Line */
/** @typedef {import("../lib/memory.js").Selection} Selection */
/** @typedef {import("../lib/series.js").Grid} Grid */

/** With more room than this above the stack, the host's total is left out: it would flatten the rest. */
const FARTHEST_TOTAL = 2.5;

/**
 * Programs are chosen by their peak, so one that took the memory for a moment is named.
 * @param {Selection} selection
 * @param {import("../lib/time.js").Range} range
 * @param {AbortSignal} signal
 */
function largestPrograms(selection, range, signal) {
  const peaks = peaksBy(selection, "program", whole(range));
  return largest("program", peaks, { count: PALETTE_SIZE, time: range.end }, signal);
}

/**
 * @param {Selection} selection
 * @param {string[]} programs
 * @param {Grid} grid
 * @param {AbortSignal} signal
 * @returns {Promise<Line[]>}
 */
async function programLines(selection, programs, grid, signal) {
  if (!programs.length) return [];
  const [named, rest] = await Promise.all([
    memoryCurves({ ...selection, matchers: [oneOf("program", programs)] }, { label: "program", grid }, signal),
    curve(
      `sum(${programMemory({ ...selection, matchers: [...(selection.matchers ?? []), noneOf("program", programs)] })})`,
      grid,
      signal,
    ),
  ]);
  /** @type {Line[]} */
  const lines = programs.map((program, i) => ({
    name: program,
    values: named.find(({ labels }) => labels.program === program)?.values ?? grid.times.map(() => null),
    color: seriesColor(i),
    style: "stack",
    href: programAddress(program, selection.labels.host),
  }));
  // A plain selector runs on for five minutes after the last report.
  const reported = sum(lines.map((line) => line.values));
  const values = rest.map((value, i) => (reported[i] === null ? null : value));
  return [...lines, { name: "Other programs", values, color: "series-rest", style: "stack" }];
}

/**
 * @param {string} host
 * @param {Grid} grid
 * @param {AbortSignal} signal
 */
async function hostCurves(host, grid, signal) {
  const series = (/** @type {string} */ name) => selector(`tidemark_host_memory_${name}_bytes`, { host });
  const expressions = [peak(series("total"), grid), trough(series("available"), grid), latest(series("kernel"), grid)];
  const [total, available, kernel] = await Promise.all(expressions.map((one) => curve(`max(${one})`, grid, signal)));
  const used = total.map((bytes, i) => (bytes === null || available[i] === null ? null : bytes - available[i]));
  return { total, used, kernel };
}

/**
 * @param {Line[]} programs
 * @param {Awaited<ReturnType<typeof hostCurves>>} host
 * @returns {Line[]}
 */
function remainderLines(programs, { total, used, kernel }) {
  const explained = sum([kernel, ...programs.map((line) => line.values)]);
  const unattributed = used.map((bytes, i) => (bytes === null ? null : Math.max(0, bytes - (explained[i] ?? 0))));
  const totalIsNear = highest(total) < FARTHEST_TOTAL * highest(used);
  return [
    { name: "Kernel", values: kernel, color: "series-kernel", style: "stack" },
    { name: "Unattributed", values: unattributed, color: "series-unknown", style: "stack" },
    { name: "Used", values: used, color: "muted" },
    { name: "Total", values: totalIsNear ? total : [], color: "muted", style: "dashed" },
  ];
}

/**
 * @param {{host: string, measure: string, filter: string}} view filter keeps the programs whose name holds it.
 * @param {import("../lib/time.js").Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<import("./plot.js").Plot>}
 */
export async function hostMemory({ host, measure, filter }, range, signal) {
  const matchers = filter ? [`program=~${quote(`(?i).*${escapeRegex(filter)}.*`)}`] : [];
  const selection = { measure, labels: { host }, matchers };
  const addsUp = measure === "proportional" && !filter;
  const [grid, programs] = await Promise.all([gridFor(range, host, signal), largestPrograms(selection, range, signal)]);
  const [lines, totals, marks, kills] = await Promise.all([
    programLines(selection, programs, grid, signal),
    addsUp && hostCurves(host, grid, signal),
    markEvents({ host }, range, signal),
    oomEvents(host, grid, signal),
  ]);
  return {
    grid,
    unit: "bytes",
    lines: totals ? [...lines, ...remainderLines(lines, totals)] : lines,
    events: [...marks, ...kills],
    query: peaksBy(selection, "program", grid),
  };
}
