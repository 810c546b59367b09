// Buttons and inputs. Those that hold view state read it from the URL and write it back.

import { el, fill } from "../lib/dom.js";
import { change, follow, setting } from "../lib/view.js";
import { icon } from "./icon.js";

const TYPING_PAUSE_MS = 150;
const COPIED_MS = 2000;

/**
 * @param {import("./icon.js").IconName} name
 * @param {string} label
 * @param {() => void} onclick
 */
export function button(name, label, onclick) {
  return el("button", { type: "button", onclick }, icon(name), label);
}

/**
 * @param {import("./icon.js").IconName} name
 * @param {string} label
 * @param {() => void} onclick
 */
export function iconButton(name, label, onclick) {
  return el("button", { type: "button", class: "square", "aria-label": label, title: label, onclick }, icon(name));
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  return el("label", { class: "field" }, el("span", {}, label), control);
}

/**
 * The box for the setting "q".
 * @param {string} label
 * @param {AbortSignal} signal
 */
export function filterBox(label, signal) {
  let timer = 0;
  const input = el("input", { type: "search", placeholder: label, "aria-label": label, spellcheck: "false" });
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || change({ q: input.value }, { replace: true }), TYPING_PAUSE_MS);
  });
  follow(["q"], () => (input.value = setting("q")), signal);
  return input;
}

/**
 * @param {string} key
 * @param {Record<string, string>} options Values and their names.
 * @returns {string} The setting if it is one of them, else the first.
 */
export function chosen(key, options) {
  return Object.hasOwn(options, setting(key)) ? setting(key) : Object.keys(options)[0];
}

/**
 * A row of buttons, of which one is pressed.
 * @param {string} label
 * @param {string} key
 * @param {Record<string, string>} options
 * @param {AbortSignal} signal
 */
export function segmented(label, key, options, signal) {
  const buttons = Object.entries(options).map(([value, name], i) =>
    el("button", { type: "button", value, onclick: () => change({ [key]: i ? value : null }) }, name),
  );
  follow([key], () => buttons.forEach((one) => (one.ariaPressed = String(one.value === chosen(key, options)))), signal);
  return el("div", { class: "segmented", role: "group", "aria-label": label }, buttons);
}

/**
 * @param {string} label
 * @param {string} key
 * @param {Record<string, string>} options
 * @param {AbortSignal} signal
 */
export function dropdown(label, key, options, signal) {
  const select = el(
    "select",
    { "aria-label": label, onchange: () => change({ [key]: select.value }) },
    Object.entries(options).map(([value, name]) => el("option", { value }, name)),
  );
  follow([key], () => (select.value = chosen(key, options)), signal);
  return select;
}

/**
 * A dropdown that filters by a setting, and whose choices come later. It is hidden while it has none.
 * @param {string} label Such as "Kind".
 * @param {string} key
 * @param {AbortSignal} signal
 */
export function filterDropdown(label, key, signal) {
  const node = el("select", { "aria-label": label, onchange: () => change({ [key]: node.value }) });
  /** @type {Record<string, string>} */
  let choices = {};

  function render() {
    const value = setting(key);
    const all = Object.entries({ ...(value && { [value]: value }), ...choices });
    fill(
      node,
      el("option", { value: "" }, `Any ${label.toLowerCase()}`),
      all.map(([choice, name]) => el("option", { value: choice }, name)),
    );
    node.value = value;
    node.hidden = !all.length;
  }

  follow([key], render, signal);
  return {
    node,
    /** @param {Record<string, string>} latest Values and their names. */
    offer(latest) {
      choices = latest;
      render();
    },
  };
}

/**
 * @param {string} text
 * @param {HTMLElement} near
 */
async function copy(text, near) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Over plain HTTP there is no navigator.clipboard. The box goes beside the button, as a dialog makes all else inert.
  const box = el("textarea", { class: "unseen" }, text);
  near.after(box);
  box.select();
  const copied = document.execCommand("copy");
  box.remove();
  near.focus();
  if (!copied) throw new Error("the browser refused");
}

/**
 * @param {string} text
 * @param {string} [label]
 */
export function copyButton(text, label = "Copy") {
  const node = el("button", { type: "button", "aria-live": "polite" }, icon("copy"), label);
  node.addEventListener("click", async () => {
    const done = await copy(text, node).then(
      () => true,
      () => false,
    );
    fill(node, icon(done ? "check" : "warning"), done ? "Copied" : "Not copied");
    setTimeout(() => fill(node, icon("copy"), label), COPIED_MS);
  });
  return node;
}

/** @param {string} command */
export function commandBox(command) {
  return el("div", { class: "command" }, el("code", {}, command), copyButton(command));
}
