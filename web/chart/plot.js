// What a chart is told to draw, and how that becomes uPlot's data and options.

import { inUnit } from "../lib/format.js";
import { hasData, highest, sum } from "../lib/series.js";
import { day, timeOfDay, zone } from "../lib/time.js";
import { setting } from "../lib/view.js";
import { uPlot } from "./uplot.js";

/** @typedef {import("../lib/series.js").Values} Values */

/**
 * @typedef {object} Line
 * @property {string} name
 * @property {Values} values
 * @property {string} color The name of a CSS variable, without its dashes.
 * @property {"line" | "area" | "stack" | "dashed" | "edge"} [style] Stacks pile up in order; two edges make a band.
 * @property {string} [href]
 */

/** @typedef {{time: number, text: string, color: string, mark?: number}} TimeEvent mark is the id of a deploy mark. */

/**
 * @typedef {object} Plot
 * @property {import("../lib/series.js").Grid} grid
 * @property {import("../lib/format.js").Unit} unit
 * @property {Line[]} lines
 * @property {string} [query] What Explore opens with.
 * @property {TimeEvent[]} [events]
 */

export const PALETTE_SIZE = 8;

const BINARY_STEPS = Array.from({ length: 63 }, (_, power) => 2 ** power);
const FONT_SIZE = 11;
const AXIS_GAP = 14;

/** @param {number} index */
export const seriesColor = (index) => `series-${(index % PALETTE_SIZE) + 1}`;

/** A limit further above the curves than this would flatten them. */
const FARTHEST_LIMIT = 5;

/**
 * @param {Values} limit
 * @param {Line[]} lines
 * @returns {Line | null} Null when it is too far above the lines to draw, or absent.
 */
export function limitLine(limit, lines) {
  const isNear = highest(limit) <= FARTHEST_LIMIT * Math.max(...lines.map(({ values }) => highest(values)));
  return hasData(limit) && isNear ? { name: "Limit", values: limit, color: "critical", style: "dashed" } : null;
}

/** @param {string} name A canvas cannot follow CSS, so it is given the variable's value: #rrggbb. */
const css = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/**
 * An opaque tint, since a stack's layers are painted over one another.
 * @param {string} color
 * @param {number} strength
 */
function tint(color, strength) {
  const [ink, paper] = [color, css("surface")].map((hex) => [1, 3, 5].map((i) => parseInt(hex.slice(i, i + 2), 16)));
  return `rgb(${ink.map((channel, i) => Math.round(channel * strength + paper[i] * (1 - strength))).join(" ")})`;
}

/**
 * The lines in painting order, each with the heights at which it is drawn. A stack is painted from its top down.
 * @param {Line[]} lines
 * @returns {{line: Line, heights: Values}[]}
 */
export function layers(lines) {
  const stack = lines.filter((line) => line.style === "stack");
  const total = stack.length ? sum(stack.map((line) => line.values)) : [];
  /** @type {Values} */
  let below = total.map((value) => (value === null ? null : 0));
  const piled = stack.map((line) => {
    below = below.map((base, i) => (base === null ? null : base + (line.values[i] ?? 0)));
    return { line, heights: below };
  });
  const rest = lines.filter((line) => line.style !== "stack").map((line) => ({ line, heights: line.values }));
  return [...piled.reverse(), ...rest];
}

/**
 * A sample between two gaps makes no line, so it gets a dot.
 * @param {uPlot} plot
 * @param {number} series
 */
function loneSamples(plot, series) {
  const values = /** @type {Values} */ (plot.data[series]);
  return values.flatMap((value, i) => (value !== null && values[i - 1] == null && values[i + 1] == null ? [i] : []));
}

/**
 * @param {Line} line
 * @returns {uPlot.Series}
 */
function seriesOptions({ color: name, style = "line" }) {
  const color = css(name);
  const points = { show: false, filter: loneSamples, size: 5, width: 0, fill: color };
  const styles = {
    line: { width: 1.5 },
    area: { width: 1.5, fill: `${color}1f` },
    stack: { width: 1, fill: tint(color, 0.5) },
    dashed: { width: 1.5, pxAlign: 0, dash: [5 * devicePixelRatio, 4 * devicePixelRatio] },
    edge: { width: 0.75, stroke: `${color}80` },
  };
  return { stroke: color, points, ...styles[style] };
}

