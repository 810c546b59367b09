// The largest processes inside Erlang nodes.

import { bytes, inUnit, number } from "../lib/format.js";
import { escapeRegex, oneOf, quote } from "../lib/promql.js";
import { figures, joinedRows } from "../lib/quantity.js";
import { hostLink } from "./links.js";
import { tablePanel } from "./table.js";

const MOST_PROCESSES = 50;
const WORK_SECONDS = 600;

/** @typedef {import("../lib/promql.js").Labels} Labels */

/**
 * A node belongs to the program that runs it, or that is named after it.
 * @param {Labels} subject
 * @param {import("../lib/time.js").Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<string>} A matcher for its nodes.
 */
async function nodesOf(subject, range, signal) {
  const { host, program } = subject;
  const nodes = await figures({ subject: "erlang_node", quantity: "info", labels: { host } }, range, signal);
  const matchers = [oneOf("pid", [...new Set(nodes.map(({ labels }) => labels.pid))])];
  const processes = nodes.length
    ? await figures({ subject: "process", quantity: "anonymous", labels: subject, matchers }, range, signal)
    : [];
  const running = new Set(processes.map(({ labels }) => `${labels.pid} ${labels.host}`));
  const own = nodes.filter(({ labels }) => running.has(`${labels.pid} ${labels.host}`));
  const names = [`${escapeRegex(program)}(@.*)?`, ...own.map(({ labels }) => escapeRegex(labels.node))];
  return `node=~${quote(names.join("|"))}`;
}

/**
 * @param {() => Labels} subject A host, a program or both.
 * @param {AbortSignal} signal
 */
export function erlangTable(subject, signal) {
  /** @type {import("./table.js").Column<import("../lib/quantity.js").JoinedRow>[]} */
  const columns = [
    { title: "Process", value: ({ labels }) => labels.process },
    { title: "Node", value: ({ labels }) => labels.node },
    { title: "Host", minor: true, value: ({ labels }) => labels.host, cell: ({ labels }) => hostLink(labels.host) },
    {
      title: "Memory",
      numeric: true,
      value: ({ values }) => values.memory,
      cell: ({ values }) => bytes(values.memory),
    },
    {
      title: "Reductions",
      numeric: true,
      value: ({ values }) => values.work,
      cell: ({ values }) => (values.work === 0 ? "idle" : inUnit(values.work, "rate")),
    },
    {
      title: "Mailbox",
      numeric: true,
      minor: true,
      value: ({ values }) => values.mail,
      cell: ({ values }) => number(values.mail),
    },
  ];
  const options = {
    title: "Erlang processes",
    note: "The largest at the end of the range",
    optional: true,
    keys: ["host"],
    columns,
    sortKey: "erlang",
    order: "-memory",
    pageSize: 8,
  };
  return tablePanel(options, signal, async (range, run) => {
    const { host, program } = subject();
    const matchers = program ? [await nodesOf(subject(), range, run)] : [];
    const of = (/** @type {string} */ quantity) => ({
      subject: "erlang_process",
      quantity,
      labels: { host },
      matchers,
    });
    return joinedRows(
      {
        rows: { memory: { ...of("memory"), top: MOST_PROCESSES } },
        columns: { work: { ...of("reductions"), over: "rate", window: WORK_SECONDS }, mail: of("messages") },
        on: ["host", "node", "process"],
      },
      range,
      run,
    );
  });
}
