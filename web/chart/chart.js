// The one chart. All on a page share a cursor; dragging over any, or its keys, set the page's time range.

import { el, fill } from "../lib/dom.js";
import { hasData } from "../lib/series.js";
import { zone, zoomTo } from "../lib/time.js";
import { address, change, follow, onChange, setting } from "../lib/view.js";
import { icon } from "../parts/icon.js";
import { panel } from "../parts/panel.js";
import { drawEvents, layers, looks } from "./plot.js";
import { legend, tooltipContent } from "./readout.js";
import { selectByTouch } from "./touch.js";
import { uPlot } from "./uplot.js";

/** @typedef {import("./plot.js").Plot} Plot */
/** @typedef {import("../parts/panel.js").PanelOptions} PanelOptions */

const DARK = matchMedia("(prefers-color-scheme: dark)");
const KEYS_HELP = "Arrow keys move the cursor, Shift and arrows select, Enter zooms.";
const LEAST_DRAG_PX = 4;
const TOOLTIP_GAP_PX = 14;
const KEY_ZOOM_POINTS = 10;

class Chart {
  /** @type {Plot | null} */
  #plot = null;
  /** @type {uPlot | null} */
  #canvas = null;
  /** @type {ReturnType<typeof layers>} */
  #layers = [];
  /** What the canvas was built for. While that holds, only its data is replaced. */
  #build = "";
  /** The setting that names the one line to show. */
  #isolationKey;
  /** @type {number | null} Where a selection by keyboard began. */
  #anchor = null;
  #height;
  #frame;
  #tooltip = el("div", { class: "tooltip", role: "status", hidden: true });
  #legend = legend((name) => change({ [this.#isolationKey]: this.#isolated === name ? null : name }));

