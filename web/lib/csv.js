// Handing the reader a table as a file.

import { el } from "./dom.js";

/** @param {string | number} cell Text that a spreadsheet would run as a formula gets an apostrophe in front. */
function encode(cell) {
  if (typeof cell === "number") return String(cell);
  const inert = /^\s*[=+\-@]|^[\t\r]/.test(cell) ? `'${cell}` : cell;
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/**
 * @param {string} name
 * @param {(string | number)[][]} rows
 */
export function downloadCsv(name, rows) {
  const lines = rows.map((row) => `${row.map(encode).join(",")}\r\n`);
  const url = URL.createObjectURL(new Blob(lines, { type: "text/csv;charset=utf-8" }));
  el("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60000);
}
