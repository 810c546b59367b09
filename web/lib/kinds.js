// The kinds of finding, as the collector names them.

import { model } from "./api.js";
import { sentenceCase } from "./format.js";

/** @type {Map<string, string>} */
let titles = new Map();

/** Asks the collector, the first time. Call it before kindName(). */
export async function loadKinds() {
  if (!titles.size) titles = new Map((await model()).kinds.map(({ kind, title }) => [kind, title]));
  return titles;
}

/** @param {string} kind */
export const kindName = (kind) => titles.get(kind) ?? sentenceCase(kind);