  /**
   * @param {string} label
   * @param {number} height
   * @param {AbortSignal} signal
   */
  constructor(label, height, signal) {
    this.#height = height;
    this.#isolationKey = `only_${label.toLowerCase().replace(/\W+/g, "_")}`;
    this.#frame = el(
      "div",
      {
        class: "plot",
        tabindex: 0,
        role: "application",
        "aria-roledescription": "chart",
        "aria-label": `${label}. ${KEYS_HELP}`,
        onkeydown: (event) => this.#onKey(event),
        onblur: () => this.#moveCursor(null),
      },
      this.#tooltip,
    );
    this.#frame.style.height = `${height}px`;
    this.node = el("div", { class: "chart" }, this.#frame, this.#legend.node);

    const resizes = new ResizeObserver(() => this.#render());
    resizes.observe(this.#frame);
    onChange(() => this.#moveCursor(null), signal); // A selection left standing would hold back the next view.
    follow([this.#isolationKey], () => this.#render(), signal);
    DARK.addEventListener("change", () => this.#render(), { signal });
    signal.addEventListener("abort", () => {
      resizes.disconnect();
      this.#canvas?.destroy();
    });
  }

  get #isolated() {
    const name = setting(this.#isolationKey);
    return this.#plot?.lines.some((line) => line.name === name) ? name : "";
  }

  /** @param {Plot} plot */
  draw(plot) {
    if (this.#canvas?.select.width) return; // A refresh must not move the data under a selection.
    this.#plot = { ...plot, events: plot.events?.sort((a, b) => a.time - b.time) };
    this.#render();
  }

  #render() {
    const plot = this.#plot;
    if (!plot) return;
    this.#legend.show(plot, this.#isolated, null);
    const size = { width: this.#frame.clientWidth, height: this.#height };
    if (!size.width) return; // Hidden: the observer calls again.

    this.#layers = layers(plot.lines.filter((line) => !this.#isolated || line.name === this.#isolated));
    const lines = this.#layers.map(({ line }) => line);
    const data = /** @type {uPlot.AlignedData} */ ([plot.grid.times, ...this.#layers.map(({ heights }) => heights)]);
    const hasEvents = Boolean(plot.events?.length);
    const build = JSON.stringify([
      lines.map((line) => [line.color, line.style]),
      plot.unit,
      hasEvents,
      DARK.matches,
      zone(),
    ]);
    if (this.#canvas && build === this.#build) {
      if (size.width !== this.#canvas.width) this.#canvas.setSize(size);
      this.#canvas.setData(data);
      return;
    }
    this.#build = build;
    this.#canvas?.destroy();
    this.#canvas = new uPlot(
      { ...size, ...looks(lines, plot.unit, hasEvents), ...this.#behaviour() },
      data,
      this.#frame,
    );
  }

  /** @returns {Partial<uPlot.Options>} */
  #behaviour() {
    return {
      cursor: {
        y: false,
        points: { show: false },
        drag: { setScale: false, dist: LEAST_DRAG_PX },
        bind: { dblclick: () => null },
        sync: { key: "page", filters: { pub: (type) => type === "mousemove", sub: () => true } },
      },
      hooks: {
        init: [selectByTouch],
        draw: [(canvas) => drawEvents(canvas, this.#plot?.events ?? [])],
        setCursor: [(canvas) => this.#showReadout(canvas)],
        setSelect: [(canvas) => this.#zoomToSelection(canvas)],
      },
    };
  }

  /** @param {uPlot} canvas */
  #zoomToSelection(canvas) {
    const { left, width } = canvas.select;
    canvas.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    this.#anchor = null;
    if (!this.#plot || width < 1) return;
    // A point stands for the step that ends at it, so the first one's step is taken in.
    zoomTo(canvas.posToVal(left, "x") - this.#plot.grid.step, canvas.posToVal(left + width, "x"));
  }

  /** @param {uPlot} canvas */
  #showReadout(canvas) {
    const { idx: index = null, left = 0, top = 0 } = canvas.cursor;
    if (!this.#plot) return;
    this.#legend.show(this.#plot, this.#isolated, index);
    this.#tooltip.hidden = index === null || !this.#frame.matches(":hover, :focus-visible");
    if (index === null || this.#tooltip.hidden) return;

    fill(this.#tooltip, tooltipContent(this.#plot, index, this.#lineAt(index, canvas.posToVal(top, "y"))));
    const x = canvas.over.offsetLeft + left;
    const beside =
      x > this.#frame.clientWidth / 2 ? x - this.#tooltip.offsetWidth - TOOLTIP_GAP_PX : x + TOOLTIP_GAP_PX;
    const room = this.#frame.clientWidth - this.#tooltip.offsetWidth;
    this.#tooltip.style.left = `${Math.max(0, Math.min(beside, room))}px`;
  }

  /**
   * The layer of the stack under the pointer, else the nearest line.
   * @param {number} index
   * @param {number} value
   */
  #lineAt(index, value) {
    const present = this.#layers.filter(({ line }) => line.values[index] !== null);
    const distance = (/** @type {typeof present[0]} */ layer) => Math.abs(Number(layer.heights[index]) - value);
    const under = present.findLast(({ line, heights }) => line.style === "stack" && Number(heights[index]) >= value);
    return (under ?? present.sort((a, b) => distance(a) - distance(b))[0])?.line;
  }

  /**
   * @param {number | null} index Null puts the cursor away.
   * @param {boolean} [selecting]
   */
  #moveCursor(index, selecting = false) {
    const canvas = this.#canvas;
    if (!canvas) return;
    this.#anchor = selecting ? (this.#anchor ?? canvas.cursor.idx ?? index) : null;
    const position = (/** @type {number} */ i) => canvas.valToPos(canvas.data[0][i], "x");
    const left = index === null ? -10 : Math.max(position(index), 0.01);
    const from = this.#anchor === null ? left : position(this.#anchor);
    for (const other of uPlot.sync("page").plots) {
      other.setCursor({ left: index === null ? left : other.valToPos(canvas.posToVal(left, "x"), "x"), top: 0 });
    }
    canvas.setSelect(
      { left: Math.min(from, left), width: Math.abs(left - from), top: 0, height: canvas.over.clientHeight },
      false,
    );
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const canvas = this.#canvas;
    if (!canvas || !this.#plot || event.altKey || event.ctrlKey || event.metaKey) return;
    const { times, step } = this.#plot.grid;
    const last = times.length - 1;
    const at = canvas.cursor.idx ?? last;
    /** @type {Record<string, number>} */
    const targets = { ArrowLeft: at - 1, ArrowRight: at + 1, PageUp: at - 20, PageDown: at + 20, Home: 0, End: last };

    if (event.key in targets) this.#moveCursor(Math.min(Math.max(targets[event.key], 0), last), event.shiftKey);
    else if (event.key === "Escape") this.#moveCursor(null);
    else if (event.key !== "Enter") return;
    else if (canvas.select.width) this.#zoomToSelection(canvas);
    else zoomTo(times[at] - KEY_ZOOM_POINTS * step, times[at] + KEY_ZOOM_POINTS * step);
    event.preventDefault();
  }
}

/**
 * A card with a chart, and a link to its query in Explore.
 * @param {PanelOptions & {title: string, height?: number, empty?: string}} options
 * @param {AbortSignal} signal
 * @param {(range: import("../lib/time.js").Range, signal: AbortSignal) => Promise<Plot | string>} load
 *   Returns what to draw, or why there is nothing.
 */
export function chartPanel(options, signal, load) {
  const { title, height = 170, empty = "No samples in this range." } = options;
  const chart = new Chart(title, height, signal);
  const link = el(
    "a",
    { class: "quiet-link", hidden: true, "aria-label": `Explore: ${title}` },
    icon("explore"),
    "Explore",
  );
  const node = panel(
    { ...options, actions: [...(options.actions ?? []), link] },
    chart.node,
    signal,
    async (range, run) => {
      const plot = await load(range, run);
      if (typeof plot === "string") return plot;
      link.href = address(["explore"], { query: plot.query });
      link.hidden = !plot.query;
      const lines = plot.lines.filter((line) => hasData(line.values));
      if (!lines.length) return empty;
      chart.draw({ ...plot, lines });
    },
  );
  node.style.setProperty("--waiting-height", `${height + 30}px`);
  return node;
}
