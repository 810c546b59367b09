// Choosing the time range and zone.

import { el, fill } from "../lib/dom.js";
import * as time from "../lib/time.js";
import { change, follow, RANGE_KEYS, setting } from "../lib/view.js";
import { field, iconButton } from "./controls.js";
import { formDialog } from "./dialog.js";
import { icon } from "./icon.js";

/** @param {number} direction By half the range; one that would reach the present becomes live again. */
function shift(direction) {
  const { start, end } = time.currentRange();
  const by = (direction * (end - start)) / 2;
  moveTo(start + by, end + by);
}

function zoomOut() {
  const { start, end, live } = time.currentRange();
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

function chooseRange() {
  const { start, end } = time.currentRange();
  const [from, to] = [start, end].map((moment) =>
    el("input", { type: "datetime-local", step: 1, required: true, value: time.toLocalText(moment) }),
  );
  const zone = zoneSelect();
  let typed = false;
  for (const input of [from, to]) input.addEventListener("input", () => (typed = true));

  // The zone applies at once, as typed dates are read in it.
  zone.addEventListener("change", () => {
    change({ tz: zone.value });
    if (!typed) [from.value, to.value] = [start, end].map(time.toLocalText);
  });

  /** @param {string} range */
  function usePreset(range) {
    change({ range, from: null, to: null });
    node.close();
  }

  function useDates() {
    if (!typed) return;
    const [first, last] = [from, to].map((input) => time.fromLocalText(input.value));
    if (!(first < last)) throw new Error("The range must end after it starts.");
    time.zoomTo(first, last);
  }

  const presets = time.PRESETS.map((preset) =>
    el(
      "button",
      { type: "button", "aria-pressed": String(preset === time.preset()), onclick: () => usePreset(preset) },
      time.describeRange(time.lastSeconds(time.parseSpan(preset))),
    ),
  );
  const node = formDialog(
    { title: "Time range", verb: "Apply" },
    [
      el("div", { class: "presets" }, presets),
      el("div", { class: "field-row" }, field("From", from), field("To", to)),
      field("Time zone", zone),
    ],
    useDates,
  );
  (presets.find((one) => one.ariaPressed === "true") ?? presets[0]).focus();
}

/** @param {AbortSignal} signal */
export function rangePicker(signal) {
  const current = el("button", { type: "button", class: "range", "aria-haspopup": "dialog", onclick: chooseRange });
  const later = iconButton("right", "Later", () => shift(1));
  follow(
    [...RANGE_KEYS, "tz"],
    () => {
      const range = time.currentRange();
      const zone = setting("tz") && el("span", { class: "muted" }, time.zone());
      fill(
        current,
        icon("clock"),
        el("span", { class: "unseen" }, "Time range: "),
        time.describeRange(range),
        zone,
        icon("down"),
      );
      later.disabled = range.live;
    },
    signal,
  );
  return el(
    "div",
    { class: "button-group" },
    iconButton("left", "Earlier", () => shift(-1)),
    current,
    later,
    iconButton("zoomOut", "Zoom out", zoomOut),
  );
}
