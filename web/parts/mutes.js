// Muting findings, saying what mutes them, and ending that.

import { addMute, removeMute } from "../lib/api.js";
import { el, fill, joined } from "../lib/dom.js";
import { matchInWords } from "../lib/match-words.js";
import { refreshAll } from "../lib/poll.js";
import { moment } from "../lib/time.js";
import { button, field } from "./controls.js";
import { checkbox, formDialog } from "./dialog.js";

/** @typedef {import("../lib/api.js").Finding} Finding */
/** @typedef {import("../lib/api.js").Mute} Mute */

const SPANS = { "1h": "An hour", "8h": "8 hours", "1d": "A day", "7d": "A week", "30d": "30 days" };

/** @param {string[]} matches The choices of what to mute, the narrowest first. */
function muteDialog(matches) {
  const exactly = el("code", {}, matches[0]);
  const choices = matches.map((value, i) =>
    el("input", { type: "radio", name: "scope", value, checked: !i, onchange: () => fill(exactly, value) }),
  );
  const until = el(
    "select",
    {},
    Object.entries(SPANS).map(([value, name]) => el("option", { value, selected: value === "1d" }, name)),
  );
  const comment = el("input", { maxlength: 200 });
  const scope = el(
    "fieldset",
    {},
    el("legend", {}, "These findings move to Muted and notify no one:"),
    choices.map((choice) => checkbox(matchInWords(choice.value), choice)),
    el("p", { class: "note" }, exactly),
  );
  formDialog(
    { title: "Mute", verb: "Mute" },
    [scope, field("For", until), field("Comment (optional)", comment)],
    () => {
      const match = choices.find((choice) => choice.checked)?.value ?? matches[0];
      return addMute({ match, until: until.value, comment: comment.value }).then(refreshAll);
    },
  );
}

/** @param {Mute} mute */
export const muteTerms = ({ until, comment }) => joined([`until ${moment(until)}`, comment], ": ").join("");

/** @param {Mute} mute */
export const muteInWords = (mute) => `${matchInWords(mute.match)} (${muteTerms(mute)})`;

/** @param {Mute[]} mutes */
export function unmuteButton(mutes) {
  function confirm() {
    const boxes = mutes.map(() => el("input", { type: "checkbox", checked: true }));
    const content = [
      el("p", {}, "These mutes end. What no other mute covers will show and notify again."),
      ...mutes.map((mute, i) => checkbox(muteInWords(mute), boxes[i])),
    ];
    formDialog({ title: "Unmute", verb: "Unmute" }, content, async () => {
      for (const [i, box] of boxes.entries()) {
        if (box.checked) await removeMute(mutes[i].id);
        box.checked = false; // If a later one fails, trying again must not repeat this one.
      }
      refreshAll();
    });
  }
  return el("button", { type: "button", "data-mutes": mutes.map(({ id }) => id).join(), onclick: confirm }, "Unmute");
}

/** @param {Finding} finding A row and the page of its finding offer the same two choices. */
export function muteOrUnmute({ state, match, cause_match: here = match, match_everywhere: everywhere, mutes = [] }) {
  if (state !== "open") return state === "muted" && unmuteButton(mutes);
  const node = button("mute", "Mute", () => muteDialog([...new Set([here, everywhere])]));
  node.dataset.match = here; // So that fill() tells two buttons apart.
  return node;
}
