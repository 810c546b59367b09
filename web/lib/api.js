// The collector's routes and the shapes of their replies. Times are Unix seconds; what is unknown is absent.

import { read, readEnvelope, write } from "./http.js";

/** @typedef {import("./promql.js").Labels} Labels */
/** @typedef {import("./time.js").Range} Range */
/** @typedef {"info" | "warning" | "critical"} Severity */

/**
 * @typedef {object} Host
 * @property {string} host
 * @property {"up" | "silent" | "retired"} state
 * @property {number} last_seen
 * @property {number} [interval_seconds]
 * @property {number} [memory_total_bytes]
 * @property {number} [memory_available_bytes]
 * @property {{program: string, change_bytes: number}} [top_grower]
 * @property {{labels: Labels, change_bytes: number}} [top_container] Only on a host without a reporter.
 * @property {number} findings
 * @property {Severity} [severity]
 * @property {number} [clock_offset_seconds]
 * @property {boolean} duplicate
 */

/**
 * @typedef {object} Program
 * @property {string} program
 * @property {string} [host] With by=host.
 * @property {string} [workload] With by=workload.
 * @property {number} hosts
 * @property {string[]} users
 * @property {string[]} versions
 * @property {number} [processes]
 * @property {number} [size_bytes] In the best measure that adds up.
 * @property {number} [anonymous_bytes]
 * @property {number} [resident_bytes]
 * @property {number} [proportional_bytes]
 * @property {number} [change_bytes]
 * @property {number} findings
 * @property {number} [peak_bytes] When sorted by that.
 */

/**
 * A pod's workload and container, a container outside a pod, or a systemd unit, over all its hosts.
 * @typedef {object} Workload
 * @property {Labels} labels
 * @property {number} hosts
 * @property {number} [pods]
 * @property {string[]} programs
 * @property {number} [size_bytes]
 * @property {number} [limit_bytes] Of one copy.
 * @property {number} [fullest_share] How much of its limit the fullest copy uses.
 * @property {number} [oom_kills]
 * @property {number} [change_bytes]
 * @property {number} findings
 */

/**
 * The OOM kills that one host or cgroup has counted.
 * @typedef {{labels: Labels, oom_kills: number, events: {time: number, oom_kills: number}[]}} Kills
 */

/**
 * @typedef {object} Version
 * @property {string} version
 * @property {number} first_seen
 * @property {number} last_seen
 * @property {boolean} running
 * @property {number} hosts
 * @property {number} processes
 * @property {number} [bytes_per_process]
 * @property {string} [measure]
 */

/**
 * @typedef {object} Change
 * @property {Labels} labels
 * @property {number} change_bytes
 * @property {number} peak_bytes
 * @property {number} rise_bytes From the start to the peak.
 * @property {number} fall_bytes From the peak to the end.
 * @property {number} start_bytes
 * @property {number} end_bytes
 */

/** @typedef {{mapping: string, a_bytes: number, b_bytes: number}} Mapping */

/**
 * @typedef {object} Comparison
 * @property {string} measure
 * @property {number} a_bytes
 * @property {number} b_bytes
 * @property {number} a_processes
 * @property {number} b_processes
 * @property {number} [total_change_bytes]
 * @property {Mapping[]} mappings
 */

/**
 * @typedef {object} FindingChart
 * @property {string} [query]
 * @property {string} [name] What the curve measures.
 * @property {"bytes" | "count" | "per_second" | "cores"} unit
 * @property {number} start
 * @property {number} [limit]
 * @property {[number, number][]} [trend] Two points of the fitted line.
 */

/**
 * @typedef {object} Finding
 * @property {string} id
 * @property {string} kind
 * @property {Severity} severity
 * @property {"open" | "resolved" | "muted"} state
 * @property {Labels} labels
 * @property {string} summary
 * @property {string} advice
 * @property {string} [command]
 * @property {Record<string, any>} evidence A key ends in its unit.
 * @property {number} since
 * @property {number} updated_at
 * @property {number} [resolved_at]
 * @property {number} [seconds_to_limit]
 * @property {Mute[]} [mutes] All that hold it.
 * @property {string} match Selects just this.
 * @property {string} [cause_match] Selects its cause on its host, as a row's match does.
 * @property {string} match_everywhere Selects its cause on any host.
 * @property {FindingChart} [chart]
 */

