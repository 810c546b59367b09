// Numbers as people read them. Sizes, growth and durations are spelled as the collector spells them in a summary.

/** @typedef {"bytes" | "bytes/s" | "count" | "rate" | "cores" | "seconds"} Unit */

export const ABSENT = "–";

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** @type {[string, number][]} */
const TIME_UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
];

/**
 * @param {number} value
 * @param {number} digits Significant ones; whole digits are never rounded away.
 */
function rounded(value, digits) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-6)) return value.toExponential(digits - 1);
  const text = size >= 10 ** (digits - 1) ? WHOLE.format(value) : String(Number(value.toPrecision(digits)));
  return text.replace("-", "−");
}

/**
 * @param {number | null | undefined} value
 * @param {number} [digits]
 */
export function number(value, digits = 3) {
  if (value == null) return ABSENT;
  return Number.isFinite(value) ? rounded(value, digits) : String(value);
}

/**
 * @param {number | null | undefined} value
 * @param {number} [digits]
 */
export function bytes(value, digits = 3) {
  if (value == null || !Number.isFinite(value)) return number(value);
  let power = 0;
  while (Math.abs(value) >= 1024 ** (power + 1) - 1024 ** power / 2 && power < BYTE_UNITS.length - 1) power++;
  return `${rounded(value / 1024 ** power, digits)} ${BYTE_UNITS[power]}`;
}

/** @param {number | null | undefined} value */
export function byteChange(value) {
  return value != null && value > 0 ? `+${bytes(value)}` : bytes(value);
}

/** @param {number | null | undefined} perSecond Shown by the second, hour or day: the first that makes it a KiB. */
export function growth(perSecond) {
  if (perSecond == null) return ABSENT;
  const speed = Math.abs(perSecond);
  if (speed >= 1024 || speed === 0) return `${byteChange(perSecond)}/s`;
  return speed * 3600 >= 1024 ? `${byteChange(perSecond * 3600)}/h` : `${byteChange(perSecond * 86400)}/d`;
}

/** @param {number} perSecond Of descriptors, threads and the like, which grow too slowly to count by the second. */
export function countGrowth(perSecond) {
  const hourly = perSecond * 3600;
  if (hourly >= 600) return `+${number(Math.round(hourly / 60))} a minute`;
  return hourly >= 10 ? `+${number(Math.round(hourly))} an hour` : `+${number(Math.round(hourly * 24))} a day`;
}

/** @param {number} fraction */
export function percent(fraction) {
  return Number.isFinite(fraction) ? `${rounded(Math.round(fraction * 100), 3)}%` : ABSENT;
}

/**
 * @param {number} count
 * @param {string} one
 * @param {string} [many]
 */
export function counted(count, one, many = `${one}s`) {
  return `${number(count)} ${count === 1 ? one : many}`;
}

/** @param {number} seconds As its two largest units, "6h 40m". It is rounded down, since it may be a deadline. */
export function duration(seconds) {
  const size = Math.abs(seconds);
  if (size > 0 && size < 1) return `${Math.floor(size * 1000)}ms`;
  if (size < 60) return `${size < 10 ? Math.floor(size * 10) / 10 : Math.floor(size)}s`;
  const at = TIME_UNITS.findIndex(([, length]) => size >= length);
  const [[major, majorLength], [minor, minorLength]] = TIME_UNITS.slice(at);
  const rest = Math.floor((size % majorLength) / minorLength);
  return `${Math.floor(size / majorLength)}${major}${rest ? ` ${rest}${minor}` : ""}`;
}

/**
 * @param {number | null | undefined} value
 * @param {Unit} unit
 * @param {number} [digits]
 */
export function inUnit(value, unit, digits = 3) {
  if (value == null) return ABSENT;
  switch (unit) {
    case "bytes":
      return bytes(value, digits);
    case "bytes/s":
      return `${bytes(value, digits)}/s`;
    case "rate":
      return `${number(value, digits)}/s`;
    case "cores":
      return `${number(value * 100, digits)}%`;
    case "seconds":
      return value !== 0 && Math.abs(value) < 1 ? `${number(value * 1000, digits)} ms` : `${number(value, digits)} s`;
    default:
      return number(value, digits);
  }
}

/** @param {string} name Such as "seconds_to_limit". */
export function sentenceCase(name) {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}
