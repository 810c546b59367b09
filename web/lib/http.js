// Requests to the collector: its envelope, its errors and its tokens.

import { noteCollectorTime } from "./time.js";
import { dropToken, keepToken, tokensFor } from "./tokens.js";

/** @typedef {Record<string, string | number | boolean | undefined>} Parameters Undefined and "" are left out. */
/** @typedef {{token: string, remember: boolean}} Credential */
/** @typedef {(need: {admin: boolean, refused: boolean}) => Promise<Credential | null>} TokenPrompt */
/** @typedef {{status: number, body: any}} Reply The body is null unless it is JSON. */
/** @typedef {(bearer: string) => Promise<Reply>} Attempt */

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

/** The reader would not give a token that was needed. */
export class TokenNeeded extends ApiError {}

const LONGEST_URL = 4000;
const PATIENCE_MS = 60000;
const NO_ADMIN = "This change needs an admin token, and the collector has none. Start it with --admin-token-file.";

/** @type {TokenPrompt} */
let prompt = async () => null;
let reportDamage = () => {};
/** @type {Promise<boolean> | null} */
let signingIn = null;
let declined = false;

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

/** @param {Reply} reply */
const lacksAdmin = ({ status, body }) => status === 403 && /no --admin-token-file/.test(body?.error);

/** @param {Reply} reply Whether another token could help. It would not against a refused origin or host name. */
const wantsToken = (reply) =>
  reply.status === 401 || (reply.status === 403 && /needs the \w+ token/.test(reply.body?.error) && !lacksAdmin(reply));

/**
 * @param {string} url
 * @param {RequestInit} init
 * @param {string} bearer
 * @returns {Promise<Reply>}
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
    return { status: response.status, body: await response.json().catch(() => null) };
  } catch {
    init.signal?.throwIfAborted();
    throw new ApiError("The collector does not answer.", 0);
  }
}

/**
 * Tries each token that is held, until one is not refused.
 * @param {import("./tokens.js").Role} role
 * @param {Attempt} attempt
 */
async function withHeldTokens(role, attempt) {
  const tokens = tokensFor(role);
  for (;;) {
    const token = tokens.shift() ?? "";
    const reply = await attempt(token);
    if (token && reply.status === 401) dropToken(token);
    if (!wantsToken(reply) || !tokens.length) return reply;
  }
}

/**
 * Prompts until a token is accepted, and keeps only that one.
 * @param {import("./tokens.js").Role} role
 * @param {Attempt} attempt
 * @returns {Promise<Reply | null>} Null if the reader gave up.
 */
async function promptUntilAccepted(role, attempt) {
  for (let refused = false; ; refused = true) {
    const credential = await prompt({ admin: role === "admin", refused });
    if (!credential) return null;
    const reply = await attempt(credential.token);
    if (wantsToken(reply)) continue;
    keepToken(role, credential);
    return reply;
  }
}

/** One prompt serves all the reads that wait for it. */
function signIn() {
  signingIn ??= promptUntilAccepted("read", (bearer) => send("api/v1/query?query=1", {}, bearer))
    .then((reply) => {
      declined = !reply;
      return !declined;
    })
    .finally(() => (signingIn = null));
  return signingIn;
}

/** @param {Reply} reply */
function unwrap({ status, body }) {
  if (body?.status === "success") return body;
  throw new ApiError(body?.error ?? `The collector's reply (HTTP ${status}) cannot be read.`, status);
}

/**
 * @param {string} route After api/v1/.
 * @param {Parameters} parameters
 * @param {AbortSignal} [signal]
 * @returns {Promise<{data: any, warnings?: string[]}>}
 */
export async function readEnvelope(route, parameters, signal) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined && value !== "");
  const form = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  /** @type {Attempt} */
  const attempt = (bearer) =>
    String(form).length > LONGEST_URL
      ? send(`api/v1/${route}`, { method: "POST", body: form, signal }, bearer)
      : send(`api/v1/${route}${given.length ? `?${form}` : ""}`, { signal }, bearer);

  const tried = tokensFor("read");
  let reply = await withHeldTokens("read", attempt);
  const hasNewToken = () => tokensFor("read").some((token) => !tried.includes(token));
  if (wantsToken(reply) && (hasNewToken() || (!declined && (await signIn()))))
    reply = await withHeldTokens("read", attempt);
  signal?.throwIfAborted();
  if (wantsToken(reply)) throw new TokenNeeded("Sign in to see this.", reply.status);
  return unwrap(reply);
}

/** @type {(route: string, parameters: Parameters, signal?: AbortSignal) => Promise<any>} The envelope's data. */
export const read = async (route, parameters, signal) => (await readEnvelope(route, parameters, signal)).data;

/**
 * @param {"POST" | "DELETE"} method
 * @param {string} route After api/v1/.
 * @param {object} [body]
 */
export async function write(method, route, body) {
  const init = { method, ...(body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } }) };
  const attempt = (/** @type {string} */ bearer) => send(`api/v1/${route}`, init, bearer);
  const first = await withHeldTokens("admin", attempt);
  if (lacksAdmin(first)) throw new ApiError(NO_ADMIN, first.status);
  const reply = wantsToken(first) ? await promptUntilAccepted("admin", attempt) : first;
  if (!reply) throw new TokenNeeded("Nothing was changed, since no admin token was given.", first.status);
  unwrap(reply);
}
