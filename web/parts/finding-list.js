// Findings as rows: one for each cause, however many hosts it touches.

import { causes } from "../lib/api.js";
import { sparkline } from "../chart/sparkline.js";
import { el, fill, joined } from "../lib/dom.js";
import { counted, duration, sentenceCase } from "../lib/format.js";
import { selector } from "../lib/promql.js";
import { curve, hasData, makeGrid, settled } from "../lib/series.js";
import { ago, now } from "../lib/time.js";
import { muteButton, unmuteButton } from "./actions.js";
import { findingAddress, hostLink, programLink, versionLink } from "./links.js";
import { badge, few } from "./page.js";
import { panel } from "./panel.js";

/** @typedef {import("../lib/api.js").Finding} Finding */
/** @typedef {import("../lib/api.js").Cause} Cause */

const SPARKLINE_POINTS = 80;
const SUBJECT_LABELS = ["program", "process", "node", "daemon", "source", "cgroup", "host"];

/** @type {Record<string, string>} */
const KINDS = {
  leak: "Memory leak",
  near_limit: "Near a limit",
  idle_hog: "Idle process holding memory",
  spinning_at_limit: "Spinning at its limit",
  pile_up: "Copies piling up",
  version_regression: "Heavier new version",
  cow_growth: "Copy-on-write growth",
  update_storm: "Update storm",
  oom_kill: "OOM kill",
  host_silent: "Silent host",
};

/** @param {string} kind */
export const kindName = (kind) => KINDS[kind] ?? sentenceCase(kind);

/** @param {Finding & import("../lib/api.js").Spread} finding */
export function findingTitle({ kind, labels, hosts, host_count: hostCount }) {
  const place = hostCount > 1 ? counted(hostCount, "host") : hosts[0];
  const subject = SUBJECT_LABELS.map((label) => labels[label]).find(Boolean) ?? place;
  return subject ? `${kindName(kind)}: ${subject}` : kindName(kind);
}

/** @param {Pick<Finding, "state" | "severity">} finding */
export function stateBadge({ state, severity }) {
  if (state === "open") return badge(severity, sentenceCase(severity));
  return badge(state === "muted" ? "mute" : "check", sentenceCase(state));
}

/** @param {Finding} finding */
export function muteOrUnmute({ state, match, muted_by: mute }) {
  return state === "open" ? muteButton(match) : state === "muted" && mute !== undefined && unmuteButton(mute);
}

/**
 * Where a finding is, as links.
 * @param {import("../lib/promql.js").Labels} labels
 * @param {string[]} hosts
 * @param {number} hostCount
 */
export function whereabouts({ program, version, user, host }, hosts, hostCount) {
  return [
    program && programLink(program, host ?? (hostCount === 1 ? hosts[0] : undefined)),
    program && version && versionLink(program, version),
    user && `user ${user}`,
    hostCount > 0 && el("span", {}, few(hosts.map(hostLink), hostCount > 3 ? 2 : 3, hostCount)),
  ];
}

/**
 * @param {Cause} cause
 * @param {AbortSignal} signal
 */
async function sparklineOf({ kind, chart, since, resolved_at: resolved }, signal) {
  const end = resolved ?? now();
  if (!chart || !(chart.start < end)) return null;
  const start = Math.min(chart.start, since);
  const grid = settled(makeGrid({ start, end, live: !resolved }, 0, SPARKLINE_POINTS));
  const whole = `${kind === "version_regression" ? "max" : "sum"}(${chart.query})`; // Sizes of one process do not add up.
  const values = await curve(whole, grid, signal).catch(() => []); // The row is of use without it.
  return hasData(values) ? sparkline(values, `Its curve over ${duration(end - start)}`) : null;
}

/**
 * @param {Cause} cause
 * @param {Element | null} curveShape
 */
function row(cause, curveShape) {
  const left = cause.state !== "resolved" && cause.evidence.seconds_to_limit;
  const details = [
    ...whereabouts(cause.labels, cause.hosts, cause.host_count),
    (cause.processes ?? 0) > 1 && counted(Number(cause.processes), "process", "processes"),
    cause.kinds.includes("pile_up") && cause.kind !== "pile_up" && "piling up",
    cause.resolved_at ? `resolved ${ago(cause.resolved_at)}` : `began ${ago(cause.since)}`,
  ];
  return el(
    "li",
    { class: `finding ${cause.state === "open" ? cause.severity : ""}` },
    el(
      "div",
      { class: "finding-text" },
      el(
        "div",
        { class: "finding-title" },
        stateBadge(cause),
        el("a", { href: findingAddress(cause.id), "data-own-range": true }, findingTitle(cause)),
        left > 0 && el("span", { class: "deadline" }, `limit in ${duration(left)}`),
      ),
      el("p", {}, cause.summary),
      el("p", { class: "note" }, joined(details, " · ")),
    ),
    el("div", { class: "finding-curve" }, curveShape),
    el("div", { class: "finding-action" }, muteOrUnmute(cause)),
  );
}

export function findingList() {
  const node = el("ul", { class: "findings" });
  return {
    node,
    /**
     * @param {Cause[]} rows
     * @param {AbortSignal} signal
     */
    async show(rows, signal) {
      const shapes = await Promise.all(rows.map((cause) => sparklineOf(cause, signal)));
      signal.throwIfAborted();
      fill(
        node,
        rows.map((cause, i) => row(cause, shapes[i])),
      );
    },
  };
}

/**
 * The open findings of one host or program. Takes no room when there are none.
 * @param {() => import("../lib/promql.js").Labels} subject
 * @param {AbortSignal} signal
 */
export function findingsAbout(subject, signal) {
  const list = findingList();
  return panel({ optional: true, keys: ["host"] }, list.node, signal, async (_range, run) => {
    const rows = await causes({ match: selector("", subject()), limit: 5 }, run);
    await list.show(rows, run);
    return rows.length ? undefined : "No open findings.";
  });
}
