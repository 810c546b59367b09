// Building and updating DOM. Strings always become text, never markup.

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes */

const FOCUSABLE = "a[href], button, input, select, textarea, summary, [tabindex]";

/**
 * @param {Element} node
 * @param {Attributes} attributes A function is a listener ("onclick"); false and null leave an attribute out.
 */
function assign(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value === true) node.setAttribute(name, "");
    else if (value !== false && value != null) node.setAttribute(name, String(value));
  }
}

/** @param {(Child | Child[])[]} children */
function toNodes(children) {
  return children
    .flat()
    .filter((child) => child !== false && child != null)
    .map((child) => (child instanceof Node ? child : document.createTextNode(String(child))));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  assign(node, attributes);
  node.append(...toNodes(children));
  return node;
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  assign(node, attributes);
  node.append(...toNodes(children));
  return node;
}

/** @param {Element} control What makes it the same control after a refresh: its words, and the row that it is in. */
function identityOf(control) {
  const row = control.closest("[data-key]")?.getAttribute("data-key");
  return JSON.stringify([row, control.tagName, control.ariaLabel ?? control.textContent]);
}

/** @param {Element} node Takes the keyboard's place, though it is no control, so that Tab goes on from there. */
export function holdFocus(node) {
  if (!(node instanceof HTMLElement)) return;
  if (!node.matches(FOCUSABLE)) node.tabIndex = -1;
  node.focus({ preventScroll: true });
}

/**
 * Replaces parent's children. A refresh that changes nothing leaves them (and any selected text) alone. After one
 * that does, the focus is on the same control, wherever that has moved, or else on no control at all.
 * @param {Element} parent
 * @param {...(Child | Child[])} children
 */
export function fill(parent, ...children) {
  const nodes = toNodes(children);
  const old = parent.childNodes;
  if (nodes.length === old.length && nodes.every((node, i) => node.isEqualNode(old[i]))) return;

  const focused = document.activeElement;
  const identity = focused && focused !== parent && parent.contains(focused) && identityOf(focused);
  parent.replaceChildren(...nodes);
  if (identity)
    holdFocus([...parent.querySelectorAll(FOCUSABLE)].find((one) => identityOf(one) === identity) ?? parent);
}

/**
 * @param {Child[]} items
 * @param {string} separator
 * @returns {Child[]} The items that are present, with the separator between them.
 */
export function joined(items, separator) {
  return items.filter(Boolean).flatMap((item, i) => (i ? [separator, item] : [item]));
}
