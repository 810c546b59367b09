// A chart's numbers in words: the legend below it, and the tooltip at the cursor.

import { el, fill } from "../lib/dom.js";
import { inUnit } from "../lib/format.js";
import { moment } from "../lib/time.js";
import { deleteMarkButton } from "../parts/actions.js";

/** @typedef {import("./plot.js").Line} Line */
/** @typedef {import("./plot.js").Plot} Plot */

const MOST_TOOLTIP_ROWS = 12;
const MOST_EVENTS = 4;

/** @param {{color: string, style?: string}} line */
function swatch({ color, style = "line" }) {
  const node = el("span", { class: `swatch ${style}` });
  node.style.color = `var(--${color})`;
  return node;
}

/** @param {import("./plot.js").TimeEvent} event */
function eventRow({ time, text, color }) {
  return el("li", {}, swatch({ color, style: "event" }), el("span", { class: "name" }, `${moment(time)}  ${text}`));
}

/** The events under a chart: the newest few, and all of them on request. */
function eventList() {
  const node = el("ul", { class: "events" });
  let expanded = false;

  /** @param {import("./plot.js").TimeEvent} event */
  function entry(event) {
    const row = eventRow(event);
    row.dataset.key = String(event.mark ?? event.time);
    if (event.mark !== undefined) row.append(deleteMarkButton(event.mark, event.text));
    return row;
  }

  /** @type {import("./plot.js").TimeEvent[]} */
  let all = [];

  function expand() {
    expanded = true;
    show(all);
  }

  /** @param {typeof all} events */
  function show(events) {
    all = events;
    const left = expanded ? 0 : Math.max(events.length - MOST_EVENTS, 0);
    const more = el("button", { type: "button", class: "all", onclick: expand }, `Show ${left} earlier`);
    fill(node, left > 0 && el("li", {}, more), events.slice(left).map(entry));
  }

  return { node, show };
}

/** @param {Plot} plot The last point at which anything was measured, or nearly: series arrive at different moments. */
function newestIndex({ lines }) {
  const measured = lines.filter((line) => line.style !== "dashed");
  return Math.max(0, ...measured.map((line) => line.values.findLastIndex((value) => value !== null)));
}

/**
 * @param {(name: string) => void} isolate Shows one line alone, or all again.
 */
export function legend(isolate) {
  const entries = el("ul", { class: "legend" });
  const events = eventList();

  /**
   * @param {Line} line
   * @param {string} isolated
   */
  function entry(line, isolated) {
    const toggle = el(
      "button",
      {
        type: "button",
        "aria-label": `Show only ${line.name}`,
        title: "Show only this",
        "aria-pressed": String(line.name === isolated),
        onclick: () => isolate(line.name),
      },
      swatch(line),
    );
    return el(
      "li",
      { class: isolated && line.name !== isolated ? "off" : null, "data-key": line.name },
      toggle,
      el(line.href ? "a" : "span", { class: "name", href: line.href, title: line.name }, line.name),
    );
  }

  return {
    node: el("div", {}, entries, events.node),
    /**
     * @param {Plot} plot
     * @param {string} isolated
     * @param {number | null} index The cursor's point; the newest, if null.
     */
    show(plot, isolated, index) {
      const at = index ?? newestIndex(plot);
      fill(
        entries,
        plot.lines.map((line) => {
          const value = line.values[at] ?? (index === null ? line.values[at - 1] : null);
          const item = entry(line, isolated);
          item.append(el("span", { class: "value" }, inUnit(value, plot.unit)));
          return item;
        }),
      );
      events.show(plot.events ?? []);
    },
  };
}

/**
 * @param {Plot} plot
 * @param {number} index
 * @param {Line | undefined} pointedAt
 */
export function tooltipContent({ grid, lines, unit, events = [] }, index, pointedAt) {
  const time = grid.times[index];
  const rows = lines
    .filter((line) => line.values[index] !== null)
    .sort((a, b) => Number(b.values[index]) - Number(a.values[index]))
    .filter((line, rank) => rank < MOST_TOOLTIP_ROWS || line === pointedAt)
    .map((line) =>
      el(
        "li",
        { class: line === pointedAt ? "pointed" : null },
        swatch(line),
        el("span", { class: "name" }, line.name),
        el("span", { class: "value" }, inUnit(line.values[index], unit)),
      ),
    );
  const near = events.filter((event) => Math.abs(event.time - time) <= 2 * grid.step).slice(0, MOST_EVENTS);
  return [
    el("strong", {}, moment(time, grid.step < 60)),
    el("ul", {}, rows.length ? rows : el("li", {}, "No samples"), near.map(eventRow)),
  ];
}
