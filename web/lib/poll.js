// Keeping data current: on mount, when the view changes, on a timer, and after the reader changes something.

import { currentRange } from "./time.js";
import { follow, RANGE_KEYS } from "./view.js";

/** @typedef {import("./time.js").Range} Range */

const FASTEST_SECONDS = 2;
const SLOWEST_SECONDS = 30;
const SECONDS_OF_RANGE_PER_WAIT = 180;
/** A slow answer is asked for less often, so that an open tab costs the collector little. */
const WAIT_PER_WORK = 10;

const requests = new EventTarget();

/** Reloads all that is on the page. */
export function refreshAll() {
  requests.dispatchEvent(new Event("refresh"));
}

document.addEventListener("visibilitychange", () => document.hidden || refreshAll());

/**
 * @param {Range} range
 * @param {number} workMs
 */
function waitMs(range, workMs) {
  const seconds = range.live ? (range.end - range.start) / SECONDS_OF_RANGE_PER_WAIT : SLOWEST_SECONDS;
  return Math.max(1000 * Math.min(Math.max(seconds, FASTEST_SECONDS), SLOWEST_SECONDS), WAIT_PER_WORK * workMs);
}

/**
 * Runs task now and from then on, one run at a time, until signal ends.
 * @param {string[]} keys The settings that the task reads, besides the range and zone.
 * @param {AbortSignal} signal
 * @param {(run: {range: Range, signal: AbortSignal, viewChanged: boolean}) => Promise<void>} task Must not reject.
 */
export function poll(keys, signal, task) {
  let current = new AbortController();
  let timer = 0;

  function stop() {
    current.abort();
    clearTimeout(timer);
  }

  /** @param {boolean} viewChanged */
  async function run(viewChanged) {
    stop();
    const mine = (current = new AbortController());
    const range = currentRange();
    const began = performance.now();
    await task({ range, signal: mine.signal, viewChanged });
    if (mine.signal.aborted) return;
    const workMs = Math.min(performance.now() - began, 6000);
    timer = setTimeout(() => document.hidden || run(false), waitMs(range, workMs));
  }

  if (signal.aborted) return;
  signal.addEventListener("abort", stop);
  requests.addEventListener("refresh", () => run(false), { signal });
  follow([...RANGE_KEYS, "tz", ...keys], () => run(true), signal);
}
