// Where a program runs: in a pod's workload, in a container of its own, or in a systemd unit.

/** @typedef {import("./promql.js").Labels} Labels */

export const PLACE_LABELS = ["namespace", "workload", "container", "unit"];

/** Each sort of place, with the labels that name one. Labels belong to the first sort whose last label they have. */
const PLACE_SORTS = {
  pod: { title: "Workload", labels: ["namespace", "workload"] },
  container: { title: "Container", labels: ["container"] },
  unit: { title: "Unit", labels: ["unit"] },
};

/** @typedef {{sort: string, title: string, name: string, labels: Labels}} Place */

/**
 * @param {Labels} labels
 * @returns {Place | undefined}
 */
export function placeOf(labels) {
  for (const [sort, { title, labels: names }] of Object.entries(PLACE_SORTS)) {
    if (!labels[names[names.length - 1]]) continue;
    const entries = names.map((name) => [name, labels[name] ?? ""]);
    return { sort, title, name: entries.map(([, value]) => value).join("/"), labels: Object.fromEntries(entries) };
  }
}

/**
 * @param {string} path Such as "pod/shop/checkout" or "unit/nginx.service".
 * @returns {Place | undefined}
 */
export function placeAt(path) {
  const [sort, ...values] = path.split("/");
  const names = Object.entries(PLACE_SORTS).find(([name]) => name === sort)?.[1].labels ?? [];
  return placeOf(Object.fromEntries(names.map((name, i) => [name, values[i]])));
}

/**
 * @param {Labels[]} all
 * @returns {Place[]} Each once.
 */
export function placesOf(all) {
  const places = all.flatMap((labels) => placeOf(labels) ?? []);
  return [...new Map(places.map((place) => [`${place.sort}/${place.name}`, place])).values()];
}

/** @param {Labels} labels Returns those that say where. */
export const placeLabels = (labels) =>
  Object.fromEntries(PLACE_LABELS.flatMap((name) => (labels[name] ? [[name, labels[name]]] : [])));

/** @param {Labels} labels Those of a place. Returns what tells it from a pod's container of the same name. */
export const placeMatchers = (labels) => (labels.workload ? [] : ['workload=""']);
