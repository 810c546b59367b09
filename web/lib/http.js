// Requests to the collector: its envelope, its errors and its tokens.

import { noteCollectorTime } from "./time.js";

/** @typedef {Record<string, string | number | undefined>} Parameters Undefined and "" are left out. */
/** @typedef {{token: string, remember: boolean}} Credential */
/** @typedef {(need: {admin: boolean, refused: boolean}) => Promise<Credential | null>} TokenPrompt */

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status The HTTP status; 0 when there was no reply.
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

// Collectors under different prefixes of one origin have different tokens.
const TOKEN_KEY = `tidemark-token:${location.pathname}`;
const LONGEST_URL = 4000;
const PATIENCE_MS = 60000;

/** @type {TokenPrompt} */
let prompt = async () => null;
let reportDamage = () => {};
/** @type {Promise<boolean> | null} */
let signingIn = null;
let declined = false;
let token = withStorage(() => sessionStorage.getItem(TOKEN_KEY) ?? localStorage.getItem(TOKEN_KEY)) ?? "";

/**
 * A browser that blocks site data throws on any use of storage. The token then lasts until the next reload.
 * @template T
 * @param {() => T} use
 */
function withStorage(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

/** @param {TokenPrompt} ask */
export function askForTokensWith(ask) {
  prompt = ask;
}

/** @param {() => void} listener Called for each reply that had to skip damaged data. */
export function onDamage(listener) {
  reportDamage = listener;
}

/** Lets the next refusal prompt again, after the reader cancelled. */
export function allowPrompt() {
  declined = false;
}

export const hasToken = () => token !== "";

export function forgetToken() {
  token = "";
  withStorage(() => [sessionStorage, localStorage].forEach((storage) => storage.removeItem(TOKEN_KEY)));
}

/** @param {Response} response */
const isRefusal = (response) => response.status === 401 || response.status === 403;

/**
 * @param {string} url
 * @param {RequestInit} init
 * @param {string} bearer
 */
async function send(url, init, bearer) {
  // X-Requested-With keeps the browser's own password box away.
  const headers = new Headers({ ...init.headers, "X-Requested-With": "tidemark" });
  if (bearer) headers.set("Authorization", `Bearer ${bearer}`);
  const signal = AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), ...(init.signal ? [init.signal] : [])]);
  try {
    const response = await fetch(url, { ...init, headers, signal, cache: "no-store" });
    noteCollectorTime(response.headers.get("Date"));
    if (response.headers.has("X-Tidemark-Warning")) reportDamage();
    return response;
  } catch {
    init.signal?.throwIfAborted();
    throw new ApiError("The collector does not answer.", 0);
  }
}

/**
 * Prompts until a token is accepted, and keeps only that one: a mistyped admin token must not cost the read token.
 * @param {boolean} admin
 * @param {(bearer: string) => Promise<Response>} attempt
 * @returns {Promise<Response | null>} Null if the reader gave up.
 */
async function promptUntilAccepted(admin, attempt) {
  for (let refused = false; ; refused = true) {
    const credential = await prompt({ admin, refused });
    if (!credential) return null;
    const response = await attempt(credential.token);
    if (isRefusal(response)) continue;
    token = credential.token;
    withStorage(() => (credential.remember ? localStorage : sessionStorage).setItem(TOKEN_KEY, token));
    return response;
  }
}

/** One prompt serves all the reads that wait for it. */
function signIn() {
  signingIn ??= promptUntilAccepted(false, (bearer) => send("api/v1/query?query=1", {}, bearer))
    .then((response) => {
      declined = !response;
      return !declined;
    })
    .finally(() => (signingIn = null));
  return signingIn;
}

/** @param {Response} response */
async function unwrap(response) {
  const body = await response.json().catch(() => null);
  if (body?.status === "success") return body.data;
  throw new ApiError(body?.error ?? `The collector's reply (HTTP ${response.status}) cannot be read.`, response.status);
}

/**
 * @param {string} route After api/v1/.
 * @param {Parameters} parameters
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>} The envelope's data.
 */
export async function read(route, parameters, signal) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined && value !== "");
  const form = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const attempt = () =>
    String(form).length > LONGEST_URL
      ? send(`api/v1/${route}`, { method: "POST", body: form, signal }, token)
      : send(`api/v1/${route}${given.length ? `?${form}` : ""}`, { signal }, token);

  const tried = token;
  let response = await attempt();
  if (isRefusal(response) && (token !== tried || (!declined && (await signIn())))) response = await attempt();
  const data = await unwrap(response);
  signal?.throwIfAborted();
  return data;
}

/**
 * @param {"POST" | "DELETE"} method
 * @param {string} route After api/v1/.
 * @param {object} [body]
 */
export async function write(method, route, body) {
  const init = { method, ...(body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } }) };
  const attempt = (/** @type {string} */ bearer) => send(`api/v1/${route}`, init, bearer);
  const response = await attempt(token);
  await unwrap((isRefusal(response) && (await promptUntilAccepted(true, attempt))) || response);
}
