// A host's used memory as a stack: its largest programs, the rest, shared and kernel memory, and what none explains.

import { gridFor } from "../lib/grids.js";
import { escapeRegex, noneOf, oneOf, quote } from "../lib/promql.js";
import { curve, curves, figures } from "../lib/quantity.js";
import { hasData, highest, sum } from "../lib/series.js";
import { programAddress } from "../parts/links.js";
import { markEvents, oomEvents } from "./events.js";
import { PALETTE_SIZE, seriesColor } from "./plot.js";

/** @typedef {import("./plot.js").Line} Line */
/** @typedef {import("../lib/quantity.js").Question} Question */
/** @typedef {import("../lib/series.js").Grid} Grid */
/** @typedef {import("../lib/series.js").Values} Values */

/** With more room than this above the stack, the host's total is left out: it would flatten the rest. */
const FARTHEST_TOTAL = 2.5;

/**
 * @param {Question} memory
 * @param {string[]} programs
 * @param {Grid} grid
 * @param {AbortSignal} signal
 * @returns {Promise<{lines: Line[], query?: string}>}
 */
async function programLines(memory, programs, grid, signal) {
  if (!programs.length) return { lines: [] };
  const isAll = programs.length < PALETTE_SIZE;
  const among = (/** @type {string} */ matcher) => ({ ...memory, matchers: [...(memory.matchers ?? []), matcher] });
  const [named, rest] = await Promise.all([
    curves({ ...(isAll ? memory : among(oneOf("program", programs))), over: "max", by: ["program"] }, grid, signal),
    isAll ? null : curve(among(noneOf("program", programs)), grid, signal),
  ]);
  /** @type {Line[]} */
  const lines = programs.map((program, i) => ({
    name: program,
    values: named.find(({ labels }) => labels.program === program)?.values ?? grid.times.map(() => null),
    color: seriesColor(i),
    style: "stack",
    href: programAddress(program, { host: memory.labels?.host }),
  }));
  // The latest value runs on for five minutes after the last report.
  const reported = sum(lines.map((line) => line.values));
  const values = reported.map((present, i) => (present === null ? null : (rest?.values[i] ?? null)));
  lines.push({ name: "Other programs", values, color: "series-rest", style: "stack" });
  return { lines, query: named[0]?.query };
}

/**
 * @param {string} host
 * @param {Grid} grid
 * @param {AbortSignal} signal
 */
async function hostCurves(host, grid, signal) {
  /** @type {(subject: string, quantity: string, over: Question["over"]) => Promise<Values>} */
  const ask = async (subject, quantity, over) => {
    const combine = subject === "host" ? "max" : "sum";
    return (await curve({ subject, quantity, labels: { host }, over, combine }, grid, signal)).values;
  };
  const [total, available, kernel, hugePages, shared, proportional, anonymous] = await Promise.all([
    ask("host", "total", "max"),
    ask("host", "available", "min"),
    ask("host", "kernel", "last"),
    ask("host", "huge_pages", "last"),
    ask("host", "shared", "max"),
    ask("program", "proportional", "latest"),
    ask("program", "proportional_anonymous", "latest"),
  ]);
  const used = total.map((bytes, i) => (bytes === null || available[i] === null ? null : bytes - available[i]));
  // The shared memory that programs map is in their proportional memory already.
  const unmapped = shared.map((bytes, i) => bytes && bytes - Math.max((proportional[i] ?? 0) - (anonymous[i] ?? 0), 0));
  return { total, used, kernel, hugePages, unmapped };
}

/**
 * @param {Line[]} programs
 * @param {Awaited<ReturnType<typeof hostCurves>>} host
 * @returns {Line[]}
 */
function remainderLines(programs, { total, used, kernel, hugePages, unmapped }) {
  const explained = sum([kernel, hugePages, ...programs.map((line) => line.values)]);
  const left = used.map((bytes, i) => (bytes === null ? null : Math.max(0, bytes - (explained[i] ?? 0))));
  const shared = left.map((bytes, i) => (bytes === null ? null : Math.min(bytes, Math.max(unmapped[i] ?? 0, 0))));
  const unattributed = left.map((bytes, i) => (bytes === null ? null : bytes - (shared[i] ?? 0)));
  const unlessZero = (/** @type {Values} */ values) => (highest(values) > 0 ? values : []);
  const restName = programs.some((line) => hasData(line.values)) ? "Unattributed" : "Programs and the rest";
  const totalIsNear = highest(total) < FARTHEST_TOTAL * highest(used);
  return [
    { name: "Shared and tmpfs", values: unlessZero(shared), color: "series-shared", style: "stack" },
    { name: "Huge pages", values: unlessZero(hugePages), color: "series-huge", style: "stack" },
    { name: "Kernel", values: kernel, color: "series-kernel", style: "stack" },
    { name: restName, values: unattributed, color: "series-unknown", style: "stack" },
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
  /** @type {Question} */
  const memory = { subject: "program", quantity: measure, labels: { host }, matchers, combine: "sum" };
  const addsUp = measure === "proportional" && !filter;
  // Programs are chosen by their peak, so one that took the memory for a moment is named.
  const [grid, peaks] = await Promise.all([
    gridFor({ subject: "host", quantity: "total", labels: { host } }, range, signal),
    figures({ ...memory, over: "max", by: ["program"] }, range, signal),
  ]);
  const programs = peaks.map(({ labels }) => labels.program ?? "");
  const [{ lines, query }, totals, marks, kills] = await Promise.all([
    programLines(memory, programs.slice(0, PALETTE_SIZE), grid, signal),
    addsUp && hostCurves(host, grid, signal),
    markEvents({ host, program: programs }, range, signal),
    oomEvents({ host }, range, grid, signal),
  ]);
  const remainder = totals ? remainderLines(lines, totals) : [];
  return { grid, unit: "bytes", lines: [...lines, ...remainder], events: [...marks, ...kills], query };
}
