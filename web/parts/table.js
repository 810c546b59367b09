// A table that sorts by any column and shows a page of rows at a time. Its order lives in the URL.

import { el, fill, holdFocus } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { change, follow, setting } from "../lib/view.js";
import { panel } from "./panel.js";

/** @typedef {import("../lib/dom.js").Child} Child */
/** @typedef {import("./panel.js").PanelOptions} PanelOptions */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string | number | null | undefined} value What it sorts by. Absent values come last.
 * @property {(row: Row) => Child | Child[]} [cell] What it shows; the value, unless given.
 * @property {boolean} [numeric] Aligned right, and sorted largest first.
 * @property {boolean} [largestFirst] Sorted so, though it is aligned left.
 * @property {boolean} [smallestFirst] Sorted so, though it is aligned right.
 * @property {boolean} [untitled] Only a screen reader gets its title, and it cannot be sorted by.
 * @property {boolean} [minor] On a narrow screen it goes on a second line of the row, with its title.
 * @property {boolean} [optional] Left out while no row has a value for it.
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {string} label
 * @property {Column<Row>[]} columns
 * @property {string} sortKey The setting that holds the order: a column's title in lower case, after "-" if descending.
 * @property {string} [order] The order when the URL has none; the rows' own, unless given.
 * @property {number} [pageSize]
 * @property {(row: Row) => string} [key] Tells a row from the others after a refresh; its text values, unless given.
 */

/**
 * @template Row
 * @typedef {{node: HTMLElement, show: (rows: Row[]) => void, redraw: () => void}} Table
 */

const collator = new Intl.Collator("en", { numeric: true });
const MORE_ROWS = 200;

/** @param {{title: string}} column */
const nameOf = (column) => column.title.toLowerCase().replaceAll(" ", "_");

/** @param {{numeric?: boolean, minor?: boolean}} column */
const classOf = ({ numeric, minor }) => [numeric && "numeric", minor && "minor"].filter(Boolean).join(" ") || null;

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>} column
 * @param {boolean} descending
 */
function sorted(rows, column, descending) {
  return [...rows].sort((left, right) => {
    const a = column.value(left);
    const b = column.value(right);
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    const order = typeof a === "number" && typeof b === "number" ? a - b : collator.compare(String(a), String(b));
    return descending ? -order : order;
  });
}

/**
 * @template Row
 * @param {TableOptions<Row>} options
 * @param {AbortSignal} signal
 * @returns {Table<Row>}
 */
export function table({ label, columns, sortKey, order: defaultOrder = "", pageSize = 50, key }, signal) {
  /** @type {Row[]} */
  let rows = [];
  let shown = pageSize;
  const order = () => setting(sortKey) || defaultOrder;

  /** @param {Column<Row>} column */
  function sortBy(column) {
    const [first, second] = (column.numeric && !column.smallestFirst) || column.largestFirst ? ["-", ""] : ["", "-"];
    change({ [sortKey]: (order() === first + nameOf(column) ? second : first) + nameOf(column) });
  }

  function showMore() {
    const firstNew = shown;
    shown += Math.min(4 * pageSize, MORE_ROWS);
    render();
    holdFocus(body.rows[firstNew].querySelector("a") ?? body);
  }

  /**
   * @param {Row} row
   * @param {Column<Row>[]} present
   */
  function rowNode(row, present) {
    const texts = () => columns.map((column) => column.value(row)).filter((value) => typeof value === "string");
    const cells = present.map((column) =>
      el(
        "td",
        { class: classOf(column), "data-title": !column.untitled && column.title },
        (column.cell ?? column.value)(row),
      ),
    );
    return el("tr", { "data-key": key?.(row) ?? texts().join("\n") }, cells);
  }

  const headings = columns.map((column) =>
    el(
      "th",
      { scope: "col", class: classOf(column) },
      column.untitled
        ? el("span", { class: "unseen" }, column.title)
        : el("button", { type: "button", onclick: () => sortBy(column) }, column.title),
    ),
  );
  const headingRow = el("tr");
  const body = el("tbody");
  const more = el("button", { type: "button", class: "more", onclick: showMore });

  function render() {
    const descending = order().startsWith("-");
    const by = columns.find((column) => nameOf(column) === order().replace(/^-/, ""));
    const present = columns.filter((column) => !column.optional || rows.some((row) => column.value(row) != null));
    const wanted = headings.filter((_, i) => present.includes(columns[i]));
    if (wanted.length !== headingRow.children.length || wanted.some((heading) => !heading.parentNode))
      headingRow.replaceChildren(...wanted);
    headings.forEach((heading, i) => {
      heading.ariaSort = columns[i] === by ? (descending ? "descending" : "ascending") : null;
    });
    fill(
      body,
      (by ? sorted(rows, by, descending) : rows).slice(0, shown).map((row) => rowNode(row, present)),
    );
    more.hidden = rows.length <= shown;
    more.textContent = `Show more (${number(rows.length - shown)} left)`;
  }

  follow([sortKey], render, signal);
  const grid = el("table", { "aria-label": label }, el("thead", {}, headingRow), body);
  return {
    node: el("div", {}, el("div", { class: "table-scroll" }, grid), more),
    redraw: render,
    /** @param {Row[]} latest */
    show(latest) {
      rows = latest;
      render();
    },
  };
}

/**
 * @template Row
 * @param {PanelOptions & Omit<TableOptions<Row>, "label"> & {title: string, empty?: string}} options
 * @param {AbortSignal} signal
 * @param {(range: import("../lib/time.js").Range, signal: AbortSignal) => Promise<Row[]>} load
 */
export function tablePanel(options, signal, load) {
  const { node, show } = table({ ...options, label: options.title }, signal);
  return panel(options, node, signal, async (range, run) => {
    const rows = await load(range, run);
    show(rows);
    return rows.length ? undefined : (options.empty ?? "None.");
  });
}

/**
 * A table that the setting "q" filters without asking the collector again. Every word typed must be in a row's text.
 * @template Row
 * @param {TableOptions<Row>} options
 * @param {(row: Row) => string} textOf
 * @param {AbortSignal} signal
 */
export function filteredTable(options, textOf, signal) {
  const inner = table(options, signal);
  const nothing = el("p", { class: "notice", role: "status" });
  /** @type {Row[]} */
  let rows = [];

  function render() {
    const words = setting("q").toLowerCase().split(/\s+/);
    const kept = rows.filter((row) => words.every((word) => textOf(row).toLowerCase().includes(word)));
    inner.show(kept);
    nothing.hidden = kept.length > 0;
    nothing.textContent = `Nothing matches “${setting("q")}”.`;
  }

  follow(["q"], render, signal);
  return {
    node: el("div", {}, inner.node, nothing),
    /** @param {Row[]} latest */
    show(latest) {
      rows = latest;
      render();
    },
  };
}
