// One finding: its curve, what to do, the evidence, the hosts it touches and its history.

import { chartPanel } from "../chart/chart.js";
import { markEvents } from "../chart/events.js";
import { seriesColor } from "../chart/plot.js";
import { finding as fetchFinding } from "../lib/api.js";
import { el, fill, joined } from "../lib/dom.js";
import { counted, inUnit, sentenceCase } from "../lib/format.js";
import { peakOf } from "../lib/promql.js";
import { curves, gridFor, highest, settled } from "../lib/series.js";
import { ago, moment, now } from "../lib/time.js";
import { address, change, follow, RANGE_KEYS, setting } from "../lib/view.js";
import { button, commandBox, copyButton } from "../parts/controls.js";
import { evidenceOf } from "../parts/evidence.js";
import { findingTitle, kindName, muteOrUnmute, stateBadge, whereabouts } from "../parts/finding-list.js";
import { findingAddress, hostLink } from "../parts/links.js";
import { columns, pageHeading } from "../parts/page.js";
import { card, panel } from "../parts/panel.js";
import { table } from "../parts/table.js";

/** @typedef {import("../lib/api.js").FindingDetail} FindingDetail */
/** @typedef {import("../chart/plot.js").Line} Line */

const MOST_CURVES = 8;
/** A limit further above the curve than this would flatten it, so it is named and not drawn. */
const FARTHEST_LIMIT = 5;

const isZoomed = () => RANGE_KEYS.some(setting);

/**
 * @param {import("../lib/series.js").Curve[]} all
 * @param {FindingDetail} finding
 * @returns {Line[]} Each named by the labels in which they differ.
 */
function measuredLines(all, finding) {
  const differing = [...new Set(all.flatMap(({ labels }) => Object.keys(labels)))].filter((label) =>
    all.some(({ labels }) => labels[label] !== all[0].labels[label]),
  );
  return all.map(({ labels, values }, i) => ({
    name:
      differing
        .map((label) => (label === "pid" ? `pid ${labels.pid}` : labels[label]))
        .join(" ")
        .trim() ||
      (finding.labels.process ?? finding.labels.program ?? "Measured"),
    values,
    color: seriesColor(i),
    style: all.length === 1 ? "area" : "line",
  }));
}

/**
 * @param {[number, number][]} trend
 * @param {number[]} times
 * @returns {Line}
 */
function trendLine([[start, first], [end, last]], times) {
  const values = times.map((time) => (time < start ? null : first + ((last - first) * (time - start)) / (end - start)));
  return { name: "Fitted trend", values, color: "text", style: "dashed" };
}

/**
 * When the trend meets the limit, if that is near enough to draw: no further ahead than the curve reaches back.
 * @param {FindingDetail} finding
 */
function impactTime({ chart, resolved_at: resolved }) {
  if (resolved || !chart?.trend || chart.limit === undefined) return null;
  const [[start, first], [end, last]] = chart.trend;
  const time = start + ((chart.limit - first) * (end - start)) / (last - first);
  return time > now() && time - now() < now() - chart.start ? time : null;
}

/**
 * @param {FindingDetail} finding
 * @param {number} start
 * @returns {import("../lib/time.js").Range} The whole story: up to the present, the recovery or the limit.
 */
function ownRange(finding, start) {
  const { resolved_at: resolved } = finding;
  const end = resolved ? Math.min(now(), resolved + (resolved - start) / 4) : (impactTime(finding) ?? now());
  return { start: Math.min(start, end - 10), end, live: false };
}

/**
 * @param {FindingDetail} finding
 * @param {import("../lib/time.js").Range} chosenRange
 * @param {HTMLElement} note
 * @param {AbortSignal} signal
 * @returns {Promise<import("../chart/plot.js").Plot | string>}
 */
async function plotOf(finding, chosenRange, note, signal) {
  const {
    chart,
    labels: { host = "", program },
  } = finding;
  if (!chart) return "This finding has no curve.";
  const range = isZoomed() ? chosenRange : ownRange(finding, chart.start);
  const grid = await gridFor(range, host, signal);
  const [all, marks] = await Promise.all([
    curves(
      peakOf(() => `topk(${MOST_CURVES}, ${chart.query})`, grid),
      settled(grid),
      signal,
      2 * MOST_CURVES,
    ),
    markEvents({ host, program }, range, signal),
  ]);
  if (!all.length) return "No samples in this range.";

  const unit = chart.unit === "per_second" ? "rate" : chart.unit;
  const lines = measuredLines(all, finding);
  const { limit } = chart;
  const isFar = limit !== undefined && limit > FARTHEST_LIMIT * Math.max(...all.map(({ values }) => highest(values)));
  if (chart.trend) lines.push(trendLine(chart.trend, grid.times));
  if (limit !== undefined && !isFar)
    lines.push({ name: "Limit", values: grid.times.map(() => limit), color: "critical", style: "dashed" });
  fill(note, isFar && `The limit, ${inUnit(limit, unit)}, is far above this chart`);

  const events = [{ time: finding.since, text: "Onset", color: "warning" }, ...marks];
  const impact = impactTime(finding);
  if (impact) events.push({ time: impact, text: "At the limit, at this rate", color: "critical" });
  return { grid, unit, lines, events, query: chart.query };
}

