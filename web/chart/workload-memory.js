// The largest copies of a workload, container or unit, each against its own limit.

import { joined } from "../lib/dom.js";
import { gridFor } from "../lib/grids.js";
import { placeMatchers } from "../lib/places.js";
import { noneOf, oneOf } from "../lib/promql.js";
import { curves, figures, latestFigures } from "../lib/quantity.js";
import { highest } from "../lib/series.js";
import { hostAddress } from "../parts/links.js";
import { markEvents, oomEvents } from "./events.js";
import { limitLine, PALETTE_SIZE, seriesColor } from "./plot.js";

/** @typedef {import("./plot.js").Line} Line */
/** @typedef {import("../lib/promql.js").Labels} Labels */
/** @typedef {import("../lib/quantity.js").Question} Question */
/** @typedef {import("../lib/series.js").Curve} Curve */
/** @typedef {import("../lib/time.js").Range} Range */

const COPY = ["host", "pod", "container"];

/** @type {(question: Question, ...matchers: string[]) => Question} */
const narrowed = (question, ...matchers) => ({ ...question, matchers: [...(question.matchers ?? []), ...matchers] });

/** @type {(all: {labels: Labels}[], label: string) => string[]} */
const valuesOf = (all, label) => [...new Set(all.map(({ labels }) => labels[label] ?? ""))];

/**
 * A pod's containers share the lines, or a small sidecar would never be among the largest.
 * @param {Question} memory
 * @param {Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<Question[]>}
 */
async function questionsByContainer(memory, range, signal) {
  const running = memory.labels?.workload
    ? await figures({ ...memory, over: "latest", by: ["container"], top: PALETTE_SIZE }, range, signal)
    : [];
  const sidecars = valuesOf(running, "container").slice(1);
  const each = { ...memory, top: Math.floor(PALETTE_SIZE / (sidecars.length + 1)) };
  if (!sidecars.length) return [each];
  const choices = [noneOf("container", sidecars), ...sidecars.map((name) => oneOf("container", [name]))];
  return choices.map((choice) => narrowed(each, choice));
}

/**
 * One line for the copies of a container that have the same limit.
 * @param {Curve[]} limits
 * @param {Line[]} lines
 * @param {(labels: Labels) => string} nameOf
 * @returns {Line[]}
 */
function limitLines(limits, lines, nameOf) {
  const groups = [...Map.groupBy(limits, ({ labels, values }) => `${labels.container} ${highest(values)}`).values()];
  const areContainers = valuesOf(limits, "container").length === groups.length;
  return groups.flatMap((group) => {
    const [{ labels, values }] = group;
    const whole = values.map((_, i) => group.find((one) => one.values[i] !== null)?.values[i] ?? null);
    const line = limitLine(whole, lines);
    if (!line || groups.length === 1) return line ?? [];
    return { ...line, name: `Limit of ${areContainers ? labels.container : nameOf(labels)}` };
  });
}

/**
 * @param {Labels} labels
 * @param {Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<import("./plot.js").Plot>}
 */
export async function workloadMemory(labels, range, signal) {
  const inPlace = { labels, matchers: placeMatchers(labels) };
  /** @type {Question} */
  const all = { subject: "cgroup", quantity: "unreclaimable", ...inPlace, over: "max", combine: "max", by: COPY };
  // A pod's own cgroup repeats its containers' memory.
  const memory = labels.workload ? narrowed(all, 'container!=""') : all;
  const [grid, questions] = await Promise.all([
    gridFor(memory, range, signal),
    questionsByContainer(memory, range, signal),
  ]);
  const [copies, kills, programs] = await Promise.all([
    Promise.all(questions.map((question) => curves(question, grid, signal))).then((found) => found.flat()),
    oomEvents(labels, range, grid, signal),
    latestFigures({ subject: "program", quantity: "anonymous", ...inPlace, by: ["program"] }, range, signal),
  ]);
  const drawn = narrowed(memory, ...COPY.map((label) => oneOf(label, valuesOf(copies, label))));
  const shown = { workload: [""], ...labels, host: valuesOf(copies, "host"), program: valuesOf(programs, "program") };
  const [limits, marks] = await Promise.all([
    copies.length ? curves({ ...drawn, quantity: "inherited_limit" }, grid, signal) : [],
    markEvents(shown, range, signal),
  ]);

  const hasSidecars = valuesOf(copies, "container").length > 1;
  /** @param {Labels} copy */
  const nameOf = ({ host, pod, container }) => joined([pod ?? host, hasSidecars && container], " · ").join("");
  /** @type {Line[]} */
  const lines = copies.map((copy, i) => ({
    name: nameOf(copy.labels),
    values: copy.values,
    color: seriesColor(i),
    style: copies.length === 1 ? "area" : "line",
    href: copy.labels.host && hostAddress(copy.labels.host),
  }));
  const theirs = limits.filter((limit) => lines.some(({ name }) => name === nameOf(limit.labels)));
  return {
    grid,
    unit: "bytes",
    lines: [...lines, ...limitLines(theirs, lines, nameOf)],
    events: [...marks, ...kills],
    query: copies[0]?.query,
  };
}
