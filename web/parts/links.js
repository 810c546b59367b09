// Every host, program and version is a link, and these are they.

import { el } from "../lib/dom.js";
import { address } from "../lib/view.js";

/** @param {string} host */
export const hostAddress = (host) => address(["hosts", host]);

/**
 * @param {string} program
 * @param {string} [host] Narrows the page to one host.
 */
export const programAddress = (program, host) => address(["programs", program], { host });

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
 * @param {string} [host]
 */
export const programLink = (program, host) => el("a", { href: programAddress(program, host) }, program);

/**
 * @param {string} program
 * @param {string} version
 */
export const versionLink = (program, version) => el("a", { href: versionAddress(program, version) }, version);
