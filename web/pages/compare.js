// Two versions of a program, mapping by mapping, and what the difference costs the fleet.

import { compare, labelValues, query, versions } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { ABSENT, byteChange, bytes, counted, number, percent } from "../lib/format.js";
import { selector } from "../lib/promql.js";
import { now } from "../lib/time.js";
import { address, change, setting } from "../lib/view.js";
import { field } from "../parts/controls.js";
import { programLink } from "../parts/links.js";
import { changeText, pageHeading, signedBar, tile, tileRow } from "../parts/page.js";
import { card, panel } from "../parts/panel.js";
import { table, tablePanel } from "../parts/table.js";

/** @typedef {import("../lib/api.js").Mapping} Mapping */
/** @typedef {import("../lib/api.js").Comparison} Comparison */

const MEMORY = "tidemark_program_anonymous_bytes";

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
 */
function choosePair(known) {
  const [a, b] = [setting("a"), setting("b") || (known.at(-1) ?? "")];
  if (a) return { a, b };
  return b === known[0] && known.length > 1 ? { a: b, b: known[1] } : { a: known[known.indexOf(b) - 1] ?? "", b };
}

/**
 * The URL's program; else the one that has the version searched for.
 * @param {AbortSignal} signal
 */
async function chooseProgram(signal) {
  if (setting("program") || !setting("b")) return setting("program");
  return (await labelValues("program", { match: selector(MEMORY, { version: setting("b") }) }, signal))[0] ?? "";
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
  const size = (/** @type {number} */ value) => (value ? bytes(value) : el("span", { class: "muted" }, "absent"));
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
  /** @type {import("../parts/table.js").Column<import("../lib/api.js").Sample>[]} */
  const columns = [
    {
      title: "Program",
      value: ({ labels }) => labels.program,
      cell: ({ labels: { program } }) => el("a", { href: address(["compare"], { program }) }, program),
    },
    { title: "Versions", numeric: true, value: (row) => row.value },
  ];
  const options = {
    title: "Recently changed",
    empty: "None.",
    optional: true,
    keys: ["program", "b"],
    columns,
    sortKey: "changed",
    order: "program",
  };
  const sightings = ["", " offset 1h", " offset 1d", " offset 6d"].map(
    (offset) => `group by (program, version) (${MEMORY}${offset})`,
  );
  return tablePanel(options, signal, async (_range, run) =>
    setting("program") || setting("b") ? [] : query(`count by (program) (${sightings.join(" or ")}) > 1`, now(), run),
  );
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
    const [program, programs] = await Promise.all([
      chooseProgram(run),
      labelValues("program", { match: `${MEMORY}{version!=""}` }, run),
    ]);
    const known = program ? (await versions(program, run)).map((row) => row.version).filter(Boolean) : [];
    const pair = choosePair(known);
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
