// One program, over the fleet or on the host that the setting "host" names.

import { chartPanel } from "../chart/chart.js";
import { programBand } from "../chart/program-band.js";
import { singleChart } from "../chart/single.js";
import { programs, query } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { bytes, counted, inUnit, number } from "../lib/format.js";
import { MEASURES } from "../lib/memory.js";
import { escapeRegex, peak, quote, rate, selector } from "../lib/promql.js";
import { gridFor, joinedRows } from "../lib/series.js";
import { describeRange } from "../lib/time.js";
import { addressWith, follow, setting } from "../lib/view.js";
import { markButton } from "../parts/actions.js";
import { chosen, dropdown } from "../parts/controls.js";
import { erlangTable } from "../parts/erlang-table.js";
import { findingsAbout } from "../parts/finding-list.js";
import { hostLink, versionLink } from "../parts/links.js";
import { changeText, columns, few, meter, pageHeading, tile, tileRow } from "../parts/page.js";
import { panel } from "../parts/panel.js";
import { rangePicker } from "../parts/range-picker.js";
import { tablePanel } from "../parts/table.js";
import { versionsTable } from "../parts/versions-table.js";

/** @typedef {() => {program: string, host: string}} Subject */
/** @typedef {import("../lib/series.js").JoinedRow} JoinedRow */

const MOST_ROWS = 50;
const keys = ["host"];

/**
 * @param {Subject} subject
 * @param {AbortSignal} signal
 */
function totalsPanel(subject, signal) {
  const tiles = tileRow();
  return panel({ bare: true, keys }, tiles, signal, async (range, run) => {
    const [row] = await programs(subject(), range, run);
    if (!row) return "It was not running at the end of this range.";
    fill(
      tiles,
      tile("Anonymous memory", bytes(row.anonymous_bytes), `${bytes(row.resident_bytes)} resident`),
      tile("Change", changeText(row.change_bytes), describeRange(range)),
      tile("Processes", number(row.processes), `on ${counted(row.hosts, "host")}`),
      tile("Per process", bytes(row.processes ? (row.anonymous_bytes ?? 0) / row.processes : null), [
        "run by ",
        ...few(row.users, 2),
      ]),
    );
  });
}

/**
 * @param {Subject} subject
 * @param {AbortSignal} signal
 */
function processesPanel(subject, signal) {
  /** @type {import("../parts/table.js").Column<JoinedRow>[]} */
  const processColumns = [
    { title: "Host", value: ({ labels }) => labels.host, cell: ({ labels }) => hostLink(labels.host) },
    { title: "PID", value: ({ labels }) => labels.pid },
    { title: "User", minor: true, value: ({ labels }) => labels.user },
    {
      title: "Version",
      minor: true,
      value: ({ labels }) => labels.version,
      cell: ({ labels }) => labels.version && versionLink(labels.program, labels.version),
    },
    { title: "Anonymous", numeric: true, value: ({ values }) => values[0], cell: ({ values }) => bytes(values[0]) },
    {
      title: "CPU",
      numeric: true,
      minor: true,
      value: ({ values }) => values[1],
      cell: ({ values }) => inUnit(values[1], "cores", 2),
    },
    {
      title: "Address limit",
      numeric: true,
      minor: true,
      value: ({ values }) => values[2],
      cell: ({ values }) => (values[2] === undefined ? el("span", { class: "muted" }, "no limit") : meter(values[2])),
    },
  ];
  const options = {
    title: "Largest processes",
    note: "At the end of the range",
    keys,
    columns: processColumns,
    sortKey: "processes",
    empty: "None of its processes is large, growing or near a limit, so none is followed singly.",
    order: "-anonymous",
    pageSize: 6,
  };
  return tablePanel(options, signal, (range, run) => {
    const series = (/** @type {string} */ name) => selector(`tidemark_process_${name}`, subject());
    const others = [
      `irate(${series("cpu_seconds_total")}[10m])`,
      `${series("virtual_bytes")} / ${series("address_limit_bytes")}`,
    ];
    return joinedRows(
      `topk(${MOST_ROWS}, ${series("anonymous_bytes")})`,
      others,
      { on: ["host", "pid"], time: range.end },
      run,
    );
  });
}

