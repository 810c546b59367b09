// A card that loads its own data, and has the states that go with that: loading, empty, error and stale.

import { el, fill } from "../lib/dom.js";
import { allowPrompt, ApiError, TokenNeeded } from "../lib/http.js";
import { poll, refreshAll } from "../lib/poll.js";
import { now, timeOfDay } from "../lib/time.js";
import { icon } from "./icon.js";

/** @typedef {import("../lib/dom.js").Child} Child */
/** @typedef {import("../lib/time.js").Range} Range */

/**
 * @typedef {object} PanelOptions
 * @property {string} [title]
 * @property {Child} [note] A line under the title.
 * @property {Child[]} [actions]
 * @property {string[]} [keys] The settings whose change reloads it, besides the range.
 * @property {boolean} [optional] Takes no room until it has something to show.
 * @property {boolean} [bare] Has no frame: its content brings its own.
 */

/** @typedef {(range: Range, signal: AbortSignal) => Promise<string | void>} Load Returns why it is empty, if it is. */

const NOT_BEGUN = "This range has not begun yet.";

/** @type {Map<Element, {loadedAt: number, reason: string}>} */
const stalePanels = new Map();

/** Says, once for the whole page, that what is shown is no longer being refreshed. */
export const staleBanner = el("div", { class: "banner warning", role: "status", hidden: true });

function showStaleness() {
  const [oldest] = [...stalePanels.values()].sort((a, b) => a.loadedAt - b.loadedAt);
  staleBanner.hidden = !oldest;
  if (!oldest) return;
  const text = ` What you see is from ${timeOfDay(oldest.loadedAt, true)}. ${oldest.reason}`;
  fill(staleBanner, icon("warning"), el("span", {}, el("strong", {}, "Stale data."), text), retryButton("Try again"));
}

/** @param {string} label */
function retryButton(label) {
  function retry() {
    allowPrompt();
    refreshAll();
  }
  return el("button", { type: "button", onclick: retry }, label);
}

/** @param {unknown} error */
export function reasonOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {unknown} error */
function errorNotice(error) {
  const needsToken = error instanceof TokenNeeded;
  const isFinal = error instanceof ApiError && [400, 404].includes(error.status);
  return el(
    "div",
    { class: "notice error", role: "alert" },
    icon("warning"),
    el("p", {}, reasonOf(error)),
    !isFinal && retryButton(needsToken ? "Enter a token" : "Try again"),
  );
}

/**
 * A card with nothing to load.
 * @param {PanelOptions} options
 * @param {...Child} content
 */
export function card({ title, note, actions = [], bare }, ...content) {
  const heading =
    title &&
    el(
      "header",
      {},
      el("div", {}, el("h2", {}, title), note && el("p", { class: "note" }, note)),
      el("div", { class: "actions" }, actions),
    );
  return el("section", { class: bare ? "panel" : "panel card", "aria-label": title }, heading, ...content);
}

/**
 * @param {PanelOptions} options
 * @param {Node} content Built once; load() fills it.
 * @param {AbortSignal} signal
 * @param {Load} load
 */
export function panel(options, content, signal, load) {
  const notice = el("div");
  const body = el("div", { class: "panel-body" }, content);
  const node = card(options, notice, body);
  let loadedAt = 0;

  /**
   * @param {"loading" | "ready" | "empty" | "error"} state
   * @param {Child} [message]
   */
  function show(state, message) {
    node.dataset.state = state;
    node.hidden = Boolean(options.optional) && state !== "ready" && state !== "error";
    body.hidden = state !== "ready";
    fill(notice, message);
  }

  /** @param {string} [reason] */
  function setStale(reason) {
    if (reason) stalePanels.set(node, { loadedAt, reason });
    else stalePanels.delete(node);
    node.classList.toggle("stale", Boolean(reason));
    showStaleness();
  }

  show("loading", el("div", { class: "notice loading", role: "status" }, "Loading…"));
  signal.addEventListener("abort", () => setStale());
  poll(options.keys ?? [], signal, async (run) => {
    if (run.viewChanged) {
      loadedAt = 0; // What is shown belongs to another view: it cannot stand in for a failed load.
      node.ariaBusy = "true";
    }
    try {
      const emptyBecause = await load(run.range, run.signal);
      loadedAt = now();
      setStale();
      const isAhead = run.range.start > now();
      if (emptyBecause) show("empty", el("p", { class: "notice" }, isAhead ? NOT_BEGUN : emptyBecause));
      else show("ready");
    } catch (error) {
      if (run.signal.aborted) return;
      if (!(error instanceof ApiError)) console.error(error);
      setStale(loadedAt ? reasonOf(error) : undefined);
      if (!loadedAt) show("error", errorNotice(error));
    }
    node.ariaBusy = "false";
  });
  return node;
}

/**
 * Lines across the page, which take no room while there are none.
 * @param {string[]} keys
 * @param {AbortSignal} signal
 * @param {(range: Range, signal: AbortSignal) => Promise<Child[]>} load
 */
export function bannerPanel(keys, signal, load) {
  const node = el("div", { class: "stack" });
  return panel({ bare: true, optional: true, keys }, node, signal, async (range, run) => {
    fill(node, await load(range, run));
    return node.childElementCount ? undefined : "Nothing to say.";
  });
}
