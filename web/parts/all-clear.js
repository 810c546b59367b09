// What it means that no finding is open. Only a detector that runs, on enough history, has earned a green tick.

import { el, joined } from "../lib/dom.js";
import { counted, duration, number } from "../lib/format.js";
import { address } from "../lib/view.js";
import { addHostButton } from "./actions.js";
import { icon } from "./icon.js";
import { banner } from "./page.js";

/** @typedef {import("../lib/api.js").Detection} Detection */
/** @typedef {import("../lib/dom.js").Child} Child */

/** @param {{hosts: number, programs: number}} part */
const population = ({ hosts, programs }) =>
  joined([hosts && counted(hosts, "host"), programs && counted(programs, "program")], " and ").join("");

/** @param {number} count */
const mutedLink = (count) => el("a", { href: address(["findings"], { state: "muted" }) }, `${number(count)} muted`);

/**
 * @param {Detection} detection
 * @returns {[string, string] | undefined} Why the list cannot be trusted: a title, and a sentence.
 */
function troubleOf({ state, error }) {
  if (state === "off")
    return ["Detection is off", "The collector runs with --detect-interval 0, and looks for nothing."];
  if (state === "failing") return ["Detection is failing", `Its last pass stopped: ${error}`];
}

/** @param {Detection} detection For a list that has findings, which may be old. */
export function detectionBanner(detection) {
  const trouble = troubleOf(detection);
  return trouble && banner("warning", [el("strong", {}, `${trouble[0]}.`), " ", trouble[1]]);
}

/** @param {Detection} detection What the page's heading says of it. */
export function detectionNotes({ state, learning, muted }) {
  return [
    state !== "off" && population(learning) && `still learning ${population(learning)}`,
    muted > 0 && mutedLink(muted),
  ];
}

/**
 * @param {import("./icon.js").IconName} tone
 * @param {string} title
 * @param {...Child} content
 */
const calm = (tone, title, ...content) =>
  el(
    "div",
    { class: `calm ${tone}` },
    icon(tone),
    el("h2", {}, title),
    content.map((part) => (typeof part === "string" ? part && el("p", {}, part) : part)),
  );

/**
 * @param {Detection} detection
 * @param {{hasHosts: boolean, kinds: string[]}} fleet The titles of the kinds of finding.
 */
export function allClear(detection, { hasHosts, kinds }) {
  const { state, watched, learning, muted, after_seconds: after } = detection;
  const trouble = troubleOf(detection);
  if (!hasHosts)
    return calm(
      "info",
      "No host has reported yet",
      "Start a reporter, and it appears within seconds.",
      addHostButton(),
    );
  if (trouble) return calm("warning", ...trouble);
  if (state === "starting") return calm("clock", "Not looked yet", "The first pass of detection has not ended.");

  const lines = [
    population(watched) && `Watching ${population(watched)} for: ${kinds.join(", ")}.`,
    population(learning) && `Still learning ${population(learning)}: a leak needs ${duration(after)} of history.`,
  ];
  if (muted) return calm("mute", "All that is open is muted", el("p", {}, mutedLink(muted)), ...lines);
  if (!population(watched)) return calm("warning", "Nothing is watched", "No host is reporting now.");
  if (learning.hosts >= watched.hosts) return calm("clock", "Too early to tell", ...lines);
  return calm("check", "No open findings", ...lines);
}
