// The fleet by workload, container and unit, the nearest to its limit first.

import { workloads } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { ABSENT, bytes, counted, number } from "../lib/format.js";
import { placeLabels, placeOf } from "../lib/places.js";
import { setting } from "../lib/view.js";
import { filterBox } from "../parts/controls.js";
import { placeLink, programLink } from "../parts/links.js";
import { badge, changeText, faint, few, meter, pageHeading } from "../parts/page.js";
import { panel } from "../parts/panel.js";
import { rangePicker } from "../parts/range-picker.js";
import { filteredTable } from "../parts/table.js";

/** @typedef {import("../lib/api.js").Workload} Workload */

const MOST_ROWS = 1000;
/** The collector chooses the rows, so it must rank them as the table does. */
const RANKINGS = [
  { order: "-fullest_copy", sort: "fullest", words: "nearest to their limits" },
  { order: "-memory", sort: "memory", words: "largest" },
  { order: "-change", sort: "growth", words: "that grew most" },
];
const NONE = "No workload, container or unit ran at the end of this range. A reporter or cAdvisor would report them.";

/** @param {Workload} row */
function name({ labels }) {
  const place = placeOf(labels);
  return [place && placeLink(place), labels.workload && labels.container && faint(` · ${labels.container}`)];
}

/** @type {import("../parts/table.js").Column<Workload>[]} */
const COLUMNS = [
  { title: "Name", value: ({ labels }) => `${placeOf(labels)?.name} ${labels.container ?? ""}`, cell: name },
  { title: "Type", minor: true, value: ({ labels }) => placeOf(labels)?.title },
  {
    title: "Programs",
    minor: true,
    optional: true,
    value: (row) => row.programs[0],
    cell: ({ programs, labels }) =>
      few(
        programs.map((program) => programLink(program, placeLabels(labels))),
        2,
      ),
  },
  { title: "Memory", numeric: true, value: (row) => row.size_bytes, cell: (row) => bytes(row.size_bytes) },
  {
    title: "Change",
    numeric: true,
    minor: true,
    value: (row) => row.change_bytes,
    cell: (row) => changeText(row.change_bytes),
  },
  {
    title: "Fullest copy",
    numeric: true,
    value: (row) => row.fullest_share,
    cell: (row) => (row.limit_bytes ? meter(row.fullest_share) : faint("no limit")),
  },
  {
    title: "Limit",
    numeric: true,
    minor: true,
    value: (row) => row.limit_bytes,
    cell: (row) => row.limit_bytes && bytes(row.limit_bytes),
  },
  { title: "Copies", numeric: true, minor: true, value: (row) => row.pods || row.hosts },
  { title: "OOM kills", numeric: true, minor: true, optional: true, value: (row) => row.oom_kills || undefined },
  {
    title: "Findings",
    numeric: true,
    minor: true,
    value: (row) => row.findings,
    cell: (row) => (row.findings ? badge("warning", `${row.findings} open`) : faint(ABSENT)),
  },
];

/** @param {Workload} row */
const searchText = ({ labels, programs }) =>
  [placeOf(labels)?.name, placeOf(labels)?.title, labels.container, ...programs].join(" ");

/** @type {import("../parts/page.js").Mount} */
export function mount(root, _params, signal) {
  const note = el("span", {}, "\u00a0");
  const options = { label: "Workloads", columns: COLUMNS, sortKey: "sort", order: RANKINGS[0].order, pageSize: 100 };
  const list = filteredTable(options, searchText, signal);
  list.node.classList.add("wide");
  root.append(
    pageHeading({ title: "Workloads", note, actions: [filterBox("Filter workloads", signal), rangePicker(signal)] }),
    panel({ keys: ["sort"] }, list.node, signal, async (range, run) => {
      const { sort, words } = RANKINGS.find(({ order }) => order === setting("sort")) ?? RANKINGS[0];
      const rows = await workloads({ sort, limit: String(MOST_ROWS) }, range, run);
      const all = counted(rows.length, "workload, container or unit", "workloads, containers and units");
      fill(note, rows.length < MOST_ROWS ? all : `The ${number(rows.length)} ${words} (search finds the rest)`);
      list.show(rows);
      return rows.length ? undefined : NONE;
    }),
  );
}