/**
 * @param {Subject} subject
 * @param {AbortSignal} signal
 */
function mappingsPanel(subject, signal) {
  /** @type {import("../parts/table.js").Column<{mapping: string, size: number, change?: number}>[]} */
  const mappingColumns = [
    { title: "Mapping", value: (row) => row.mapping },
    { title: "Private", numeric: true, value: (row) => row.size, cell: (row) => bytes(row.size) },
    { title: "Change", numeric: true, value: (row) => row.change, cell: (row) => changeText(row.change) },
  ];
  const options = {
    title: "Mappings",
    note: "Private memory of one process, on average",
    keys,
    columns: mappingColumns,
    sortKey: "mappings",
    empty: "No mappings are reported. The reporter needs CAP_SYS_PTRACE to read other users'.",
    order: "-private",
    pageSize: 8,
  };
  return tablePanel(options, signal, async (range, run) => {
    const means = `avg by (mapping) (${selector("tidemark_mapping_private_bytes", subject())})`;
    const [before, after] = await Promise.all([query(means, range.start, run), query(means, range.end, run)]);
    const old = new Map(before.map(({ labels, value }) => [labels.mapping, value]));
    return after.map(({ labels: { mapping }, value }) => ({
      mapping,
      size: value,
      change: old.size ? Math.round(value - (old.get(mapping) ?? 0)) : undefined,
    }));
  });
}

/**
 * A node belongs to the program that runs it, or that is named after it.
 * @param {string} name
 * @param {ReturnType<Subject>} subject
 */
function ofItsNodes(name, { program, host }) {
  const processes = selector("tidemark_process_anonymous_bytes", { program, host });
  const nodes = `tidemark_erlang_info and on (host, pid) ${processes}`;
  const namesake = selector(name, { host }, `node=~${quote(`${escapeRegex(program)}(@.*)?`)}`);
  return `${namesake} or (${name} and on (host, node) (${nodes}))`;
}

/** @type {import("../parts/page.js").Mount} */
export function mount(root, [program], signal) {
  const host = () => setting("host");
  const subject = () => ({ program, host: host() });
  const series = (/** @type {string} */ name) => selector(`tidemark_program_${name}`, subject());
  /** @type {import("../chart/single.js").GridSource} */
  const gridOf = (range, run) => gridFor(range, host(), run, 240);
  const note = el("span");
  follow(
    keys,
    () =>
      fill(
        note,
        host()
          ? ["On ", hostLink(host()), " · ", el("a", { href: addressWith({ host: null }) }, "Show the whole fleet")]
          : "Over the whole fleet",
      ),
    signal,
  );

  const measure = dropdown("Measure", "measure", MEASURES, signal);
  root.append(
    pageHeading({
      title: program,
      parent: "Programs",
      note,
      actions: [markButton(selector("", { program })), rangePicker(signal)],
    }),
    totalsPanel(subject, signal),
    chartPanel(
      { title: "Memory by host", actions: [measure], keys: ["host", "measure"], height: 260 },
      signal,
      (range, run) => programBand({ ...subject(), measure: chosen("measure", MEASURES) }, range, run),
    ),
    findingsAbout(subject, signal),
    erlangTable((name) => ofItsNodes(name, subject()), signal),
    columns(
      singleChart(
        { title: "Processes", name: "Running", unit: "count", keys, gridOf },
        signal,
        (grid) => `sum(${peak(series("processes"), grid)} and ${series("processes")} > 0)`,
      ),
      singleChart(
        { title: "CPU", name: "Of one core", unit: "cores", keys, gridOf },
        signal,
        (grid) => `sum(${rate(series("cpu_seconds_total"), grid)})`,
      ),
    ),
    processesPanel(subject, signal),
    columns(versionsTable(program, signal), mappingsPanel(subject, signal)),
  );
}
