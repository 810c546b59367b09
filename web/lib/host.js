// What follows from a host's row.

/** @typedef {import("./api.js").Host} Host */

/** Past this, a reporter stamps its samples by the collector's clock. */
const NOTABLE_CLOCK_OFFSET = 60;

/** @param {Host} host */
export function usedShare({ memory_total_bytes: total, memory_available_bytes: available }) {
  return total && available !== undefined ? 1 - available / total : undefined;
}

/** @param {Host} host */
export const clockIsOff = (host) => Math.abs(host.clock_offset_seconds ?? 0) > NOTABLE_CLOCK_OFFSET;
