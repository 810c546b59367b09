// A program's versions, newest first.

import { versions } from "../lib/api.js";
import { bytes, number } from "../lib/format.js";
import { moment } from "../lib/time.js";
import { versionLink } from "./links.js";
import { tablePanel } from "./table.js";

/**
 * @param {string} program
 * @param {AbortSignal} signal
 */
export function versionsTable(program, signal) {
  /** @type {import("./table.js").Column<import("../lib/api.js").Version>[]} */
  const columns = [
    { title: "Version", value: (row) => row.version, cell: (row) => versionLink(program, row.version) },
    { title: "First seen", minor: true, value: (row) => row.first_seen, cell: (row) => moment(row.first_seen) },
    {
      title: "Running",
      numeric: true,
      value: (row) => row.processes,
      cell: (row) => (row.running ? number(row.processes) : `until ${moment(row.last_seen)}`),
    },
    {
      title: "Per process",
      numeric: true,
      value: (row) => row.bytes_per_process,
      cell: (row) => bytes(row.bytes_per_process),
    },
  ];
  const options = {
    title: "Versions",
    note: "Over the fleet. Each links to a comparison",
    optional: true,
    columns,
    sortKey: "versions",
    order: "-first_seen",
    pageSize: 8,
  };
  return tablePanel(options, signal, async (_range, run) =>
    (await versions(program, run)).filter((row) => row.version),
  );
}
