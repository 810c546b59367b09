// Choosing the time range and zone.

import { el, fill } from "../lib/dom.js";
import * as time from "../lib/time.js";
import { change, follow, RANGE_KEYS, setting } from "../lib/view.js";
import { field, iconButton } from "./controls.js";
import { formDialog } from "./dialog.js";
import { icon } from "./icon.js";

/** @typedef {import("../lib/time.js").Range} Range */

/**
 * @param {Range} range
 * @param {number} direction By half the range; one that would reach the present becomes live again.
 */
function shift({ start, end }, direction) {
  const by = (direction * (end - start)) / 2;
  moveTo(start + by, end + by);
}

/** @param {Range} range */
function zoomOut({ start, end, live }) {
  const half = (end - start) / 2;
  if (live) moveTo(start - 2 * half, end + 1);
  else moveTo(start - half, end + half);
}

/**
 * @param {number} start
 * @param {number} end
 */
function moveTo(start, end) {
  if (end < time.now()) return time.zoomTo(start, end);
  const range = time.PRESETS.find((preset) => time.parseSpan(preset) >= end - start - 2) ?? time.PRESETS.at(-1);
  change({ range, from: null, to: null });
}

function zoneSelect() {
  const zones = new Set(["UTC", time.zone(), ...Intl.supportedValuesOf("timeZone")]);
  const select = el(
    "select",
    {},
    el("option", { value: "" }, `This browser's (${Intl.DateTimeFormat().resolvedOptions().timeZone})`),
    [...zones].map((zone) => el("option", {}, zone)),
  );
  select.value = setting("tz") && time.zone();
  return select;
}

/** @param {Range} shown Nothing changes until a preset or Apply is pressed. */
function chooseRange(shown) {
  const zone = zoneSelect();
  const dates = () => [shown.start, shown.end].map((moment) => time.toLocalText(moment, zone.value));
  const [from, to] = dates().map((value) => el("input", { type: "datetime-local", step: 1, required: true, value }));
  let typed = false;
  for (const input of [from, to]) input.addEventListener("input", () => (typed = true));
  zone.addEventListener("change", () => {
    if (!typed) [from.value, to.value] = dates();
  });

  /** @param {string} range */
  function usePreset(range) {
    change({ range, from: null, to: null, tz: zone.value });
    node.close();
  }

  function apply() {
    const [first, last] = [from, to].map((input) => time.fromLocalText(input.value, zone.value));
    if (typed && !(first < last)) throw new Error("The range must end after it starts.");
    change({ ...(typed && time.rangeSettings(first, last)), tz: zone.value });
  }

  const presets = time.PRESETS.map((preset) =>
    el(
      "button",
      { type: "button", "aria-pressed": String(preset === shown.preset), onclick: () => usePreset(preset) },
      time.describePreset(preset),
    ),
  );
  const node = formDialog(
    { title: "Time range", verb: "Apply" },
    [
      el("div", { class: "presets" }, presets),
      el("div", { class: "field-row" }, field("From", from), field("To", to)),
      field("Time zone", zone),
    ],
    apply,
  );
  (presets.find((one) => one.ariaPressed === "true") ?? presets[0]).focus();
}

/**
 * The default range depends on the collector's age, so it is written into the URL, which then reopens the same view.
 * @param {AbortSignal} signal
 * @param {{name: string, range: () => Range}} [own] The page's own range, which it shows when the URL has none.
 */
export function rangePicker(signal, own) {
  const isOwn = () => own !== undefined && !time.hasRange();
  const shown = () => (own && isOwn() ? own.range() : time.chosenRange());
  const current = el("button", {
    type: "button",
    class: "range",
    "aria-haspopup": "dialog",
    onclick: () => chooseRange(shown()),
  });
  const later = iconButton("right", "Later", () => later.ariaDisabled === "true" || shift(shown(), 1));
  const reset = iconButton("reset", own ? `Reset to ${own.name.toLowerCase()}` : "Reset to now", () => {
    current.focus();
    change({ range: null, from: null, to: null });
  });
  const node = el(
    "div",
    { class: "button-group" },
    iconButton("left", "Earlier", () => shift(shown(), -1)),
    current,
    later,
    iconButton("zoomOut", "Zoom out", () => zoomOut(shown())),
  );

  function render() {
    const range = shown();
    const zone = setting("tz") && el("span", { class: "muted" }, time.zone());
    const name = isOwn() ? own?.name : time.describeRange(range);
    fill(current, icon("clock"), el("span", { class: "unseen" }, "Time range: "), name, zone, icon("down"));
    later.ariaDisabled = String(isOwn() || range.end >= time.now() - 1); // A disabled button would drop the focus.
    if (own ? time.hasRange() : !range.preset) node.append(reset);
    else reset.remove();
    if (!own && !time.hasRange()) change({ range: range.preset, from: null, to: null }, { replace: true });
  }

  follow([...RANGE_KEYS, "tz"], render, signal);
  return node;
}
