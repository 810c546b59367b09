// Two versions of a program, mapping by mapping, and what the difference costs the fleet.

import { compare, labelValues, versions } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { ABSENT, byteChange, bytes, counted, number, percent } from "../lib/format.js";
import { PLACE_LABELS, placeOf } from "../lib/places.js";
import { selector } from "../lib/promql.js";
import { figures } from "../lib/quantity.js";
import { now } from "../lib/time.js";
import { address, change, setting } from "../lib/view.js";
import { field } from "../parts/controls.js";
import { programLink } from "../parts/links.js";
import { changeText, faint, pageHeading, signedBar, tile, tileRow } from "../parts/page.js";
import { card, panel } from "../parts/panel.js";
import { table, tablePanel } from "../parts/table.js";

/** @typedef {import("../lib/api.js").Mapping} Mapping */
/** @typedef {import("../lib/api.js").Comparison} Comparison */

const RECENT_SECONDS = 7 * 86400;

/**
 * @param {string} version "" for any.
 * @param {AbortSignal} signal
 */
const programsWith = (version, signal) =>
  labelValues(
    "program",
    { match: selector("", { version }, 'version!=""', 'program!=""', 'pid=""', 'mapping=""') },
    signal,
  );

/**
 * @param {HTMLSelectElement} select
 * @param {string[]} values
 * @param {string} value
 */
function offer(select, values, value) {
  const options = [...new Set([...values, value])];
  fill(
    select,
    options.map((option) => el("option", { value: option }, option || "Choose…")),
  );
  select.value = value;
  select.disabled = options.length < 2;
}

/**
 * The URL's versions; else the newest, and the one before it. The oldest version is compared with the one after it.
 * @param {string[]} known In order of first sighting.
 * @param {import("../lib/api.js").Sample[]} seen Two workloads may run programs of one name, each with its own versions.
 */
function choosePair(known, seen) {
  const [a, b] = [setting("a"), setting("b") || (known.at(-1) ?? "")];
  if (a) return { a, b };
  /** @param {string} version */
  const homes = (version) =>
    seen.filter(({ labels }) => labels.version === version).map(({ labels }) => placeOf(labels)?.name);
  const kin = known.filter((version) => homes(version).some((home) => homes(b).includes(home)));
  const line = kin.length > 1 ? kin : known;
  return b === line[0] && line.length > 1 ? { a: b, b: line[1] } : { a: line[line.indexOf(b) - 1] ?? "", b };
}

/**
 * @param {string} program "" for all.
 * @param {string[]} by
 * @param {AbortSignal} signal
 */
const seenLately = (program, by, signal) =>
  figures(
    { subject: "program", quantity: "anonymous", labels: { program }, over: "last", combine: "count", by },
    { start: now() - RECENT_SECONDS, end: now() },
    signal,
  );

/**
 * The URL's program; else the one that has the version searched for.
 * @param {AbortSignal} signal
 */
async function chooseProgram(signal) {
  if (setting("program") || !setting("b")) return setting("program");
  return (await programsWith(setting("b"), signal))[0] ?? "";
}

/**
 * @param {Comparison} result
 * @param {{a: string, b: string}} pair
 */
function totals(result, { a, b }) {
  const difference = result.b_bytes - result.a_bytes;
  const copies = (/** @type {number} */ count) => counted(count, "running copy", "running copies");
  const each = (/** @type {number} */ count) =>
    `${result.measure}, each · ${count ? `${number(count)} running` : "no longer runs"}`;
  return [
    tile(`Version ${a}`, bytes(result.a_bytes), each(result.a_processes)),
    tile(`Version ${b}`, bytes(result.b_bytes), each(result.b_processes)),
    tile(
      "Difference",
      changeText(difference),
      `${percent(Math.abs(difference) / result.a_bytes)} ${difference < 0 ? "less" : "more"} a process`,
    ),
    result.b_processes
      ? tile(
          "Over the fleet",
          changeText(result.total_change_bytes),
          `${byteChange(difference)} × ${copies(result.b_processes)}`,
        )
      : tile("Over the fleet", ABSENT, `No copy of ${b} runs now`),
  ];
}

