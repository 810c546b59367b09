// OOM kills as the collector counts them. One kill is counted by its container, by its pod and by its host.
/// <reference lib="es2024.collection" />

import { kills } from "./api.js";
import { placeOf } from "./places.js";

/** @typedef {import("./api.js").Kills} Kills */
/** @typedef {import("./promql.js").Labels} Labels */

/** @param {Kills[]} counters */
const total = (counters) => counters.reduce((sum, counter) => sum + counter.oom_kills, 0);

/**
 * @param {Labels} labels A host, a place or a cgroup.
 * @param {import("./time.js").Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<Kills[]>} Without the pods whose containers only share the name of a place.
 */
export async function killsIn(labels, range, signal) {
  const hasPods = labels.workload || !placeOf(labels);
  return (await kills(labels, range, signal)).filter((counter) => hasPods || !counter.labels.pod);
}

/**
 * A host's own counter misses no kill. A pod's outlives its containers', but only reporters give it.
 * @param {Kills[]} counters Of one host or one place.
 * @returns {Kills[]} Those that together count each kill once.
 */
export function countedOnce(counters) {
  const hosts = counters.filter(({ labels }) => !labels.cgroup && !labels.container);
  if (hosts.length) return hosts;
  const pods = Map.groupBy(counters, ({ labels }) => [labels.host, labels.namespace, labels.pod].join("/"));
  return [...pods.values()].flatMap((all) => {
    const own = all.filter(({ labels }) => labels.pod && !labels.container);
    const inside = all.filter((counter) => !own.includes(counter));
    return total(own) >= total(inside) ? own : inside;
  });
}
