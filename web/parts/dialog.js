// Modal dialogs. The browser's own element traps the focus, closes on Escape and gives the focus back.

import { el } from "../lib/dom.js";
import { field, iconButton } from "./controls.js";
import { reasonOf } from "./panel.js";

/** @typedef {import("../lib/dom.js").Child} Child */

/**
 * @param {string} label
 * @param {...Child} content
 */
export function modal(label, ...content) {
  const node = el("dialog", { "aria-label": label }, el("div", { class: "dialog-body" }, ...content));
  node.addEventListener("close", () => node.remove());
  node.addEventListener("mousedown", (event) => event.target === node && node.close()); // The backdrop.
  document.body.append(node);
  node.showModal();
  return node;
}

/**
 * @param {string} title
 * @param {...Child} content
 */
export function dialog(title, ...content) {
  const heading = el(
    "header",
    {},
    el("h2", {}, title),
    iconButton("close", "Close", () => node.close()),
  );
  const node = modal(title, heading, ...content);
  return node;
}

/**
 * A dialog that stays open, with the reason, until its action succeeds.
 * @param {{title: string, verb: string, danger?: boolean, problem?: string}} options
 * @param {Child[]} content
 * @param {() => Promise<void> | void} action
 */
export function formDialog({ title, verb, danger, problem }, content, action) {
  const error = el("p", { class: "form-error", role: "alert" }, problem);
  const submit = el("button", { type: "submit", class: danger ? "danger" : "primary" }, verb);
  const cancel = el("button", { type: "button", onclick: () => node.close() }, "Cancel");
  const form = el("form", {}, content, error, el("footer", {}, cancel, submit));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (submit.ariaDisabled === "true") return;
    submit.ariaDisabled = "true"; // A disabled button would drop the focus.
    try {
      await action();
      node.close();
    } catch (failure) {
      error.textContent = reasonOf(failure);
    }
    submit.ariaDisabled = "false";
  });
  const node = dialog(title, form);
  form.querySelector("input")?.focus();
  return node;
}

/**
 * @param {string} label
 * @param {HTMLInputElement} input
 */
export function checkbox(label, input) {
  return el("label", { class: "checkbox" }, input, label);
}

/** @type {import("../lib/http.js").TokenPrompt} */
export function askForToken({ admin, refused }) {
  const input = el("input", { type: "password", required: true, autocomplete: "current-password", pattern: "[ -~]+" });
  const remember = el("input", { type: "checkbox" });
  const why = admin
    ? "This change needs the collector's admin token."
    : "This collector needs its read or admin token.";
  const options = {
    title: admin ? "Admin token" : "Read token",
    verb: "Continue",
    problem: refused ? "The collector refused that token." : "",
  };
  return new Promise((resolve) => {
    const content = [el("p", {}, why), field("Token", input), checkbox("Remember it in this browser", remember)];
    formDialog(options, content, () =>
      resolve({ token: input.value.trim(), remember: remember.checked }),
    ).addEventListener("close", () => resolve(null));
  });
}
