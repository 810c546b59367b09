// Every host, workload, program and version is a link, and these are they.

import { el } from "../lib/dom.js";
import { rangeSettings } from "../lib/time.js";
import { address, addressWith } from "../lib/view.js";

/** @typedef {import("../lib/places.js").Place} Place */
/** @typedef {import("../lib/view.js").Settings} Settings */

const LAST_HOURS = 6 * 3600;

/** @param {string} host */
export const hostAddress = (host) => address(["hosts", host]);

/**
 * @param {string} program
 * @param {Settings} [where] Narrows the page to a host, workload, container or unit.
 */
export const programAddress = (program, where) => address(["programs", program], where);

/** @param {Place} place */
export const placeAddress = ({ sort, labels }) => address(["workloads", sort, ...Object.values(labels)]);

/** @param {Place} place */
export const placeLink = (place) => el("a", { href: placeAddress(place) }, place.name);

/**
 * @param {string} program
 * @param {string} version It is compared with the one before it.
 */
export const versionAddress = (program, version) => address(["compare"], { program, b: version });

/** @param {string} id A finding's page chooses its own range, to show the onset. */
export const findingAddress = (id) => address(["findings", id], { range: null, from: null, to: null });

/** @param {string} host */
export const hostLink = (host) => el("a", { href: hostAddress(host) }, host);

/**
 * @param {string} program
 * @param {Settings} [where]
 */
export const programLink = (program, where) => el("a", { href: programAddress(program, where) }, program);

/**
 * @param {string} program
 * @param {string} version
 */
export const versionLink = (program, version) => el("a", { href: versionAddress(program, version) }, version);

/** @param {number} lastSeen The link is to this page, as it was up to then. */
export function lastHoursLink(lastSeen) {
  const href = addressWith(rangeSettings(lastSeen - LAST_HOURS, lastSeen + 60));
  return el("a", { href, "data-own-range": true }, "Show its last hours");
}
