// The largest processes inside Erlang nodes.

import { bytes, inUnit, number } from "../lib/format.js";
import { joinedRows } from "../lib/series.js";
import { hostLink } from "./links.js";
import { tablePanel } from "./table.js";

const MOST_PROCESSES = 50;

/**
 * @param {(series: string) => string} narrow Keeps the series of that name which belong on the page.
 * @param {AbortSignal} signal
 */
export function erlangTable(narrow, signal) {
  /** @type {import("./table.js").Column<import("../lib/series.js").JoinedRow>[]} */
  const columns = [
    { title: "Process", value: ({ labels }) => labels.process },
    { title: "Node", value: ({ labels }) => labels.node },
    { title: "Host", minor: true, value: ({ labels }) => labels.host, cell: ({ labels }) => hostLink(labels.host) },
    { title: "Memory", numeric: true, value: ({ values }) => values[0], cell: ({ values }) => bytes(values[0]) },
    {
      title: "Reductions",
      numeric: true,
      value: ({ values }) => values[1],
      cell: ({ values }) => (values[1] === 0 ? "idle" : inUnit(values[1], "rate")),
    },
    {
      title: "Mailbox",
      numeric: true,
      minor: true,
      value: ({ values }) => values[2],
      cell: ({ values }) => number(values[2]),
    },
  ];
  const options = {
    title: "Erlang processes",
    note: "The largest at the end of the range",
    empty: "None.",
    optional: true,
    keys: ["host"],
    columns,
    sortKey: "erlang",
    order: "-memory",
    pageSize: 8,
  };
  return tablePanel(options, signal, (range, run) =>
    joinedRows(
      `topk(${MOST_PROCESSES}, ${narrow("tidemark_erlang_process_memory_bytes")})`,
      ["rate(tidemark_erlang_process_reductions_total[10m])", "tidemark_erlang_process_messages"],
      { on: ["host", "node", "process"], time: range.end },
      run,
    ),
  );
}