/**
 * @param {number[]} times
 * @param {number} step
 */
function timeLabels(times, step) {
  return times.map((time) => {
    const clock = timeOfDay(time, step < 60);
    return step >= 86400 || clock === "00:00" ? day(time) : clock;
  });
}

/**
 * @param {import("../lib/format.js").Unit} unit
 * @returns {uPlot.Axis[]}
 */
function axes(unit) {
  const common = { stroke: css("muted"), font: `${FONT_SIZE}px ${css("font")}`, ticks: { show: false } };
  /** @type {uPlot.Axis} */
  const horizontal = {
    ...common,
    size: 26,
    space: 76,
    grid: { show: false },
    values: (_plot, times, _axis, _space, step) => timeLabels(times, step),
  };
  /** @type {uPlot.Axis} */
  const vertical = {
    ...common,
    space: 36,
    grid: { stroke: css("grid"), width: 1 },
    values: (_plot, values) => values.map((value) => inUnit(value, unit, 4)),
    size: (_plot, labels) => AXIS_GAP + 0.6 * FONT_SIZE * Math.max(4, ...(labels ?? []).map((label) => label.length)),
    ...(unit.startsWith("bytes") && { incrs: BINARY_STEPS }),
  };
  return [horizontal, vertical];
}

/**
 * A dashed rule for each event, and its text where that overlaps no other.
 * @param {uPlot} plot
 * @param {TimeEvent[]} events
 */
export function drawEvents(plot, events) {
  const { ctx, bbox } = plot;
  const scale = devicePixelRatio;
  let free = 0;
  ctx.save();
  ctx.font = `500 ${FONT_SIZE * scale}px ${css("font")}`;
  ctx.textAlign = "left";
  ctx.textBaseline = "bottom";
  ctx.lineWidth = scale;
  ctx.setLineDash([2 * scale, 3 * scale]);
  for (const { time, text, color } of events) {
    const x = Math.round(plot.valToPos(time, "x", true));
    if (x < bbox.left || x > bbox.left + bbox.width) continue;
    ctx.strokeStyle = ctx.fillStyle = css(color);
    ctx.beginPath();
    ctx.moveTo(x, bbox.top - 2 * scale);
    ctx.lineTo(x, bbox.top + bbox.height);
    ctx.stroke();

    const label = text.length > 28 ? `${text.slice(0, 27)}…` : text;
    const { width } = ctx.measureText(label);
    const left = Math.min(Math.max(x - width / 2, bbox.left), bbox.left + bbox.width - width);
    if (left < free) continue;
    ctx.fillText(label, left, bbox.top - 4 * scale);
    free = left + width + 8 * scale;
  }
  ctx.restore();
}

/**
 * All of uPlot's options that concern looks.
 * @param {Line[]} lines In painting order.
 * @param {import("../lib/format.js").Unit} unit
 * @param {boolean} hasEvents
 * @returns {Omit<uPlot.Options, "width" | "height">}
 */
export function looks(lines, unit, hasEvents) {
  const [high, low] = lines.flatMap((line, i) => (line.style === "edge" ? [i + 1] : []));
  return {
    series: [{}, ...lines.map(seriesOptions)],
    bands: low ? [{ series: [high, low], fill: `${css(lines[high - 1].color)}26` }] : [],
    axes: axes(unit),
    scales: {
      x: { range: (_plot, start, end) => [start, end] },
      y: { range: (_plot, min, max) => [Math.min(0, min * 1.05), max > 0 ? max * 1.05 : min < 0 ? 0 : 1] },
    },
    legend: { show: false },
    padding: [hasEvents ? 20 : 8, 20, 0, 0],
    ...(setting("tz") && { tzDate: (/** @type {number} */ time) => uPlot.tzDate(new Date(time * 1000), zone()) }),
  };
}
