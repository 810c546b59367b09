// The view's state, all of which lives in the URL: #/hosts/db1?range=6h&tz=UTC

/** @typedef {Record<string, string | null | undefined>} Settings Null, undefined and "" leave a key out. */

export const RANGE_KEYS = ["range", "from", "to"];
const HOME_PATH = "/findings";

const changes = new EventTarget();
const announce = () => changes.dispatchEvent(new Event("change"));
addEventListener("hashchange", announce);

/** @param {string} hash */
function split(hash) {
  const [path, ...query] = hash.replace(/^#/, "").split("?");
  return { path: path || "/", query: new URLSearchParams(query.join("?")) };
}

/**
 * @param {string} hash
 * @param {Settings} settings
 */
function amended(hash, settings) {
  const { path, query } = split(hash);
  for (const [key, value] of Object.entries(settings)) {
    if (value) query.set(key, value);
    else query.delete(key);
  }
  const text = query.toString().replaceAll("%3A", ":").replaceAll("%2F", "/");
  return text ? `#${path}?${text}` : `#${path}`;
}

/** The path, still percent-encoded. */
export function currentPath() {
  return split(location.hash).path;
}

/** @param {string} key */
export function setting(key) {
  return split(location.hash).query.get(key) ?? "";
}

/**
 * @param {Settings} settings
 * @param {{replace?: boolean}} [options] Typing replaces the history entry, so that Back skips the keystrokes.
 */
export function change(settings, { replace = false } = {}) {
  const hash = amended(location.hash, settings);
  if (hash === location.hash) return;
  history[replace ? "replaceState" : "pushState"](null, "", hash);
  announce();
}

/**
 * @param {() => void} listener Called when the URL changes.
 * @param {AbortSignal} [signal]
 */
export function onChange(listener, signal) {
  changes.addEventListener("change", listener, { signal });
}

/**
 * Calls listener now, and whenever one of the keys changes.
 * @param {string[]} keys
 * @param {() => void} listener
 * @param {AbortSignal} [signal]
 */
export function follow(keys, listener, signal) {
  const snapshot = () => JSON.stringify(keys.map(setting));
  let seen = snapshot();
  onChange(() => {
    if (seen === snapshot()) return;
    seen = snapshot();
    listener();
  }, signal);
  listener();
}

/**
 * The time range and zone follow the reader from page to page. Dates do not follow them home, which is about now.
 * @param {string} hash
 */
export function carryingTime(hash) {
  const time = Object.fromEntries([...RANGE_KEYS, "tz"].map((key) => [key, setting(key)]));
  return amended(hash, split(hash).path === HOME_PATH ? { ...time, from: null, to: null } : time);
}

/**
 * @param {string[]} segments
 * @param {Settings} [settings]
 */
export function address(segments, settings = {}) {
  const place = amended(`#/${segments.map(encodeURIComponent).join("/")}`, settings);
  return amended(carryingTime(place), settings);
}

/** @param {Settings} settings The address of this page with some settings changed. */
export function addressWith(settings) {
  return amended(location.hash, settings);
}
