// The clock, time zones and the chosen range. Times are Unix seconds throughout.

import { counted, duration } from "./format.js";
import { change, setting } from "./view.js";

/**
 * @typedef {object} Range
 * @property {number} start
 * @property {number} end
 * @property {boolean} live Its end is now, and moves.
 * @property {string} [preset] With this, its start moves too.
 */

export const PRESETS = ["5m", "15m", "1h", "6h", "24h", "7d", "30d", "90d"];

/** @type {Record<string, number>} */
const UNIT_SECONDS = { s: 1, m: 60, h: 3600, d: 86400, w: 604800 };
/** @type {Record<string, string>} */
const UNIT_NAMES = { s: "second", m: "minute", h: "hour", d: "day", w: "week" };
const LAST_DATE = 253402214400; // The end of year 9999.
const LONGEST_SPAN = 3650 * 86400;
const IGNORED_SKEW = 5;

let skew = 0;
let defaultPreset = "24h";

/** The time by the collector's clock, which stamps the data. */
export function now() {
  return Date.now() / 1000 + skew;
}

/** @param {string | null} header A reply's Date. */
export function noteCollectorTime(header) {
  const difference = (Date.parse(header ?? "") - Date.now()) / 1000;
  if (Number.isFinite(difference)) skew = Math.abs(difference) > IGNORED_SKEW ? difference + 1 : 0;
}

/** @param {string} text Such as "6h". NaN when it is no span. */
export function parseSpan(text) {
  const match = /^([1-9]\d*)([smhdw])$/.exec(text);
  return match ? Math.min(Number(match[1]) * UNIT_SECONDS[match[2]], LONGEST_SPAN) : NaN;
}

/** @param {number} span Makes the shortest preset that covers it the range of URLs that name none. */
export function fitDefaultRange(span) {
  defaultPreset = PRESETS.find((preset) => parseSpan(preset) >= span) ?? PRESETS[PRESETS.length - 1];
}

/** The URL's time zone if it is a real one, else the browser's. */
export function zone() {
  return formatsFor(setting("tz")).zone;
}

/** @type {Map<string, {zone: string, fields: Intl.DateTimeFormat}>} */
const formats = new Map();

/**
 * @param {string} name
 * @returns {{zone: string, fields: Intl.DateTimeFormat}}
 */
function formatsFor(name) {
  let known = formats.get(name);
  if (known) return known;
  try {
    const fields = new Intl.DateTimeFormat("en", {
      timeZone: name || undefined,
      hourCycle: "h23",
      year: "numeric",
      month: "numeric",
      day: "numeric",
      hour: "numeric",
      minute: "numeric",
      second: "numeric",
    });
    known = { zone: fields.resolvedOptions().timeZone, fields };
  } catch {
    known = formatsFor("");
  }
  formats.set(name, known);
  return known;
}

/**
 * @param {number} time
 * @param {string} [zoneName]
 * @returns {Date} One whose UTC fields are what a clock in the zone shows.
 */
function wallClock(time, zoneName = setting("tz")) {
  const parts = formatsFor(zoneName).fields.formatToParts(time * 1000);
  const field = Object.fromEntries(parts.map(({ type, value }) => [type, Number(value)]));
  return new Date(Date.UTC(field.year, field.month - 1, field.day, field.hour, field.minute, field.second));
}

/**
 * As a datetime-local input holds it.
 * @param {number} time
 * @param {string} [zoneName]
 */
export function toLocalText(time, zoneName) {
  return wallClock(time, zoneName).toISOString().slice(0, 19);
}

/**
 * @param {string} text From a datetime-local input.
 * @param {string} [zoneName]
 * @returns {number} NaN when it is no time.
 */
export function fromLocalText(text, zoneName) {
  const wall = Date.parse(`${text}Z`) / 1000;
  if (Number.isNaN(wall)) return NaN;
  const offsetAt = (/** @type {number} */ time) => wallClock(time, zoneName).getTime() / 1000 - Math.floor(time);
  // The first guess can fall on the other side of a change to or from summer time.
  return wall - offsetAt(wall - offsetAt(wall));
}

/** @param {number} time "25 Dec", with the year when it is not this one. */
export function day(time) {
  const [, date, month, year] = wallClock(time).toUTCString().split(" ");
  return `${Number(date)} ${month}${Number(year) === wallClock(now()).getUTCFullYear() ? "" : ` ${year}`}`;
}

/**
 * @param {number} time
 * @param {boolean} [withSeconds]
 */
export function timeOfDay(time, withSeconds = false) {
  return toLocalText(time).slice(11, withSeconds ? 19 : 16);
}

/**
 * @param {number} time
 * @param {boolean} [withSeconds]
 */
export function moment(time, withSeconds = false) {
  return `${day(time)} ${timeOfDay(time, withSeconds)}`;
}

/** @param {number} time */
export function ago(time) {
  const age = now() - time;
  return age < 15 ? "just now" : `${duration(age < 60 ? age : age - (age % 60))} ago`;
}

/** @param {number} time */
export function rfc3339(time) {
  return new Date(time * 1000).toISOString().replace(".000Z", "Z");
}

/** @param {string} text Unix seconds or an ISO date, which is in the chosen zone unless it names its own. */
function parseTime(text) {
  let time = Date.parse(text) / 1000;
  if (/^\d+(\.\d+)?$/.test(text)) time = Number(text);
  else if (/^\d{4}-\d\d-\d\d(T[\d:]+)?$/.test(text)) time = fromLocalText(text.includes("T") ? text : `${text}T00:00`);
  return time >= 0 && time <= LAST_DATE ? time : NaN;
}

/** The preset in force, or "" while the range is two dates. */
export function preset() {
  if (parseTime(setting("from")) < parseTime(setting("to"))) return "";
  return parseSpan(setting("range")) ? setting("range") : defaultPreset;
}

/** Whether the URL names a range that makes sense. */
export const hasRange = () => !preset() || parseSpan(setting("range")) > 0;

/** @returns {Range} As the reader gave it. */
export function chosenRange() {
  if (!preset()) return { start: parseTime(setting("from")), end: parseTime(setting("to")), live: false };
  const end = now();
  return { start: end - parseSpan(preset()), end, live: true, preset: preset() };
}

/** @returns {Range} As far as it has happened: "today until 23:59" ends now. */
export function currentRange() {
  const range = chosenRange();
  const present = now();
  return range.start < present && present < range.end ? { ...range, end: present, live: true } : range;
}

/**
 * @param {number} start
 * @param {number} end
 * @returns {import("./view.js").Settings}
 */
export function rangeSettings(start, end) {
  return { range: null, from: rfc3339(Math.max(0, Math.floor(start))), to: rfc3339(Math.ceil(end)) };
}

/**
 * @param {number} start
 * @param {number} end
 */
export function zoomTo(start, end) {
  change(rangeSettings(start, end));
}

/** @param {string} name Such as "6h". */
export function describePreset(name) {
  return `Last ${counted(parseInt(name), UNIT_NAMES[name.slice(-1)]).replace(/^1 /, "")}`;
}

/** @param {Range} range */
export function describeRange({ start, end, live, preset: name }) {
  if (name) return describePreset(name);
  const precise = end - start < 600;
  const until = day(start) === day(end) ? timeOfDay(end, precise) : moment(end, precise);
  return `${moment(start, precise)} to ${live ? "now" : until}`;
}