/** @typedef {{host_count: number, hosts: string[]}} Spread The list may be cut short. */
/** @typedef {Finding & Spread & {count: number, kinds: string[], processes?: number}} Cause */
/** @typedef {{time: number, event: string, severity: Severity, summary: string}} FindingEvent */
/** @typedef {Pick<Finding, "id" | "kind" | "severity" | "state" | "labels" | "summary">} Related */
/** @typedef {Finding & Spread & {history: FindingEvent[], related: Related[]}} FindingDetail */

/**
 * @typedef {object} Detection
 * @property {"off" | "starting" | "running" | "failing"} state
 * @property {number} after_seconds The history that it needs of anything.
 * @property {string} [error]
 * @property {{hosts: number, programs: number}} watched
 * @property {{hosts: number, programs: number}} learning The part of those with too little history.
 * @property {number} muted
 */

/** @typedef {{kinds: {kind: string, title: string}[]}} Model */

/**
 * @typedef {object} Source
 * @property {string} source
 * @property {number} received
 * @property {number} stored
 * @property {number} coalesced
 * @property {number} folded
 * @property {number} refused
 * @property {number} deferred
 * @property {Record<string, number>} refused_by_reason
 * @property {number} rejected
 * @property {boolean} throttled
 * @property {number} last_push
 */

/** @typedef {{id: number, match: string, until: number, comment: string}} Mute */
/** @typedef {{id: number, match: string, time: number, text: string}} Mark */
/** @typedef {{labels: Labels, value: number}} Sample */
/** @typedef {{metric: Labels, values: [number, string][]}} RangeSeries */

/**
 * @typedef {{resultType: "vector", result: {metric: Labels, value: [number, string]}[]}
 *   | {resultType: "matrix", result: RangeSeries[]}
 *   | {resultType: "scalar" | "string", result: [number, string]}} QueryResult
 */

/** @param {number} time The API keeps milliseconds. */
const seconds = (time) => time.toFixed(3);

/** @param {Range} range As the routes take it that give what ran at its end, and how that changed over it. */
const windowOf = ({ start, end, live }) => ({
  window: `${Math.ceil(end - start)}s`,
  time: live ? undefined : seconds(end),
});

/** @type {() => Promise<Model>} */
export const model = () => read("model", {});

/** @type {(filter: {host?: string, retired?: boolean, brief?: boolean}, signal?: AbortSignal) => Promise<Host[]>} */
export const hosts = (filter, signal) => read("hosts", filter, signal);

/**
 * @param {number | undefined} start Without it, a crowd of hosts that have gone is left out.
 * @param {AbortSignal} signal
 * @returns {Promise<{rows: Host[], leavesOutGone: boolean}>}
 */
export async function hostsSince(start, signal) {
  const { data, warnings = [] } = await readEnvelope("hosts", { start: start && seconds(start) }, signal);
  return { rows: data, leavesOutGone: warnings.some((warning) => warning.includes("no longer report")) };
}

/** @type {(filter: import("./http.js").Parameters, range: Range, signal: AbortSignal) => Promise<Program[]>} */
export const programs = (filter, range, signal) => read("programs", { ...filter, ...windowOf(range) }, signal);

/** @type {(filter: Labels, range: Range, signal: AbortSignal) => Promise<Workload[]>} */
export const workloads = (filter, range, signal) =>
  read("workloads", { ...filter, ...windowOf(range), brief: true }, signal);

/** @type {(filter: Labels, range: Range, signal: AbortSignal) => Promise<Kills[]>} */
export const kills = (filter, range, signal) => read("kills", { ...filter, ...windowOf(range) }, signal);

/** @type {(program: string, signal: AbortSignal) => Promise<{running: boolean, last_seen?: number}>} */
export const lastSeen = (program, signal) => read("last_seen", { program }, signal);

/**
 * @param {import("./http.js").Parameters} parameters
 * @param {AbortSignal} [signal]
 * @returns {Promise<{result: RangeSeries[], query: string}>}
 */
export const quantity = (parameters, signal) => read("quantity", parameters, signal);

/** @type {(program: string, signal: AbortSignal) => Promise<Version[]>} */
export const versions = (program, signal) => read("versions", { program }, signal);

