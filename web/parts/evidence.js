// A finding's evidence. Each key ends in its unit, so a new detector needs no change here.

import { el } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { moment } from "../lib/time.js";
import { hostLink, programLink, versionLink } from "./links.js";
import { faint, few } from "./page.js";

/** @typedef {import("../lib/dom.js").Child} Child */

const MOST_ITEMS = 12;

/**
 * The figures that a row may lead with, the best first: how fast it grows, and failing that, how much there is.
 * @type {{key: RegExp, words?: string}[]}
 */
const HEADLINES = [
  { key: /^bytes_per_second$/ },
  { key: /^(?!low_|high_|usual_).*per_second$/ },
  { key: /^total_change_bytes$/, words: "more" },
  { key: /^memory_bytes$/, words: "held" },
  { key: /^limit_share$/, words: "of its limit" },
];

/**
 * The first that fits a key applies, and its label takes the place of the suffix.
 * @type {{suffix: RegExp, label: string, show: (value: number) => string}[]}
 */
const UNITS = [
  { suffix: /^bytes_per_second/, label: "growth", show: format.growth },
  { suffix: /^(low|high)_bytes_per_second/, label: "growth,_$1_estimate", show: format.growth },
  { suffix: /_bytes_per_second/, label: "_growth", show: format.growth },
  { suffix: /^seconds_to/, label: "time_to", show: format.duration },
  { suffix: /^limit$/, label: "nearest_limit", show: format.number },
  { suffix: /^onset_count$/, label: "count_at_onset", show: format.number },
  { suffix: /_count$/, label: "", show: format.number },
  { suffix: /^onset_bytes$/, label: "size_at_onset", show: format.bytes },
  { suffix: /^a_bytes$/, label: "before", show: format.bytes },
  { suffix: /^b_bytes$/, label: "after", show: format.bytes },
  { suffix: /^bytes$/, label: "memory", show: format.bytes },
  { suffix: /_bytes$|^bytes_(?=per)/, label: "", show: format.bytes },
  { suffix: /^(count_)?per_second$/, label: "growth", show: format.countGrowth },
  { suffix: /^(low|high)_per_second$/, label: "growth,_$1_estimate", show: format.countGrowth },
  { suffix: /_per_second$/, label: "", show: (value) => format.inUnit(value, "rate") },
  { suffix: /_seconds$/, label: "", show: format.duration },
  { suffix: /share$/, label: "share", show: format.percent },
  { suffix: /_per_hour$/, label: "", show: (value) => `${format.number(value)} an hour` },
  { suffix: /_time$/, label: "", show: moment },
  { suffix: /^pids?$/, label: "$&", show: String },
];

/** @param {string} key */
const unitOf = (key) => UNITS.find(({ suffix }) => suffix.test(key));

/** @param {string} key */
function labelOf(key) {
  const unit = unitOf(key);
  return format
    .sentenceCase(unit ? key.replace(unit.suffix, unit.label) : key)
    .replace(/\b(cpu|oom|pid)/gi, (word) => word.toUpperCase());
}

/**
 * @param {string} key
 * @param {unknown} value
 * @param {string | undefined} program
 * @returns {Child | Child[]}
 */
function valueOf(key, value, program) {
  if (Array.isArray(value))
    return few(
      value.flatMap((item) => valueOf(key, item, program)),
      MOST_ITEMS,
    );
  if (typeof value === "number") return (unitOf(key)?.show ?? format.number)(value);
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (value == null) return format.ABSENT;
  if (key === "limit") return String(value).replaceAll("_", " ");
  if (/(^|_)hosts?$/.test(key)) return hostLink(String(value));
  if (/(^|_)program$/.test(key)) return programLink(String(value));
  return program && /(^|_)version$/.test(key) ? versionLink(program, String(value)) : String(value);
}

/**
 * @param {string} key
 * @param {Record<string, unknown>[]} listed
 * @param {string | undefined} program
 */
function listTable(key, listed, program) {
  // In a list, the figure is how often each entry happens, and no growth.
  const rows = listed.map((row) =>
    Object.fromEntries(
      Object.entries(row).map(([name, value]) => [name === "per_second" ? "rate_per_second" : name, value]),
    ),
  );
  const names = [...new Set(rows.flatMap(Object.keys))];
  const align = (/** @type {string} */ name) => (typeof rows[0][name] === "number" ? "numeric" : null);
  return el(
    "div",
    { class: "table-scroll", tabindex: 0 },
    el(
      "table",
      { class: "plain" },
      el("caption", {}, labelOf(key)),
      el(
        "thead",
        {},
        el(
          "tr",
          {},
          names.map((name) => el("th", { scope: "col", class: align(name) }, labelOf(name))),
        ),
      ),
      el(
        "tbody",
        {},
        rows.slice(0, MOST_ITEMS).map((row) =>
          el(
            "tr",
            {},
            names.map((name) => el("td", { class: align(name) }, valueOf(name, row[name], program))),
          ),
        ),
      ),
    ),
  );
}

/**
 * The one figure that a row leads with: how fast it grows, or else how much there is.
 * @param {import("../lib/api.js").Finding} finding
 * @returns {{text: Child, rank: number} | undefined} Ranks put any growth of memory above the other figures.
 */
export function headlineOf({ evidence }) {
  for (const [place, { key: pattern, words }] of HEADLINES.entries()) {
    const key = Object.keys(evidence).find((name) => pattern.test(name) && evidence[name] > 0);
    if (!key) continue;
    const figure = (unitOf(key)?.show ?? format.number)(evidence[key]);
    // The logarithm of any figure is under 100, so the sorts of figure stay apart.
    return { text: words ? faint(`${figure} ${words}`) : figure, rank: Math.log(evidence[key]) - 200 * place };
  }
}

/** @param {import("../lib/api.js").Finding} finding The answer of `why` has a card of its own. */
export function evidenceOf({ evidence, labels: { program } }) {
  const isTable = (/** @type {unknown} */ value) => Array.isArray(value) && typeof value[0] === "object";
  const entries = Object.entries(evidence).filter(
    ([key, value]) => !/^why(_|$)/.test(key) && (!Array.isArray(value) || value.length),
  );
  const facts = entries
    .filter(([, value]) => !isTable(value))
    .map(([key, value]) => el("div", {}, el("dt", {}, labelOf(key)), el("dd", {}, valueOf(key, value, program))));
  const tables = entries.filter(([, value]) => isTable(value)).map(([key, rows]) => listTable(key, rows, program));
  return [el("dl", { class: "facts" }, facts), ...tables];
}
