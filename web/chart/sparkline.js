// A curve's shape, without axes.

import { svg } from "../lib/dom.js";
import { highest } from "../lib/series.js";

const WIDTH = 160;
const HEIGHT = 44;
const MARGIN = 2;

/**
 * @param {import("../lib/series.js").Values} values
 * @returns {[number, number][][]} The points of each stretch between gaps.
 */
function stretches(values) {
  const top = highest(values) || 1;
  /** @type {[number, number][][]} */
  const all = [];
  values.forEach((value, i) => {
    if (value === null) return;
    if (values[i - 1] == null) all.push([]);
    const y = HEIGHT - MARGIN - (value / top) * (HEIGHT - 2 * MARGIN);
    all[all.length - 1].push([Math.round((i / (values.length - 1)) * WIDTH), Number(y.toFixed(1))]);
  });
  return all;
}

/**
 * @param {import("../lib/series.js").Values} values
 * @param {string} label
 */
export function sparkline(values, label) {
  const all = stretches(values);
  const line = all.map((points) => `M${points.join("L")}h0`).join("");
  const area = all.map((points) => `M${points[0][0]},${HEIGHT}L${points.join("L")}V${HEIGHT}z`).join("");
  return svg(
    "svg",
    {
      class: "sparkline",
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": label,
    },
    svg("path", { class: "area", d: area }),
    svg("path", { class: "line", d: line }),
  );
}
