// One program, over the fleet or where the settings say: on one host, or in one workload, container or unit.

import { chartPanel } from "../chart/chart.js";
import { programBand } from "../chart/program-band.js";
import { singleChart } from "../chart/single.js";
import { lastSeen, programs } from "../lib/api.js";
import { el, fill, joined } from "../lib/dom.js";
import { bytes, counted, number } from "../lib/format.js";
import { PLACE_LABELS, placeOf, placesOf } from "../lib/places.js";
import { selector } from "../lib/promql.js";
import { figures, latestFigures, MEASURES } from "../lib/quantity.js";
import { describeRange, moment } from "../lib/time.js";
import { addressWith, setting } from "../lib/view.js";
import { markButton } from "../parts/actions.js";
import { chosen, dropdown } from "../parts/controls.js";
import { erlangTable } from "../parts/erlang-table.js";
import { findingsAbout } from "../parts/finding-list.js";
import { hostLink, lastHoursLink, placeLink } from "../parts/links.js";
import { mappingsTable } from "../parts/mappings-table.js";
import { banner, changeText, columns, few, pageHeading, tile, tileRow } from "../parts/page.js";
import { panel } from "../parts/panel.js";
import { processTable } from "../parts/process-table.js";
import { rangePicker } from "../parts/range-picker.js";
import { reporterNote } from "../parts/reporter-note.js";
import { versionsTable } from "../parts/versions-table.js";

/** @typedef {import("../lib/promql.js").Labels} Labels */
/** @typedef {import("../lib/quantity.js").Question} Question */
/** @typedef {import("../lib/time.js").Range} Range */

const keys = ["host", ...PLACE_LABELS];
/** The peak of a sum takes several readings of every sample in the range. */
const MOST_HOSTS_WITH_A_PEAK = 200;
const REPORTER_ADDS = "its versions, single processes, mappings and limits";
const HIDDEN_FROM_REPORTER =
  "The reporter has not read this program's proportional memory or mappings. For other users' it needs CAP_SYS_PTRACE.";

/**
 * @param {import("../lib/api.js").Program} row
 * @param {Range} range
 */
function runningTiles(row, range) {
  const { size_bytes: size, anonymous_bytes: anonymous, resident_bytes: resident, processes, users } = row;
  return [
    tile(
      "Memory",
      bytes(size),
      anonymous ? `${bytes(anonymous)} anonymous` : resident && `${bytes(resident)} resident`,
    ),
    tile(
      "Change",
      changeText(row.change_bytes),
      joined([describeRange(range), row.peak_bytes !== undefined && `peak ${bytes(row.peak_bytes)}`], " · "),
    ),
    tile("Processes", number(processes), `on ${counted(row.hosts, "host")}`),
    tile(
      "Per process",
      bytes(processes && size ? size / processes : null),
      users.length > 0 && ["run by ", ...few(users, 2)],
    ),
  ];
}

/**
 * @param {import("../lib/api.js").Program} row
 * @param {Range} range
 */
const endedTiles = (row, range) => [
  tile("State", "Ended", range.live ? "It no longer runs" : "It did not run at the end of this range"),
  tile("Peak", bytes(row.peak_bytes), `Anonymous memory · ${describeRange(range)}`),
];

/**
 * @param {Labels} subject
 * @param {boolean} ranInRange
 * @param {Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<import("../lib/dom.js").Child>} What became of a program that does not run at the range's end.
 */
async function absence({ program, ...where }, ranInRange, range, signal) {
  const { running, last_seen: seen } = await lastSeen(program, signal);
  if (seen === undefined) return !ranInRange && banner("info", `No program named ${program} has been seen.`);
  const last = !running && seen < range.end - 60 && [`It last ran on ${moment(seen)}. `, lastHoursLink(seen)];
  if (ranInRange) return last && banner("info", last);
  const text = `It did not run ${Object.values(where).some(Boolean) ? "there " : ""}in this range. `;
  return banner("info", [text, ...(last || [])]);
}

/**
 * @param {import("../lib/api.js").Program} row
 * @param {Labels} labels
 * @param {Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<import("../lib/dom.js").Child>} What its source cannot give.
 */
async function gaps(row, labels, range, signal) {
  /** @type {Question} */
  const memory = { subject: "program", quantity: "proportional", labels, stand_in: false, over: "last", combine: "count" };
  const others = await reporterNote({ subject: "program", quantity: "anonymous", labels }, REPORTER_ADDS, range, signal);
  if (others) return others;
  const isReadable = row.proportional_bytes !== undefined || (await figures(memory, range, signal)).length > 0;
  return !isReadable && banner("info", HIDDEN_FROM_REPORTER);
}

/**
 * @param {Labels} labels
 * @param {Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<import("../lib/places.js").Place[]>} Where it runs at the end of the range, or else ran within it.
 */
