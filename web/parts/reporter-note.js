// The line that says what a reporter would add, on a page whose figures come from other exporters.

import { oneOf } from "../lib/promql.js";
import { figures } from "../lib/quantity.js";
import { addHostButton } from "./actions.js";
import { banner, few } from "./page.js";

const MOST_HOSTS = 50;

/**
 * @param {import("../lib/quantity.js").Question} presence Has an answer on each host that the page is about.
 * @param {string} additions
 * @param {import("../lib/time.js").Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<HTMLElement | false>} False if each of those hosts has a reporter.
 */
export async function reporterNote(presence, additions, range, signal) {
  /** @param {import("../lib/quantity.js").Question} question */
  async function hostsOf(question) {
    const found = await figures({ ...question, over: "last", combine: "max", by: ["host"] }, range, signal);
    return found.flatMap(({ labels }) => labels.host ?? []);
  }

  const hosts = await hostsOf({ ...presence, foreign: true, top: MOST_HOSTS });
  if (!hosts.length) return false;
  const reporting = await hostsOf({ subject: "reporter", quantity: "interval", matchers: [oneOf("host", hosts)] });
  const without = hosts.filter((host) => !reporting.includes(host)).sort();
  const text = [
    "The figures of ",
    ...few(without, 2),
    ` come from other exporters. A reporter would add ${additions}.`,
  ];
  return without.length > 0 && banner("info", text, addHostButton("Add a reporter"));
}
