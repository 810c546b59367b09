// Every host, fullest first.

import { hostsSince } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { ABSENT, bytes, counted, number } from "../lib/format.js";
import { clockIsOff, usedShare } from "../lib/host.js";
import { placeOf } from "../lib/places.js";
import { ago, now } from "../lib/time.js";
import { addressWith, setting } from "../lib/view.js";
import { addHostButton } from "../parts/actions.js";
import { filterBox } from "../parts/controls.js";
import { hostLink, placeLink, programLink } from "../parts/links.js";
import { badge, changeText, faint, meter, pageHeading } from "../parts/page.js";
import { panel } from "../parts/panel.js";
import { filteredTable } from "../parts/table.js";

/** @typedef {import("../lib/api.js").Host} Host */

const DAY = 86400;

/** @param {Host} host */
function warnings(host) {
  return [
    host.state === "silent" && "Silent",
    host.duplicate && "Name in use twice",
    clockIsOff(host) && "Clock is off",
  ].flatMap((text) => text || []);
}

/** @param {Host} host Returns the program or container that grew most. */
function growerOf({ host, top_grower: program, top_container: container }) {
  const place = container && container.change_bytes > (program?.change_bytes ?? 0) && placeOf(container.labels);
  if (place) return { name: place.name, bytes: container.change_bytes, link: () => placeLink(place) };
  if (program)
    return { name: program.program, bytes: program.change_bytes, link: () => programLink(program.program, { host }) };
}

/** @param {Host} host */
function topGrower(host) {
  const grower = growerOf(host);
  return grower ? [grower.link(), " ", changeText(grower.bytes)] : faint(ABSENT);
}

/** @type {import("../parts/table.js").Column<Host>[]} */
const COLUMNS = [
  {
    title: "Host",
    value: (row) => row.host,
    cell: (row) => [hostLink(row.host), ...warnings(row).map((text) => badge("warning", text))],
  },
  { title: "Memory", numeric: true, value: usedShare, cell: (row) => meter(usedShare(row)) },
  {
    title: "Headroom",
    numeric: true,
    minor: true,
    value: (row) => row.memory_available_bytes,
    cell: (row) =>
      row.memory_available_bytes !== undefined && [
        bytes(row.memory_available_bytes),
        el("span", { class: "muted total" }, ` of ${bytes(row.memory_total_bytes)}`),
      ],
  },
  {
    title: "Top grower",
    largestFirst: true,
    minor: true,
    value: (row) => growerOf(row)?.bytes,
    cell: topGrower,
  },
  {
    title: "Last seen",
    minor: true,
    value: (row) => row.last_seen,
    cell: (row) => faint(ago(row.last_seen)),
  },
  {
    title: "Findings",
    numeric: true,
    value: (row) => row.findings,
    cell: (row) => (row.findings ? badge(row.severity ?? "info", `${row.findings} open`) : faint(ABSENT)),
  },
];

/** @param {Host} host */
const searchText = (host) => [host.host, growerOf(host)?.name, host.severity, ...warnings(host)].join(" ");

/** @type {import("../parts/page.js").Mount} */
export function mount(root, _params, signal) {
  const note = el("span", {}, "\u00a0");
  const list = filteredTable(
    { label: "Hosts", columns: COLUMNS, sortKey: "sort", order: "-memory", pageSize: 100 },
    searchText,
    signal,
  );
  root.append(
    pageHeading({ title: "Hosts", note, actions: [filterBox("Filter hosts", signal), addHostButton()] }),
    panel({ keys: ["gone"] }, list.node, signal, async (_range, run) => {
      const { rows, leavesOutGone } = await hostsSince(setting("gone") ? now() - DAY : undefined, run);
      const up = rows.filter((row) => row.state === "up").length;
      fill(note, `${number(up)} of ${counted(rows.length, "host")} reporting · growth is over the last hour`, leavesOutGone && [" · ", el("a", { href: addressWith({ gone: "show" }) }, "Show those that came and went")]);
      list.show(rows);
      return rows.length || leavesOutGone ? undefined : "No host has reported yet. “Add a host” gives the command to run.";
    }),
  );
}
