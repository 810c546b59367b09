// The processes that are followed singly: those that run, and those that ended within the range.

import { bytes } from "../lib/format.js";
import { joinedRows } from "../lib/quantity.js";
import { moment } from "../lib/time.js";
import { figureColumn, HOST_COLUMN, labelColumn, shareColumn } from "./figure-columns.js";
import { versionLink } from "./links.js";
import { faint } from "./page.js";
import { tablePanel } from "./table.js";

/** @typedef {import("../lib/time.js").Range} Range */
/** @typedef {import("../lib/quantity.js").Question} Question */

const MOST_ROWS = 50;
const CPU_SECONDS = 600;

/** @type {import("./figure-columns.js").Column[]} */
const COLUMNS = [
  HOST_COLUMN,
  { title: "PID", optional: true, value: ({ labels }) => labels.pid },
  labelColumn("Pod", "pod"),
  labelColumn("User", "user"),
  {
    ...labelColumn("Version", "version"),
    cell: ({ labels }) => labels.version && versionLink(labels.program, labels.version),
  },
  { ...figureColumn("Started", "started", "count"), cell: ({ values }) => values.started && moment(values.started) },
  {
    title: "Anonymous",
    numeric: true,
    value: ({ values }) => values.size,
    cell: ({ values }) => (values.size === undefined ? faint("ended") : bytes(values.size)),
  },
  { ...figureColumn("Peak", "peak", "bytes"), minor: false },
  figureColumn("CPU", "cpu", "cores"),
  shareColumn("Address limit", "virtual", "addressLimit"),
  shareColumn("Heap limit", "heap", "heapLimit"),
];

/**
 * @param {import("../lib/promql.js").Labels} labels
 * @param {Range} range
 * @param {AbortSignal} signal
 */
function processRows(labels, range, signal) {
  /** @type {(quantity: string, more?: Partial<Question>) => Question} */
  const of = (quantity, more) => ({ subject: "process", quantity, labels, ...more });
  const rows = {
    running: of("anonymous", { top: MOST_ROWS }),
    highest: of("anonymous", { over: "max", top: MOST_ROWS }),
  };
  const columns = {
    size: of("anonymous"),
    peak: of("anonymous", { over: "max" }),
    started: of("start_time", { over: "last" }),
    cpu: of("cpu", { over: "latest_rate", window: CPU_SECONDS }),
    virtual: of("virtual"),
    addressLimit: of("address_limit"),
    heap: of("heap"),
    heapLimit: of("heap_limit"),
  };
  return joinedRows({ rows, columns, on: ["host", "pid", "pod", "target"] }, range, signal);
}

/**
 * Takes no room when there are none.
 * @param {import("./panel.js").PanelOptions & {title: string, order: string}} options
 * @param {AbortSignal} signal
 * @param {(range: Range, signal: AbortSignal) => Promise<{labels: Record<string, string>, range: Range} | null>} scope
 */
export function processTable(options, signal, scope) {
  const all = { ...options, columns: COLUMNS, optional: true, sortKey: "processes", pageSize: 6 };
  const node = tablePanel(all, signal, async (range, run) => {
    const chosen = await scope(range, run);
    return chosen ? processRows(chosen.labels, chosen.range, run) : [];
  });
  node.classList.add("wide");
  return node;
}
