// The fleet by program.

import { programs } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { ABSENT, bytes, counted, number } from "../lib/format.js";
import { filterBox } from "../parts/controls.js";
import { programLink, versionLink } from "../parts/links.js";
import { badge, bar, changeText, faint, few, pageHeading } from "../parts/page.js";
import { panel } from "../parts/panel.js";
import { rangePicker } from "../parts/range-picker.js";
import { filteredTable } from "../parts/table.js";

/** @typedef {import("../lib/api.js").Program} Program */

const MOST_PROGRAMS = 1000;

/**
 * @param {() => number} largest The memory that fills a bar.
 * @returns {import("../parts/table.js").Column<Program>[]}
 */
function programColumns(largest) {
  return [
    { title: "Program", value: (row) => row.program, cell: (row) => programLink(row.program) },
    {
      title: "Memory",
      numeric: true,
      value: (row) => row.size_bytes,
      cell: (row) =>
        el(
          "span",
          { class: "meter open" },
          bar((row.size_bytes ?? 0) / largest()),
          el("span", {}, bytes(row.size_bytes)),
        ),
    },
    { title: "Change", numeric: true, value: (row) => row.change_bytes, cell: (row) => changeText(row.change_bytes) },
    { title: "Hosts", numeric: true, minor: true, value: (row) => row.hosts, cell: (row) => number(row.hosts) },
    {
      title: "Processes",
      numeric: true,
      minor: true,
      value: (row) => row.processes,
      cell: (row) => number(row.processes),
    },
    {
      title: "Versions",
      largestFirst: true,
      minor: true,
      value: (row) => row.versions.length,
      cell: (row) =>
        few(
          row.versions.map((version) => versionLink(row.program, version)),
          2,
        ),
    },
    {
      title: "Findings",
      numeric: true,
      minor: true,
      value: (row) => row.findings,
      cell: (row) => (row.findings ? badge("warning", `${row.findings} open`) : faint(ABSENT)),
    },
  ];
}

/** @param {Program} row */
const searchText = (row) => [row.program, ...row.users, ...row.versions].join(" ");

/** @type {import("../parts/page.js").Mount} */
export function mount(root, _params, signal) {
  let largest = 1;
  const note = el("span", {}, "\u00a0");
  const options = {
    label: "Programs",
    columns: programColumns(() => largest),
    sortKey: "sort",
    order: "-memory",
    pageSize: 100,
  };
  const list = filteredTable(options, searchText, signal);
  root.append(
    pageHeading({ title: "Programs", note, actions: [filterBox("Filter programs", signal), rangePicker(signal)] }),
    panel({}, list.node, signal, async (range, run) => {
      const rows = await programs({ limit: MOST_PROGRAMS, brief: true }, range, run);
      const count =
        rows.length < MOST_PROGRAMS
          ? counted(rows.length, "program")
          : `The ${number(rows.length)} largest (search finds the rest)`;
      largest = rows[0]?.size_bytes || 1;
      fill(note, `${count} · over the fleet · a change is of anonymous memory`);
      list.show(rows);
      return rows.length ? undefined : "No program was running at the end of this range.";
    }),
  );
}
