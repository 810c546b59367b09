// What is noted on a time axis: deploy marks and OOM kills.

import { marks } from "../lib/api.js";
import { counted } from "../lib/format.js";
import { latest, selector } from "../lib/promql.js";
import { curve } from "../lib/series.js";

/** @typedef {import("./plot.js").TimeEvent} TimeEvent */

/**
 * @param {{host?: string, program?: string}} subject
 * @param {import("../lib/time.js").Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<TimeEvent[]>}
 */
export async function markEvents(subject, range, signal) {
  // A mark about some hosts is noise on a chart of the whole fleet, unless it also names the program.
  const belongs = (/** @type {string} */ match) =>
    subject.host || !/\bhost\s*[=!]/.test(match) || /\bprogram\s*=/.test(match);
  return (await marks(subject, range, signal))
    .filter(({ match }) => belongs(match))
    .map(({ id, time, text }) => ({ time, text, color: "accent", mark: id }));
}

/**
 * Each rise of the host's counter.
 * @param {string} host
 * @param {import("../lib/series.js").Grid} grid
 * @param {AbortSignal} signal
 * @returns {Promise<TimeEvent[]>}
 */
export async function oomEvents(host, grid, signal) {
  const counts = await curve(`max(${latest(selector("tidemark_host_oom_kills_total", { host }), grid)})`, grid, signal);
  /** @type {number | null} */
  let before = null;
  return counts.flatMap((count, i) => {
    const kills = count === null || before === null ? 0 : count - (count < before ? 0 : before); // A reboot resets it.
    before = count ?? before;
    return kills
      ? [{ time: grid.times[i], text: kills === 1 ? "OOM kill" : counted(kills, "OOM kill"), color: "critical" }]
      : [];
  });
}
