// The tokens that the reader has given: for this tab, or remembered in the browser.

/** @typedef {"read" | "admin"} Role The prompt that it was typed at. A token typed for reading may be the admin's. */
/** @typedef {Pick<Storage, "getItem" | "setItem" | "removeItem">} TokenStore */

// Collectors under different prefixes of one origin have different tokens.
const KEYS = { read: `tidemark-token:${location.pathname}`, admin: `tidemark-admin-token:${location.pathname}` };
/** Changes at each signing out. A tab that knows an older value drops its tokens, even if it slept through that. */
const SIGN_OUT_KEY = `tidemark-signed-out:${location.pathname}`;

/**
 * A browser that blocks site data throws on any use of storage. Tokens then last until the next reload.
 * @param {"sessionStorage" | "localStorage"} name
 * @returns {TokenStore}
 */
function storage(name) {
  try {
    return window[name];
  } catch {
    const items = new Map();
    return {
      getItem: (key) => items.get(key) ?? null,
      setItem: (key, value) => items.set(key, value),
      removeItem: (key) => items.delete(key),
    };
  }
}

const tab = storage("sessionStorage");
const browser = storage("localStorage");
const changes = new EventTarget();

/** @param {TokenStore} store */
const empty = (store) => Object.values(KEYS).forEach((key) => store.removeItem(key));

function obeySignOut() {
  const latest = browser.getItem(SIGN_OUT_KEY);
  if (latest === null || tab.getItem(SIGN_OUT_KEY) === latest) return;
  empty(tab);
  tab.setItem(SIGN_OUT_KEY, latest);
}

/** @param {Role} role Returns every token that is held, the likeliest for that role first. */
export function tokensFor(role) {
  obeySignOut();
  const keys = role === "admin" ? [KEYS.admin, KEYS.read] : [KEYS.read, KEYS.admin];
  return [...new Set(keys.flatMap((key) => [tab, browser].flatMap((store) => store.getItem(key) ?? [])))];
}

/**
 * @param {Role} role
 * @param {{token: string, remember: boolean}} credential
 */
export function keepToken(role, { token, remember }) {
  obeySignOut();
  (remember ? browser : tab).setItem(KEYS[role], token);
  changes.dispatchEvent(new Event("change"));
}

/** @param {string} token One that the collector no longer knows. */
export function dropToken(token) {
  for (const store of [tab, browser]) {
    for (const key of Object.values(KEYS)) if (store.getItem(key) === token) store.removeItem(key);
  }
  changes.dispatchEvent(new Event("change"));
}

/** In every tab, each of which also reloads, so that it shows no data. */
export function signOut() {
  [tab, browser].forEach(empty);
  browser.setItem(SIGN_OUT_KEY, String(Date.now()));
  location.reload();
}

/** @param {(signedIn: boolean) => void} listener Called now, and when a token comes or goes. */
export function followSignIn(listener) {
  const tell = () => listener(tokensFor("read").length > 0);
  changes.addEventListener("change", tell);
  addEventListener("storage", ({ key }) => (key === SIGN_OUT_KEY ? location.reload() : tell()));
  tell();
}
