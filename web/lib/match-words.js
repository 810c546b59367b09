// A mute's selector in words. They are made from the selector itself, so they cannot promise something else.

import { kindName } from "./kinds.js";

const MATCHER = /([a-zA-Z_]\w*)\s*(=~|!~|!=|=)\s*"((?:[^"\\]|\\.)*)"/g;
const LITERAL = /^(?:[^\\^$.*+?()[\]{}|]|\\\W)*$/;
const MOST_NAMED = 4;
const EITHER = new Intl.ListFormat("en", { type: "disjunction" });

/** @param {string} text Without one level of backslashes. */
const unescaped = (text) => text.replace(/\\(\W)/g, "$1");

/**
 * @param {string} operator
 * @param {string} value
 * @returns {string[] | null} The values that it names; null for a pattern.
 */
function namedValues(operator, value) {
  if (!operator.endsWith("~")) return [value];
  const choices = value.split(/(?<!\\)\|/);
  return choices.every((choice) => LITERAL.test(choice)) ? choices.map(unescaped) : null;
}

/**
 * @param {string} match
 * @returns {{label: string, isNegated: boolean, pattern: string, values: string[] | null}[]} Values are null for a
 *   pattern that is no plain list, and leave out the empty one.
 */
export function matchersOf(match) {
  return [...match.matchAll(MATCHER)].map(([, label, operator, quoted]) => ({
    label,
    isNegated: operator.startsWith("!"),
    pattern: unescaped(quoted),
    values: namedValues(operator, unescaped(quoted))?.filter(Boolean) ?? null,
  }));
}

/** @param {string[]} values */
function listed(values) {
  if (values.length <= MOST_NAMED) return EITHER.format(values);
  return EITHER.format([...values.slice(0, MOST_NAMED - 1), `${values.length - MOST_NAMED + 1} others`]);
}

/**
 * @param {string} match Such as {kind="leak",program="api",host=~"a|b"}.
 * @returns {string} Such as "Memory leak, program api, on a or b". A selector that it cannot read stays as it is.
 */
export function matchInWords(match) {
  if (!/^\s*\{[\s,]*\}\s*$/.test(match.replace(MATCHER, ""))) return match;
  let [what, where] = ["Any finding", "on any host"];
  const conditions = [];
  for (const { label, isNegated, pattern, values } of matchersOf(match)) {
    if (!values) conditions.push(`${label} ${isNegated ? "not " : ""}like ${pattern}`);
    else if (!values.length) conditions.push(isNegated && `with a ${label}`);
    else if (isNegated) conditions.push(`${label} other than ${listed(values)}`);
    else if (label === "id") [what, where] = [values.length > 1 ? `${values.length} findings` : "One finding", ""];
    else if (label === "kind") what = EITHER.format(values.map(kindName));
    else if (label === "host") where = `on ${listed(values)}`;
    else conditions.push(`${label} ${listed(values)}`);
    if (label === "host" && (!values || isNegated)) where = "";
  }
  return [what, ...conditions, where].filter(Boolean).join(", ");
}