async function placesOfProgram(labels, range, signal) {
  /** @type {Question} */
  const question = { subject: "program", quantity: "anonymous", labels, combine: "count", by: PLACE_LABELS };
  return placesOf((await latestFigures(question, range, signal)).map((place) => place.labels));
}

/**
 * @param {Labels} labels
 * @param {Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<import("../lib/api.js").Program | undefined>} Nothing if it did not run within the range.
 */
async function totalsOf(labels, range, signal) {
  const hosts = { subject: "program", quantity: "anonymous", labels, by: ["host"], top: MOST_HOSTS_WITH_A_PEAK + 1 };
  const isWide = (await figures(hosts, range, signal)).length > MOST_HOSTS_WITH_A_PEAK;
  return (await programs({ ...labels, sort: isWide ? "memory" : "peak" }, range, signal))[0];
}

/**
 * @param {Labels} subject
 * @param {import("../lib/places.js").Place[]} places Those that it ran in.
 */
function whereabouts(subject, places) {
  const isNarrowed = subject.host || placeOf(subject);
  const everywhere = addressWith(Object.fromEntries(keys.map((key) => [key, null])));
  return joined(
    [
      subject.host ? el("span", {}, "On ", hostLink(subject.host)) : !isNarrowed && "Over the whole fleet",
      places.length > 0 && el("span", {}, "In ", few(places.map(placeLink), 3)),
      isNarrowed && el("a", { href: everywhere }, "Show the whole fleet"),
    ],
    " · ",
  );
}

/**
 * Those that no exporter gives take no room.
 * @param {() => Labels} labels
 * @param {AbortSignal} signal
 */
function smallCharts(labels, signal) {
  /** @type {(quantity: string, more?: Partial<Question>) => Question} */
  const of = (quantity, more) => ({ subject: "program", quantity, over: "max", combine: "max", ...more });
  /** @type {(Omit<import("../chart/single.js").SingleOptions, "labels"> & {title: string})[]} */
  const charts = [
    {
      title: "Heap after collection",
      name: "Largest process",
      unit: "bytes",
      question: of("heap"),
      limit: of("heap_limit"),
    },
    {
      title: "Descriptors",
      name: "Most in one process",
      unit: "count",
      question: of("descriptors"),
      limit: of("descriptor_limit", { subject: "process", combine: "min" }),
    },
    { title: "Threads", name: "Most in one process", unit: "count", question: of("threads") },
    { title: "Goroutines", name: "Most in one process", unit: "count", question: of("goroutines") },
    { title: "Shared memory", name: "Most in one process", unit: "bytes", question: of("shared") },
    { title: "Processes", name: "Running", unit: "count", question: of("processes", { combine: "sum" }) },
    { title: "CPU", name: "Of one core", unit: "cores", question: of("cpu", { over: "rate", combine: "sum" }) },
  ];
  return columns(...charts.map((chart) => singleChart({ ...chart, labels, keys, optional: true }, signal)));
}

/** @type {import("../parts/page.js").Mount} */
export function mount(root, [program], signal) {
  /** @returns {Labels} */
  const subject = () => ({ program, ...Object.fromEntries(keys.map((key) => [key, setting(key)])) });
  const note = el("span", {}, "\u00a0");
  const heading = pageHeading({
    title: program,
    parent: "Programs",
    note,
    actions: [markButton(selector("", { program })), rangePicker(signal)],
  });
  const [notices, tiles] = [el("div", { class: "stack" }), tileRow()];

  const totals = panel(
    { bare: true, keys },
    el("div", { class: "stack" }, notices, tiles),
    signal,
    async (range, run) => {
      const labels = subject();
      const [row, places] = await Promise.all([totalsOf(labels, range, run), placesOfProgram(labels, range, run)]);
      const isRunning = row && (row.size_bytes ?? row.processes) !== undefined;
      fill(notices, await (isRunning ? gaps(row, labels, range, run) : absence(labels, Boolean(row), range, run)));
      fill(note, whereabouts(labels, places));
      fill(tiles, row && (isRunning ? runningTiles : endedTiles)(row, range));
      tiles.hidden = !row;
      memory.classList.toggle("absent", tiles.hidden);
    },
  );
  const memory = chartPanel(
    {
      title: "Memory by host",
      actions: [dropdown("Measure", "measure", MEASURES, signal)],
      keys: [...keys, "measure"],
      height: 260,
    },
    signal,
    (range, run) => programBand({ labels: subject(), measure: chosen("measure", MEASURES) }, range, run),
  );

  root.append(
    heading,
    totals,
    memory,
    findingsAbout(subject, keys, signal),
    erlangTable(subject, signal),
    smallCharts(subject, signal),
    processTable(
      { title: "Largest processes", note: "Those that are followed singly", keys, order: "-anonymous" },
      signal,
      async (range) => ({ labels: subject(), range }),
    ),
    columns(versionsTable(program, signal), mappingsTable(subject, keys, signal)),
  );
}
