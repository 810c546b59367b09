// The pieces that pages are laid out with.

import { el, fill } from "../lib/dom.js";
import { ABSENT, byteChange, percent } from "../lib/format.js";
import { address } from "../lib/view.js";
import { icon } from "./icon.js";

/** @typedef {import("../lib/dom.js").Child} Child */
/** @typedef {(root: HTMLElement, params: string[], signal: AbortSignal) => void} Mount */

const NEARLY_FULL = 0.8;
const FULL = 0.92;

/**
 * Also names the browser's tab.
 * @param {{title: string, parent?: string, note?: Child, actions?: Child[]}} options
 */
export function pageHeading({ title, parent, note, actions = [] }) {
  document.title = `${title} · Tidemark`;
  const back = parent && el("a", { class: "crumb", href: address([parent.toLowerCase()]) }, icon("left"), parent);
  return el(
    "header",
    { class: "page-heading" },
    el("div", {}, back, el("h1", {}, title), note && el("p", { class: "note" }, note)),
    el("div", { class: "actions" }, actions),
  );
}

/**
 * @param {HTMLElement} heading From pageHeading().
 * @param {string} title
 */
export function retitle(heading, title) {
  document.title = `${title} · Tidemark`;
  fill(heading.getElementsByTagName("h1")[0], title);
}

/** @param {...Child} panels Side by side where there is room. */
export const columns = (...panels) => el("div", { class: "columns" }, ...panels);

/** Holds tiles. */
export const tileRow = () => el("dl", { class: "tiles" });

/**
 * @param {string} label
 * @param {Child | Child[]} value
 * @param {Child | Child[]} [detail]
 */
export function tile(label, value, detail) {
  return el("div", { class: "tile" }, el("dt", {}, label), el("dd", {}, value), el("dd", { class: "note" }, detail));
}

/**
 * A state in shape, word and colour.
 * @param {"info" | "warning" | "critical" | "check" | "mute"} tone
 * @param {string} text
 */
export const badge = (tone, text) => el("span", { class: `badge ${tone}` }, icon(tone), text);

/**
 * A line across the page.
 * @param {"info" | "warning"} tone
 * @param {Child | Child[]} text
 * @param {Child} [action]
 */
export const banner = (tone, text, action) =>
  el("div", { class: `banner ${tone}` }, icon(tone), el("span", {}, text), action);

/** @param {string} text */
export const faint = (text) => el("span", { class: "muted" }, text);

/**
 * @param {number} fraction
 * @param {string} [tone]
 */
export function bar(fraction, tone = "") {
  const level = el("span", { class: tone });
  level.style.width = `${Math.min(Math.max(fraction, 0), 1) * 100}%`;
  return el("span", { class: "bar" }, level);
}

/** @param {number | undefined} fraction How much of a limit is used. */
export function meter(fraction) {
  if (fraction === undefined || !Number.isFinite(fraction)) return ABSENT;
  const tone = fraction >= FULL ? "critical" : fraction >= NEARLY_FULL ? "warning" : "";
  return el("span", { class: "meter" }, bar(fraction, tone), el("span", {}, percent(fraction)));
}

/** @param {number | undefined} bytes Signed, so that the colour only repeats what the text says. */
export function changeText(bytes) {
  return el("span", { class: bytes && bytes > 0 ? "rise" : "muted" }, byteChange(bytes));
}

/**
 * A change, with a bar to compare it by.
 * @param {number} bytes
 * @param {number} largest The size that fills the bar.
 */
export function signedBar(bytes, largest) {
  return el(
    "span",
    { class: "meter open" },
    bar(Math.abs(bytes) / (largest || 1), bytes < 0 ? "fall" : ""),
    changeText(bytes),
  );
}

/**
 * The first few, and how many more there are.
 * @param {Child[]} items
 * @param {number} most
 * @param {number} [total]
 * @returns {Child[]}
 */
export function few(items, most, total = items.length) {
  const shown = items.slice(0, most).flatMap((item, i) => (i ? [", ", item] : [item]));
  return total > most ? [...shown, el("span", { class: "muted" }, ` and ${total - most} more`)] : shown;
}
