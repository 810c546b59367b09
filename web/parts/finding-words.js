// What a finding is called, whose it is, and where.

import { el } from "../lib/dom.js";
import { counted, sentenceCase } from "../lib/format.js";
import { kindName } from "../lib/kinds.js";
import { placeLabels, placeOf } from "../lib/places.js";
import { hostLink, placeLink, programLink, versionLink } from "./links.js";
import { badge, few } from "./page.js";

/** @typedef {import("../lib/api.js").Finding} Finding */
/** @typedef {import("../lib/api.js").Spread} Spread */

/** The first of these that a finding has is who it is about. */
const OWNER_LABELS = [
  "process",
  "workload",
  "program",
  "container",
  "unit",
  "node",
  "daemon",
  "source",
  "mount",
  "cgroup",
  "host",
  "collector",
];

/** @param {Finding & Spread} finding */
export function ownerOf({ labels, hosts, host_count: hostCount }) {
  const place = hostCount > 1 ? counted(hostCount, "host") : hosts[0];
  return OWNER_LABELS.map((label) => labels[label]).find(Boolean) ?? place ?? "The fleet";
}

/** @param {Finding & Spread} finding */
export const findingTitle = (finding) => `${kindName(finding.kind)}: ${ownerOf(finding)}`;

/** @param {Pick<Finding, "state" | "severity">} finding */
export function stateBadge({ state, severity }) {
  if (state === "open") return badge(severity, sentenceCase(severity));
  return badge(state === "muted" ? "mute" : "check", sentenceCase(state));
}

/**
 * @param {string[]} hosts
 * @param {number} count
 */
export const hostLinks = (hosts, count) =>
  count > 0 && el("span", {}, few(hosts.map(hostLink), count > 2 ? 1 : 2, count));

/**
 * Where a finding is, as links.
 * @param {Finding & Spread} finding
 */
export function whereabouts({ labels, hosts, host_count: hostCount }) {
  const { program, version, user, host } = labels;
  const place = placeOf(labels);
  return [
    program && programLink(program, { host: host ?? (hostCount === 1 ? hosts[0] : null), ...placeLabels(labels) }),
    program && version && versionLink(program, version),
    place && placeLink(place),
    user && `user ${user}`,
    host ? hostLink(host) : hostLinks(hosts, hostCount),
  ];
}