/** @param {FindingDetail} finding */
function heading(finding) {
  const { labels, state, since } = finding;
  const where = whereabouts(labels, labels.host ? [labels.host] : finding.hosts, labels.host ? 1 : finding.host_count);
  return pageHeading({
    title: findingTitle(finding),
    parent: "Findings",
    note: el("span", {}, stateBadge(finding), " ", joined([...where, `began ${moment(since)}, ${ago(since)}`], " · ")),
    actions: [state !== "resolved" && muteOrUnmute(finding)],
  });
}

/** @param {FindingDetail} finding */
function advice({ kind, labels, evidence, advice: text, command }) {
  const versions = { program: labels.program, a: evidence.old_version, b: evidence.new_version ?? labels.version };
  const comparison =
    kind === "version_regression" &&
    el("p", {}, el("a", { href: address(["compare"], versions) }, "Compare the two versions, mapping by mapping"));
  return card(
    { title: "What to do", actions: [copyButton(text, "Copy advice")] },
    el("div", { class: "prose" }, el("p", {}, text), command && commandBox(command), comparison),
  );
}

/** @param {FindingDetail} finding */
function history({ history: events }) {
  return card(
    { title: "History" },
    el(
      "ol",
      { class: "timeline" },
      [...events]
        .reverse()
        .slice(0, 20)
        .map((event) =>
          el(
            "li",
            {},
            el(
              "p",
              {},
              el("strong", {}, sentenceCase(event.event)),
              event.event !== "resolved" && ` as ${event.severity}`,
              el("span", { class: "note" }, moment(event.time)),
            ),
            el("p", { class: "note" }, event.summary),
          ),
        ),
    ),
  );
}

/** @param {AbortSignal} signal */
function affectedTable(signal) {
  /** @type {import("../parts/table.js").Column<Omit<import("../lib/api.js").Related, "id"> & {id?: string}>[]} */
  const affectedColumns = [
    {
      title: "Host",
      value: ({ labels }) => labels.host,
      cell: ({ labels }) => (labels.host ? hostLink(labels.host) : "The fleet"),
    },
    {
      title: "Finding",
      value: (row) => row.kind,
      cell: ({ id, kind }) =>
        id ? el("a", { href: findingAddress(id), "data-own-range": true }, kindName(kind)) : kindName(kind),
    },
    { title: "State", minor: true, value: (row) => row.severity, cell: stateBadge },
  ];
  return table({ label: "Hosts affected", columns: affectedColumns, sortKey: "sort", pageSize: 8 }, signal);
}

/** @param {FindingDetail} finding A finding about the whole fleet has hosts, though no finding of its own on each. */
function affectedRows(finding) {
  const related = finding.related.length ? finding.related : [finding];
  const covered = new Set(related.map(({ labels }) => labels.host));
  const others = finding.hosts.filter((host) => !covered.has(host));
  return [...related, ...others.map((host) => ({ ...finding, id: undefined, labels: { host } }))];
}

/** @type {import("../parts/page.js").Mount} */
export function mount(root, [id], signal) {
  const [top, adviceSlot, evidenceSlot, historySlot] = [0, 1, 2, 3].map(() => el("div"));
  const summary = el("p", { class: "summary" });
  const [limitNote, hostCount] = [el("span"), el("span")];
  const affected = affectedTable(signal);
  const reset = button("zoomOut", "Reset zoom", () => change({ range: null, from: null, to: null }));
  follow(RANGE_KEYS, () => (reset.hidden = !isZoomed()), signal);

  const chart = chartPanel(
    { title: "Curve", note: limitNote, actions: [reset], height: 260 },
    signal,
    async (range, run) => plotOf(await fetchFinding(id, run), range, limitNote, run),
  );
  const content = el(
    "div",
    { class: "stack" },
    summary,
    chart,
    columns(
      el(
        "div",
        { class: "stack" },
        adviceSlot,
        card({ title: "Hosts affected", note: hostCount }, affected.node),
        historySlot,
      ),
      evidenceSlot,
    ),
  );

  fill(top, pageHeading({ title: "Finding", parent: "Findings" }));
  root.append(
    top,
    panel({ bare: true }, content, signal, async (_range, run) => {
      const finding = await fetchFinding(id, run);
      fill(top, heading(finding));
      fill(summary, finding.summary);
      fill(adviceSlot, advice(finding));
      fill(evidenceSlot, card({ title: "Evidence" }, ...evidenceOf(finding)));
      fill(historySlot, history(finding));
      fill(hostCount, finding.host_count > 1 && counted(finding.host_count, "host"));
      affected.show(affectedRows(finding));
    }),
  );
}
