// Writing PromQL. Names come from other people's machines, so every value is quoted here.

/** @typedef {Record<string, string>} Labels */
/** @typedef {import("./series.js").Grid} Grid */

const PLAIN_LABEL = /^[a-zA-Z_]\w*$/;

/** @param {string} text JSON's escapes are all PromQL's too. */
export const quote = (text) => JSON.stringify(text);

/** @param {string} name */
export const labelName = (name) => (PLAIN_LABEL.test(name) ? name : quote(name));

/** @param {string} text */
export const escapeRegex = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/**
 * @param {string} label
 * @param {string[]} values
 */
export const oneOf = (label, values) => `${label}=~${quote(values.map(escapeRegex).join("|"))}`;

/**
 * @param {string} label
 * @param {string[]} values
 */
export const noneOf = (label, values) => `${label}!~${quote(values.map(escapeRegex).join("|"))}`;

/**
 * @param {string} name
 * @param {Labels} [labels] Those with an empty value are not matched on.
 * @param {...string} matchers
 */
export function selector(name, labels = {}, ...matchers) {
  const equal = Object.entries(labels)
    .filter(([, value]) => value)
    .map(([label, value]) => `${labelName(label)}=${quote(value)}`);
  const all = [...equal, ...matchers];
  return all.length || !name ? `${name}{${all.join(", ")}}` : name;
}

/** @param {number} seconds */
export function span(seconds) {
  const whole = Math.max(1, Math.ceil(seconds));
  if (whole % 3600 === 0) return `${whole / 3600}h`;
  return whole % 60 === 0 ? `${whole / 60}m` : `${whole}s`;
}

/**
 * The highest sample of each step, so that a spike survives any zoom.
 * @param {string} series
 * @param {{window: number}} grid
 */
export const peak = (series, grid) => `max_over_time(${series}[${span(grid.window)}])`;

/** @param {Grid} grid Returns a window for the mean rate of each step, which always holds two samples. */
export const rateWindow = ({ step, interval }) => Math.ceil(Math.max(step, interval) + 1.5 * interval);

/**
 * @param {string} series
 * @param {Grid} grid
 */
export const rate = (series, grid) => `rate(${series}[${span(rateWindow(grid))}])`;

const MOST_SUBSTEPS = 5000;

/**
 * The highest value that any expression takes within each step. Dearer than peak(): for a handful of series.
 * @param {(grid: Grid) => string} expression
 * @param {Grid} grid
 */
export function peakOf(expression, grid) {
  const step = Math.ceil(Math.max(grid.interval, (grid.end - grid.start) / MOST_SUBSTEPS));
  if (2 * step > grid.step) return expression(grid);
  return `max_over_time((${expression({ ...grid, step })})[${span(grid.step)}:${span(step)}])`;
}

/** @param {Labels} labels As Prometheus prints a series. */
export function seriesName({ __name__ = "", ...labels }) {
  return selector(__name__, labels);
}