/** @param {AbortSignal} signal */
function mappingsTable(signal) {
  let [largest, copies] = [0, 0];
  const difference = (/** @type {Mapping} */ row) => row.b_bytes - row.a_bytes;
  const size = (/** @type {number} */ value) => (value ? bytes(value) : faint("absent"));
  /** @type {import("../parts/table.js").Column<Mapping>[]} */
  const columns = [
    { title: "Mapping", value: (row) => row.mapping },
    { title: "Before", numeric: true, minor: true, value: (row) => row.a_bytes, cell: (row) => size(row.a_bytes) },
    { title: "After", numeric: true, minor: true, value: (row) => row.b_bytes, cell: (row) => size(row.b_bytes) },
    { title: "Difference", numeric: true, value: difference, cell: (row) => signedBar(difference(row), largest) },
    {
      title: "All copies",
      numeric: true,
      optional: true,
      value: (row) => (copies ? difference(row) : undefined),
      cell: (row) => changeText(difference(row) * copies),
    },
  ];
  const list = table({ label: "Mappings", columns, sortKey: "sort" }, signal);
  const none = el("p", { class: "notice" }, "No mappings were reported for these versions.");
  return {
    node: card({ title: "Mapping by mapping", note: "Private memory of one process" }, list.node, none),
    /** @param {Comparison} result */
    show({ mappings, b_processes: running }) {
      largest = Math.max(0, ...mappings.map((row) => Math.abs(difference(row))));
      copies = running;
      list.show(mappings);
      list.node.hidden = !mappings.length;
      none.hidden = !list.node.hidden;
    },
  };
}

/** @param {AbortSignal} signal */
function candidatesPanel(signal) {
  /** @type {import("../parts/table.js").Column<[string, number]>[]} */
  const columns = [
    {
      title: "Program",
      value: ([program]) => program,
      cell: ([program]) => el("a", { href: address(["compare"], { program }) }, program),
    },
    { title: "Versions", numeric: true, value: ([, count]) => count },
  ];
  const options = {
    title: "Recently changed",
    optional: true,
    keys: ["program", "b"],
    columns,
    sortKey: "changed",
    order: "program",
  };
  return tablePanel(options, signal, async (_range, run) => {
    if (setting("program") || setting("b")) return [];
    const seen = await seenLately("", ["program", "version"], run);
    /** @type {Map<string, number>} */
    const counts = new Map();
    for (const { labels } of seen)
      if (labels.version) counts.set(labels.program, (counts.get(labels.program) ?? 0) + 1);
    return [...counts].filter(([, count]) => count > 1);
  });
}

/** @type {import("../parts/page.js").Mount} */
export function mount(root, _params, signal) {
  const [programSelect, before, after] = [0, 1, 2].map(() => el("select", { disabled: true }));
  programSelect.addEventListener("change", () => change({ program: programSelect.value, a: null, b: null }));
  for (const select of [before, after]) {
    select.addEventListener("change", () => change({ program: programSelect.value, a: before.value, b: after.value }));
  }
  const note = el("span");
  const tiles = tileRow();
  const mappings = mappingsTable(signal);

  /** @type {import("../parts/panel.js").Load} */
  async function load(_range, run) {
    const [program, programs] = await Promise.all([chooseProgram(run), programsWith("", run)]);
    const known = program ? (await versions(program, run)).map((row) => row.version).filter(Boolean) : [];
    const pair = choosePair(
      known,
      known.length > 2 ? await seenLately(program, ["version", ...PLACE_LABELS], run) : [],
    );
    offer(programSelect, programs, program);
    offer(before, known, pair.a);
    offer(after, known, pair.b);
    fill(note, "What a new version ", program && ["of ", programLink(program), " "], "costs, library by library");
    if (!program)
      return programs.length ? "Choose a program to compare its versions." : "No program has reported a version yet.";
    if (!pair.a) return `Fewer than two versions of ${program} have been seen, so there is nothing to compare yet.`;

    const result = await compare(program, pair.a, pair.b, run);
    fill(tiles, totals(result, pair));
    mappings.show(result);
  }

  root.append(
    pageHeading({ title: "Compare", note }),
    el("div", { class: "field-row" }, field("Program", programSelect), field("Before", before), field("After", after)),
    panel(
      { bare: true, keys: ["program", "a", "b"] },
      el("div", { class: "stack" }, tiles, mappings.node),
      signal,
      load,
    ),
    candidatesPanel(signal),
  );
}
