// The answer of `tidemark why`, as a finding holds it: each suspect with its share, and its stack.

import { el, joined } from "../lib/dom.js";
import { bytes, duration, growth, percent } from "../lib/format.js";
import { ago } from "../lib/time.js";
import { badge, bar, faint } from "./page.js";
import { card } from "./panel.js";

/** @typedef {{function?: string, file?: string, line?: number, module?: string, offset?: number}} Frame */

/**
 * @typedef {object} Suspect
 * @property {number} share
 * @property {"confirmed" | "likely"} confidence
 * @property {number} [block_bytes]
 * @property {string} [type]
 * @property {Frame[]} [stack] The innermost first.
 */

/**
 * @typedef {object} Why
 * @property {"found" | "candidates" | "no_growth"} verdict
 * @property {number} [bytes_per_second]
 * @property {number} [pid]
 * @property {number} [watched_seconds]
 * @property {Suspect[]} [suspects]
 * @property {string[]} [notes]
 */

const TITLE = "Where it comes from";
const VERDICTS = {
  found: "",
  candidates: "No suspect could be confirmed. These are the candidates.",
  no_growth: "The process did not grow while it was watched.",
};

/** @param {Frame} frame Without symbols it has only a module and an offset. */
function frameRow({ function: name, file, line, module = "?", offset }) {
  const address = offset === undefined ? module : `${module}+0x${offset.toString(16)}`;
  const source = file ? joined([file, line], ":").join("") : name && module !== "?" && module;
  return el("li", {}, el("span", {}, name ?? address), source && faint(source));
}

/** @param {Suspect} suspect */
function suspectRow({ share, confidence, block_bytes: block, type, stack = [] }) {
  return el(
    "li",
    {},
    el(
      "div",
      { class: "suspect" },
      el("span", { class: "meter" }, bar(share), el("strong", {}, percent(share))),
      confidence === "confirmed" ? badge("check", "Confirmed") : badge("info", "Likely"),
      type && el("code", {}, type),
      block !== undefined && faint(`in blocks of ${bytes(block)}`),
    ),
    stack.length > 0 && el("ol", { class: "frames", "aria-label": "Stack, innermost first" }, stack.map(frameRow)),
  );
}

/** @param {Why} why */
function answerCard({ verdict, bytes_per_second: speed, pid, watched_seconds: watched, suspects = [], notes = [] }) {
  const facts = [pid && `pid ${pid}`, watched && `watched for ${duration(watched)}`, speed && growth(speed)];
  return card(
    { title: TITLE, note: joined(facts, " · ").join("") },
    el(
      "div",
      { class: "prose" },
      VERDICTS[verdict] && el("p", {}, VERDICTS[verdict]),
      suspects.length > 0 && el("ol", { class: "suspects" }, suspects.map(suspectRow)),
      notes.map((note) => el("p", { class: "note" }, note)),
    ),
  );
}

/** @param {import("../lib/api.js").Finding} finding Returns false if its reporter was never asked. */
export function whyCard({ evidence: { why, why_error: error, why_asked_at: asked } }) {
  if (why) return answerCard(why);
  const text = error ? `It could not be examined: ${error}` : asked && `Its reporter was asked to look ${ago(asked)}.`;
  return Boolean(text) && card({ title: TITLE }, el("p", { class: "prose" }, text));
}
