// One workload, container or unit: each of its copies against its limit, and the programs in it.

import { chartPanel } from "../chart/chart.js";
import { PALETTE_SIZE } from "../chart/plot.js";
import { workloadMemory } from "../chart/workload-memory.js";
import { programs, workloads } from "../lib/api.js";
import { fill, joined } from "../lib/dom.js";
import { bytes, counted, number, percent } from "../lib/format.js";
import { placeAt, placeMatchers } from "../lib/places.js";
import { selector } from "../lib/promql.js";
import { describeRange } from "../lib/time.js";
import { markButton } from "../parts/actions.js";
import { cgroupTable } from "../parts/cgroup-table.js";
import { findingsAbout } from "../parts/finding-list.js";
import { programLink, versionLink } from "../parts/links.js";
import { changeText, few, pageHeading, tile, tileRow } from "../parts/page.js";
import { bannerPanel, panel } from "../parts/panel.js";
import { rangePicker } from "../parts/range-picker.js";
import { reporterNote } from "../parts/reporter-note.js";
import { tablePanel } from "../parts/table.js";

/** @typedef {import("../lib/promql.js").Labels} Labels */

const REPORTER_ADDS = "the programs inside, with their versions, heaps and descriptors";

/**
 * @param {import("../lib/api.js").Workload[]} containers A pod may have several.
 * @param {import("../lib/time.js").Range} range
 */
function totals(containers, range) {
  /** @param {"size_bytes" | "change_bytes" | "oom_kills"} figure */
  const sum = (figure) => containers.reduce((total, row) => total + (row[figure] ?? 0), 0);
  const [fullest] = [...containers].sort((a, b) => (b.fullest_share ?? 0) - (a.fullest_share ?? 0));
  const copies = [fullest.pods && counted(fullest.pods, "pod"), counted(fullest.hosts, "host")];
  return [
    tile("Memory", bytes(sum("size_bytes")), joined(copies, " on ")),
    tile("Change", changeText(sum("change_bytes")), describeRange(range)),
    fullest.limit_bytes
      ? tile("Fullest copy", percent(fullest.fullest_share ?? NaN), `of its limit of ${bytes(fullest.limit_bytes)}`)
      : tile("Limit", "None", "Only its host's memory bounds it"),
    tile("OOM kills", number(sum("oom_kills")), describeRange(range)),
  ];
}

/**
 * @param {Labels} labels
 * @param {AbortSignal} signal
 */
function programsPanel(labels, signal) {
  /** @type {import("../parts/table.js").Column<import("../lib/api.js").Program>[]} */
  const columns = [
    { title: "Program", value: (row) => row.program, cell: (row) => programLink(row.program, labels) },
    {
      title: "Versions",
      minor: true,
      optional: true,
      value: (row) => row.versions[0],
      cell: (row) =>
        few(
          row.versions.map((version) => versionLink(row.program, version)),
          2,
        ),
    },
    {
      title: "Processes",
      numeric: true,
      minor: true,
      value: (row) => row.processes,
      cell: (row) => number(row.processes),
    },
    { title: "Memory", numeric: true, value: (row) => row.size_bytes, cell: (row) => bytes(row.size_bytes) },
    { title: "Change", numeric: true, value: (row) => row.change_bytes, cell: (row) => changeText(row.change_bytes) },
  ];
  const options = { title: "Programs", optional: true, columns, sortKey: "sort", order: "-memory", pageSize: 8 };
  return tablePanel(options, signal, async (range, run) =>
    (await programs({ ...labels, by: "workload", brief: true }, range, run)).filter(
      (row) => row.workload === labels.workload,
    ),
  );
}

/** @type {import("../parts/page.js").Mount} */
export function mount(root, [path], signal) {
  const place = placeAt(path);
  if (!place) return root.append(pageHeading({ title: "No such workload", parent: "Workloads" }));
  const { labels } = place;
  const matchers = placeMatchers(labels);
  const actions = [markButton(selector("", labels, ...matchers)), rangePicker(signal)];
  const tiles = tileRow();
  const note = `The memory that the kernel cannot reclaim, for up to ${PALETTE_SIZE} copies`;
  root.append(
    pageHeading({ title: place.name, parent: "Workloads", note: place.title, actions }),
    bannerPanel([], signal, async (range, run) => [
      await reporterNote({ subject: "cgroup", quantity: "unreclaimable", labels, matchers }, REPORTER_ADDS, range, run),
    ]),
    panel({ bare: true }, tiles, signal, async (range, run) => {
      const rows = (await workloads(labels, range, run)).filter((row) => labels.workload || !row.labels.workload);
      if (!rows.length) return "Nothing of this name ran at the end of this range.";
      fill(tiles, totals(rows, range));
    }),
    chartPanel({ title: "Memory by copy", note, height: 260 }, signal, (range, run) =>
      workloadMemory(labels, range, run),
    ),
    findingsAbout(() => labels, [], signal, matchers),
    cgroupTable("Copies", labels, signal),
    programsPanel(labels, signal),
  );
}
