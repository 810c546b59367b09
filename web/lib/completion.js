// What could come next at the caret of a PromQL expression.

import { labelNames, labelValues } from "./api.js";
import { labelName, quote } from "./promql.js";

/** @typedef {{text: string, detail: string, insert: string}} Completion */

const FUNCTIONS = `abs absent absent_over_time avg avg_over_time bottomk ceil changes clamp clamp_max clamp_min count
  count_over_time count_values day_of_week delta deriv exp first_over_time floor group histogram_quantile hour idelta
  increase irate label_join label_replace last_over_time ln log10 log2 max max_over_time min min_over_time
  predict_linear present_over_time quantile quantile_over_time rate resets round scalar sort sort_desc sqrt stddev
  stddev_over_time sum sum_over_time time timestamp topk vector`.split(/\s+/);

const STRING = /"(?:[^"\\]|\\.)*"/g;
const OPEN_BRACES = /([a-zA-Z_:][\w:]*)?\s*\{([^{}]*)$/;
const OPEN_VALUE = /(\w+)\s*(?:=~|!~|!=|=)\s*("[^"]*)?$/;
const OPEN_GROUPING = /\b(?:by|without|on|ignoring|group_left|group_right)\s*\([\w\s,]*$/;
const MOST_COMPLETIONS = 12;
const MOST_VALUES = 5000;

/**
 * @param {string[]} names
 * @param {string} detail
 * @param {(name: string) => string} insert
 */
const offering = (names, detail, insert) => names.map((text) => ({ text, detail, insert: insert(text) }));

/** @param {string} name */
const metricSelector = (name) => (/^[a-zA-Z_:][\w:]*$/.test(name) ? name : `{${quote(name)}}`);

/**
 * Remembers the lists that it fetches, for as long as it lives.
 * @param {() => number} since Series older than this are of no interest.
 */
export function completer(since) {
  /** @type {Map<string, Promise<string[]>>} */
  const lists = new Map();

  /**
   * @param {string} label "" for the labels' own names.
   * @param {string} [match]
   */
  function list(label, match) {
    const key = `${label} ${match}`;
    const filter = { match, start: since(), limit: MOST_VALUES };
    if (!lists.has(key)) lists.set(key, label ? labelValues(label, filter) : labelNames(filter));
    return /** @type {Promise<string[]>} */ (lists.get(key)).catch(() => {
      lists.delete(key); // Completion is a convenience: running the query reports what is wrong.
      return [];
    });
  }

  /**
   * @param {string} before
   * @returns {Promise<{typed: string, all: Completion[]}>} typed is the end of `before` that a completion replaces.
   */
  async function candidates(before) {
    const masked = before.replace(STRING, (text) => "'".repeat(text.length));
    const word = /[\w:]*$/.exec(masked)?.[0] ?? "";
    const braces = OPEN_BRACES.exec(masked);
    const value = braces && OPEN_VALUE.exec(braces[2]);
    if (value) return { typed: value[2] ?? "", all: offering(await list(value[1], braces[1]), "value", quote) };
    if (braces ? /(^|,)\s*\w*$/.test(braces[2]) : OPEN_GROUPING.test(masked)) {
      const names = (await list("", braces?.[1])).filter((name) => name !== "__name__");
      return { typed: word, all: offering(names, "label", (name) => labelName(name) + (braces ? "=" : "")) };
    }
    if (braces || !/^[a-zA-Z_]/.test(word) || /"|\[[^\]]*$/.test(masked)) return { typed: word, all: [] };
    const functions = offering(FUNCTIONS, "function", (name) => `${name}(`);
    return { typed: word, all: [...functions, ...offering(await list("__name__"), "metric", metricSelector)] };
  }

  /** @param {string} before The text up to the caret. */
  return async function complete(before) {
    const { typed, all } = await candidates(before);
    const wanted = typed.replace(/^"/, "").toLowerCase();
    const place = (/** @type {Completion} */ { text }) => text.toLowerCase().indexOf(wanted);
    const found = all.filter((one) => place(one) >= 0 && one.insert !== typed);
    return {
      typed,
      completions: found.sort((a, b) => Math.sign(place(a)) - Math.sign(place(b))).slice(0, MOST_COMPLETIONS),
    };
  };
}
