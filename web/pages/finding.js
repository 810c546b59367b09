// One finding: its curve, what to do, where the growth comes from, the evidence, its runs, hosts and history.

import { chartPanel } from "../chart/chart.js";
import { findingPlot, storyRange } from "../chart/finding-plot.js";
import { finding as fetchFinding } from "../lib/api.js";
import { el, fill, joined } from "../lib/dom.js";
import { counted, sentenceCase } from "../lib/format.js";
import { kindName, loadKinds } from "../lib/kinds.js";
import { placeLabels } from "../lib/places.js";
import { ago, chosenRange, hasRange, moment, now } from "../lib/time.js";
import { address } from "../lib/view.js";
import { commandBox, copyButton } from "../parts/controls.js";
import { evidenceOf } from "../parts/evidence.js";
import { findingTitle, stateBadge, whereabouts } from "../parts/finding-words.js";
import { findingAddress, hostLink } from "../parts/links.js";
import { muteInWords, muteOrUnmute } from "../parts/mutes.js";
import { banner, columns, pageHeading, retitle } from "../parts/page.js";
import { card, panel } from "../parts/panel.js";
import { processTable } from "../parts/process-table.js";
import { rangePicker } from "../parts/range-picker.js";
import { table } from "../parts/table.js";
import { whyCard } from "../parts/why.js";

/** @typedef {import("../lib/api.js").FindingDetail} FindingDetail */

const RUNS_SECONDS = 7 * 86400;

/** @param {FindingDetail} finding */
function advice({ labels, evidence, advice: text, command }) {
  const versions = { program: labels.program, a: evidence.old_version, b: evidence.new_version ?? labels.version };
  const comparison =
    evidence.old_version &&
    el("p", {}, el("a", { href: address(["compare"], versions) }, "Compare the two versions, mapping by mapping"));
  const prose = command && text.endsWith(command) ? text.slice(0, -command.length) : text; // The box has it.
  return card(
    { title: "What to do", actions: [copyButton(text, "Copy advice")] },
    el("div", { class: "prose" }, el("p", {}, prose), command && commandBox(command), comparison),
  );
}

/** @param {FindingDetail} finding */
function history({ history: events }) {
  return card(
    { title: "History" },
    el(
      "ol",
      { class: "timeline" },
      [...events]
        .reverse()
        .slice(0, 20)
        .map((event) =>
          el(
            "li",
            {},
            el(
              "p",
              {},
              el("strong", {}, sentenceCase(event.event)),
              event.event !== "resolved" && ` as ${event.severity}`,
              el("span", { class: "note" }, moment(event.time)),
            ),
            el("p", { class: "note" }, event.summary),
          ),
        ),
    ),
  );
}

/** @param {AbortSignal} signal */
function affectedTable(signal) {
  /** @type {import("../parts/table.js").Column<Omit<import("../lib/api.js").Related, "id"> & {id?: string}>[]} */
  const affectedColumns = [
    {
      title: "Host",
      value: ({ labels }) => labels.host,
      cell: ({ labels }) => (labels.host ? hostLink(labels.host) : "The fleet"),
    },
    {
      title: "Finding",
      value: (row) => row.kind,
      cell: ({ id, kind }) =>
        id ? el("a", { href: findingAddress(id), "data-own-range": true }, kindName(kind)) : kindName(kind),
    },
    { title: "State", minor: true, value: (row) => row.severity, cell: stateBadge },
  ];
  return table({ label: "Hosts affected", columns: affectedColumns, sortKey: "sort", pageSize: 8 }, signal);
}

/** @param {FindingDetail} finding A finding about the whole fleet has hosts, though no finding of its own on each. */
function affectedRows(finding) {
  const related = finding.related.length ? finding.related : [finding];
  const covered = new Set(related.map(({ labels }) => labels.host));
  const others = finding.hosts.filter((host) => !covered.has(host));
  return [...related, ...others.map((host) => ({ ...finding, id: undefined, labels: { host } }))];
}

/**
 * The processes of its program on its host, of which the ended ones are the earlier runs.
 * @param {FindingDetail} finding
 */
function runsScope({ labels }) {
  const { host, program, user } = labels;
  if (!host || !program) return null;
  const range = { start: now() - RUNS_SECONDS, end: now(), live: true };
  return { labels: { host, program, user, ...placeLabels(labels) }, range };
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 * @returns {() => Promise<FindingDetail>} The panels that ask at one time share a request.
 */
function sharedFetch(id, signal) {
  /** @type {Promise<FindingDetail> | null} */
  let pending = null;
  const fetchOnce = async () => (await Promise.all([fetchFinding(id, signal), loadKinds()]))[0];
  return () => (pending ??= fetchOnce().finally(() => (pending = null)));
}

/** @type {import("../parts/page.js").Mount} */
export function mount(root, [id], signal) {
  const current = sharedFetch(id, signal);
  const [mutes, adviceSlot, whySlot, evidenceSlot, historySlot] = [0, 1, 2, 3, 4].map(() =>
    el("div", { class: "stack" }),
  );
  const [where, action, curveNote, hostCount] = [0, 1, 2, 3].map(() => el("span"));
  const summary = el("p", { class: "summary" });
  const affected = affectedTable(signal);
  let story = chosenRange();

  const picker = rangePicker(signal, { name: "Its whole story", range: () => story });
  const heading = pageHeading({ title: "Finding", parent: "Findings", note: where, actions: [action, picker] });
  const chart = chartPanel({ title: "Curve", note: curveNote, height: 260 }, signal, async (range, run) => {
    const finding = await current();
    story = storyRange(finding);
    const { plot, note } = await findingPlot(finding, hasRange() ? range : story, run);
    fill(curveNote, note);
    return plot;
  });
  const runs = processTable(
    { title: "Processes", note: "Each run on this host in the last week", order: "-started" },
    signal,
    async () => runsScope(await current()),
  );
  const hosts = card({ title: "Hosts affected", note: hostCount }, affected.node);
  const details = columns(el("div", { class: "stack" }, adviceSlot, whySlot, hosts, historySlot), evidenceSlot);

  root.append(
    heading,
    panel(
      { bare: true },
      el("div", { class: "stack" }, mutes, summary, chart, details, runs),
      signal,
      async (_range, run) => {
        const finding = await current();
        run.throwIfAborted();
        retitle(heading, findingTitle(finding));
        const began = `began ${moment(finding.since)}, ${ago(finding.since)}`;
        fill(where, stateBadge(finding), " ", joined([...whereabouts(finding), began], " · "));
        fill(action, muteOrUnmute(finding));
        fill(
          mutes,
          finding.mutes?.map((mute) => banner("info", ["Muted: ", muteInWords(mute)])),
        );
        fill(summary, finding.summary);
        fill(adviceSlot, advice(finding));
        fill(whySlot, whyCard(finding));
        fill(evidenceSlot, card({ title: "Evidence" }, ...evidenceOf(finding)));
        fill(historySlot, history(finding));
        fill(hostCount, finding.host_count > 1 && counted(finding.host_count, "host"));
        affected.show(affectedRows(finding));
      },
    ),
  );
}
