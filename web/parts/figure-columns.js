// Columns for the tables that joinedRows() fills. Each is left out where no exporter gives its figure.

import { inUnit } from "../lib/format.js";
import { hostLink } from "./links.js";
import { meter } from "./page.js";

/** @typedef {import("./table.js").Column<import("../lib/quantity.js").JoinedRow>} Column */

/** @type {Column} */
export const HOST_COLUMN = {
  title: "Host",
  value: ({ labels }) => labels.host,
  cell: ({ labels }) => labels.host && hostLink(labels.host),
};

/** @type {(title: string, label: string) => Column} */
export const labelColumn = (title, label) => ({
  title,
  minor: true,
  optional: true,
  value: ({ labels }) => labels[label],
});

/** @type {(title: string, name: string, unit: import("../lib/format.js").Unit) => Column} */
export const figureColumn = (title, name, unit) => ({
  title,
  numeric: true,
  minor: true,
  optional: true,
  value: ({ values }) => values[name],
  cell: ({ values }) => values[name] !== undefined && inUnit(values[name], unit, unit === "cores" ? 2 : 3),
});

/**
 * How much of a limit is used.
 * @param {string} title
 * @param {string} used
 * @param {string} limit
 * @returns {Column}
 */
export function shareColumn(title, used, limit) {
  /** @param {import("../lib/quantity.js").JoinedRow} row */
  const share = ({ values: { [used]: part, [limit]: all } }) => (part !== undefined && all ? part / all : undefined);
  const cell = (/** @type {Parameters<typeof share>[0]} */ row) => share(row) !== undefined && meter(share(row));
  return { title, numeric: true, minor: true, optional: true, value: share, cell };
}