/** @type {(filter: Labels, range: Range, signal: AbortSignal) => Promise<Change[]>} The largest rise or fall first. */
export const changes = (filter, { start, end }, signal) =>
  read("changes", { ...filter, sort: "swing", start: seconds(start), end: seconds(end) }, signal);

/** @type {(program: string, a: string, b: string, signal: AbortSignal) => Promise<Comparison>} */
export const compare = (program, a, b, signal) => read("compare", { program, a, b }, signal);

/** @type {(filter: {state?: string, match?: string, limit?: number}, signal: AbortSignal) => Promise<Cause[]>} */
export const causes = ({ state, match, limit }, signal) =>
  read("findings", { state, "match[]": match, limit, group_by: "cause" }, signal);

/** @type {(label: string, state: string, signal: AbortSignal) => Promise<Cause[]>} */
export const findingsBy = (label, state, signal) => read("findings", { state, group_by: label }, signal);

/** @type {(signal: AbortSignal) => Promise<Detection>} */
export const detection = (signal) => read("detection", {}, signal);

/** @type {(id: string, signal: AbortSignal) => Promise<FindingDetail>} */
export const finding = (id, signal) => read(`findings/${encodeURIComponent(id)}`, {}, signal);

/** @type {(signal: AbortSignal) => Promise<Source[]>} */
export const sources = (signal) => read("sources", {}, signal);

/** @type {(signal: AbortSignal) => Promise<Mute[]>} */
export const mutes = (signal) => read("mutes", {}, signal);

/** @type {(mute: {match: string, until: string, comment: string}) => Promise<void>} */
export const addMute = (mute) => write("POST", "mutes", mute);

/** @param {number} id */
export const removeMute = (id) => write("DELETE", `mutes/${id}`);

/** @type {(filter: {host?: string, program?: string}, range: Range, signal: AbortSignal) => Promise<Mark[]>} */
export const marks = (filter, { start, end }, signal) =>
  read("marks", { ...filter, start: seconds(start), end: seconds(end) }, signal);

/** @type {(mark: {match: string, time: number, text: string}) => Promise<void>} */
export const addMark = (mark) => write("POST", "marks", mark);

/** @param {number} id */
export const removeMark = (id) => write("DELETE", `marks/${id}`);

/** @type {(host: string, purge: boolean) => Promise<void>} */
export const retireHost = (host, purge) => write("DELETE", `hosts/${encodeURIComponent(host)}?purge=${purge}`);

/** @typedef {{match?: string, start?: number, limit?: number}} LabelFilter */

/** @param {LabelFilter} filter */
const labelParameters = ({ match, start, limit }) => ({ "match[]": match, start: start && seconds(start), limit });

/** @type {(filter: LabelFilter, signal?: AbortSignal) => Promise<string[]>} */
export const labelNames = (filter, signal) => read("labels", labelParameters(filter), signal);

/** @type {(label: string, filter: LabelFilter, signal?: AbortSignal) => Promise<string[]>} */
export const labelValues = (label, filter, signal) =>
  read(`label/${encodeURIComponent(label)}/values`, labelParameters(filter), signal);

/** @type {(match: string, start: number, limit: number, signal?: AbortSignal) => Promise<Labels[]>} */
export const series = (match, start, limit, signal) => read("series", labelParameters({ match, start, limit }), signal);

/** @type {(expression: string, time: number, signal?: AbortSignal, limit?: number) => Promise<QueryResult>} */
export const rawQuery = (expression, time, signal, limit) =>
  read("query", { query: expression, time: seconds(time), limit }, signal);

/**
 * @param {string} expression One that gives an instant vector.
 * @param {number} time
 * @param {AbortSignal} [signal]
 * @returns {Promise<Sample[]>}
 */
export async function query(expression, time, signal) {
  const reply = await rawQuery(expression, time, signal);
  if (reply.resultType !== "vector") return [];
  return reply.result.map(({ metric, value }) => ({ labels: metric, value: Number(value[1]) }));
}

/**
 * @param {string} expression
 * @param {{start: number, end: number, step: number}} grid
 * @param {AbortSignal} signal
 * @param {number} [limit]
 * @returns {Promise<RangeSeries[]>}
 */
export async function queryRange(expression, { start, end, step }, signal, limit) {
  return (await read("query_range", { query: expression, start, end, step, limit }, signal)).result;
}
