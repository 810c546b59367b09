// What is noted on a time axis: deploy marks, new versions and OOM kills.

import { marks } from "../lib/api.js";
import { counted } from "../lib/format.js";
import { countedOnce, killsIn } from "../lib/kills.js";
import { matchersOf } from "../lib/match-words.js";
import { curves } from "../lib/quantity.js";
import { stepOf } from "../lib/series.js";

/** @typedef {import("./plot.js").TimeEvent} TimeEvent */

/**
 * A mark that names others is left out. So is one that names only what the chart does not tell apart, such as a host
 * on a chart of the whole fleet.
 * @param {string} match
 * @param {Record<string, string | string[] | undefined>} subject
 */
function belongs(match, subject) {
  const matchers = matchersOf(match);
  const decidable = matchers.filter(({ label }) => subject[label]?.length);
  if (!decidable.length) return !matchers.length;
  return decidable.every(
    ({ label, isNegated, values }) =>
      isNegated || !values || [subject[label]].flat().some((own) => (own ? values.includes(own) : !values.length)),
  );
}

/**
 * @param {Record<string, string | string[] | undefined>} subject The labels of what the chart shows; [""] for one that
 *   it lacks.
 * @param {import("../lib/time.js").Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<TimeEvent[]>}
 */
export async function markEvents(subject, range, signal) {
  const [host, program] = [subject.host, subject.program].map((value) => (Array.isArray(value) ? undefined : value));
  return (await marks({ host, program }, range, signal))
    .filter(({ match }) => belongs(match, subject))
    .map(({ id, time, text }) => ({ time, text, color: "accent", mark: id }));
}

/**
 * When each version took over from another, which shows the deploys that nobody marked.
 * @param {import("../lib/promql.js").Labels} labels
 * @param {import("../lib/series.js").Grid} grid
 * @param {AbortSignal} signal
 * @returns {Promise<TimeEvent[]>}
 */
export async function versionEvents(labels, grid, signal) {
  const all = await curves(
    { subject: "program", quantity: "anonymous", labels, over: "last", by: ["version"] },
    grid,
    signal,
  );
  const starts = all.map(({ values }) => values.findIndex((value) => value !== null));
  return all.flatMap(({ labels: { version } }, i) =>
    version && starts[i] > Math.min(...starts)
      ? { time: grid.times[starts[i]], text: `Version ${version}`, color: "muted" }
      : [],
  );
}

/**
 * The OOM kills of each step.
 * @param {import("../lib/promql.js").Labels} labels A host, a place or a cgroup.
 * @param {import("../lib/time.js").Range} range
 * @param {import("../lib/series.js").Grid} grid
 * @param {AbortSignal} signal
 * @returns {Promise<TimeEvent[]>}
 */
export async function oomEvents(labels, range, grid, signal) {
  const events = countedOnce(await killsIn(labels, range, signal)).flatMap((counter) => counter.events);
  const kills = grid.times.map(() => 0);
  for (const { time, oom_kills: count } of events) kills[Math.min(stepOf(grid, time), kills.length - 1)] += count;
  return kills.flatMap((count, i) =>
    count
      ? { time: grid.times[i], text: count === 1 ? "OOM kill" : counted(count, "OOM kill"), color: "critical" }
      : [],
  );
}
