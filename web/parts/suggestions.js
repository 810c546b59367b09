// A list of choices under a text box, worked by arrow keys, Enter and Escape, or by the mouse.

import { el, fill } from "../lib/dom.js";

/** @typedef {{text: string, detail?: string, choose: () => void}} Suggestion */

/**
 * @param {HTMLElement} input Keeps the focus throughout.
 * @param {{id: string, preselect: boolean}} options With preselect, Enter takes the first without an arrow key.
 */
export function suggestions(input, { id, preselect }) {
  const node = el("ul", { id, class: "suggestions", role: "listbox", "aria-label": "Suggestions", hidden: true });
  /** @type {Suggestion[]} */
  let items = [];
  let active = -1;

  /** @param {number} index */
  function activate(index) {
    active = index;
    [...node.children].forEach((option, i) => (option.ariaSelected = String(i === index)));
    if (items[index]) input.setAttribute("aria-activedescendant", `${id}-${index}`);
    else input.removeAttribute("aria-activedescendant");
    node.children[index]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {Suggestion[]} latest */
  function show(latest) {
    items = latest;
    fill(
      node,
      items.map(({ text, detail }, i) =>
        el("li", { id: `${id}-${i}`, role: "option" }, el("span", {}, text), el("span", { class: "muted" }, detail)),
      ),
    );
    node.hidden = !items.length;
    activate(preselect ? 0 : -1);
  }

  node.addEventListener("mousedown", (event) => {
    event.preventDefault();
    items[[...node.children].findIndex((option) => option.contains(/** @type {Node} */ (event.target)))]?.choose();
  });
  input.addEventListener("keydown", (event) => {
    if (!items.length) return;
    if (event.key === "ArrowDown") activate((active + 1) % items.length);
    else if (event.key === "ArrowUp") activate((Math.max(active, 0) + items.length - 1) % items.length);
    else if (event.key === "Enter" && items[active]) items[active].choose();
    else if (event.key === "Escape" && !preselect) show([]);
    else return;
    event.preventDefault();
  });
  input.setAttribute("aria-controls", id);
  input.setAttribute("aria-autocomplete", "list");
  return { node, show };
}
