// Units, containers and other cgroups, each against the limit that binds it.

import { killsIn } from "../lib/kills.js";
import { placeOf } from "../lib/places.js";
import { joinedRows } from "../lib/quantity.js";
import { figureColumn, HOST_COLUMN, labelColumn, shareColumn } from "./figure-columns.js";
import { placeLink } from "./links.js";
import { faint } from "./page.js";
import { tablePanel } from "./table.js";

/** @typedef {import("./figure-columns.js").Column} Column */
/** @typedef {import("../lib/quantity.js").JoinedRow} JoinedRow */
/** @typedef {import("../lib/quantity.js").Question} Question */

/** A restart gives a pod's container a new cgroup, so the path is no part of its name. */
const POD_CONTAINER = ["host", "namespace", "workload", "pod", "container"];
const MOST_ROWS = 200;

/** @type {Column} */
const NAME_COLUMN = {
  title: "Name",
  value: ({ labels }) => placeOf(labels)?.name ?? labels.cgroup,
  cell({ labels }) {
    const place = placeOf(labels);
    return place ? placeLink(place) : labels.cgroup;
  },
};

const OF_ITS_LIMIT = shareColumn("Of its limit", "used", "limit");

/** @type {Column[]} */
const FIGURE_COLUMNS = [
  labelColumn("Pod", "pod"),
  { ...labelColumn("Container", "container"), value: ({ labels }) => (labels.pod ? labels.container : undefined) },
  {
    ...OF_ITS_LIMIT,
    minor: false,
    optional: false,
    cell: (row) => OF_ITS_LIMIT.cell?.(row) || faint(row.values.used === undefined ? "ended" : "no limit"),
  },
  figureColumn("In use", "used", "bytes"),
  figureColumn("Peak", "peak", "bytes"),
  figureColumn("Limit", "limit", "bytes"),
  figureColumn("OOM kills", "kills", "count"),
];

/**
 * @param {Pick<Question, "labels" | "matchers" | "combine" | "by">} selection
 * @param {import("../lib/time.js").Range} range
 * @param {AbortSignal} signal
 */
async function cgroupRows(selection, range, signal) {
  /** @type {(quantity: string, over?: Question["over"]) => Question} */
  const of = (quantity, over) => ({ subject: "cgroup", quantity, over, ...selection });
  const columns = { used: of("unreclaimable"), limit: of("inherited_limit", "last") };
  const peak = { ...of("unreclaimable", "max"), top: MOST_ROWS };
  return joinedRows({ rows: { peak }, columns, on: selection.by ?? ["host", "cgroup"] }, range, signal);
}

/**
 * Adds each counter to its row. Kubernetes may not say on which host a pod ran.
 * @param {JoinedRow[]} rows
 * @param {import("../lib/api.js").Kills[]} counters
 */
function addKills(rows, counters) {
  for (const { labels, oom_kills: count } of counters) {
    const names = labels.pod ? ["namespace", "pod", "container"] : ["cgroup", "container"];
    if (labels.host) names.push("host");
    const row = rows.find((one) => names.every((name) => one.labels[name] === labels[name]));
    if (row) row.values.kills = (row.values.kills ?? 0) + count;
  }
}

/**
 * A pod's own cgroup repeats its containers' memory, so it gets no row. But it outlives them, and has the kills that
 * they did not live to count.
 * @param {JoinedRow[]} rows
 */
function containersOf(rows) {
  const pods = rows.filter(({ labels }) => !labels.container);
  const containers = rows.filter(({ labels }) => labels.container);
  for (const pod of pods) {
    const inside = containers.filter(({ labels }) =>
      ["host", "namespace", "pod"].every((name) => labels[name] === pod.labels[name]),
    );
    const unclaimed = inside.reduce((left, { values }) => left - (values.kills ?? 0), pod.values.kills ?? 0);
    if (inside.length && unclaimed <= 0) continue;
    if (inside.length === 1) inside[0].values.kills = pod.values.kills;
    else containers.push({ ...pod, values: { ...pod.values, kills: unclaimed || undefined } });
  }
  return containers;
}

/**
 * Takes no room when there are none.
 * @param {string} title
 * @param {import("../lib/promql.js").Labels} labels A host, or else a workload, container or unit.
 * @param {AbortSignal} signal
 */
export function cgroupTable(title, labels, signal) {
  const options = {
    title,
    note: "The memory that the kernel cannot reclaim, against the limit that binds it",
    optional: true,
    columns: [labels.host ? NAME_COLUMN : HOST_COLUMN, ...FIGURE_COLUMNS],
    sortKey: "cgroups",
    order: "-of_its_limit",
    pageSize: 8,
  };
  return tablePanel(options, signal, async (range, run) => {
    const [plain, inPods, kills] = await Promise.all([
      labels.workload ? [] : cgroupRows({ labels, matchers: ['pod=""'] }, range, run),
      labels.host || labels.workload
        ? cgroupRows({ labels, matchers: ['pod!=""'], combine: "max", by: POD_CONTAINER }, range, run)
        : [],
      killsIn(labels, range, run),
    ]);
    addKills([...plain, ...inPods], kills);
    return [...plain, ...containersOf(inPods)];
  });
}
