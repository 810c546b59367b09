// The dialogs that change something: mark, retire, purge; and the one that adds a host.

import { addMark, removeMark, retireHost } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { refreshAll } from "../lib/poll.js";
import { fromLocalText, now, toLocalText } from "../lib/time.js";
import { address } from "../lib/view.js";
import { button, commandBox, field, iconButton } from "./controls.js";
import { checkbox, dialog, formDialog } from "./dialog.js";

const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

/** @param {string} match The series that the mark is shown with. */
export function markButton(match) {
  return button("flag", "Mark", () => {
    const text = el("input", { required: true, maxlength: 200, placeholder: "Deployed 2.4.1" });
    const when = el("input", { type: "datetime-local", step: 1, required: true, value: toLocalText(now()) });
    formDialog(
      { title: "Mark a deploy", verb: "Add mark" },
      [field("What happened", text), field("When", when)],
      async () => {
        await addMark({ match, time: fromLocalText(when.value), text: text.value });
        refreshAll();
      },
    );
  });
}

/**
 * @param {number} id
 * @param {string} text
 */
export function deleteMarkButton(id, text) {
  return iconButton("close", `Delete the mark ${text}`, () =>
    formDialog(
      { title: "Delete this mark", verb: "Delete", danger: true },
      [el("p", {}, `“${text}” goes from every chart that shows it.`)],
      () => removeMark(id).then(refreshAll),
    ),
  );
}

/** @param {string} host */
export function retireButton(host) {
  function confirm() {
    const purge = el("input", { type: "checkbox" });
    const effect = el(
      "p",
      {},
      `${host} leaves the list of hosts and is no longer missed. It returns if it reports again.`,
    );
    const content = [effect, checkbox("Also delete all of its samples, for good", purge)];
    formDialog({ title: "Retire this host", verb: "Retire", danger: true }, content, async () => {
      await retireHost(host, purge.checked);
      location.hash = address(["hosts"]);
    });
  }
  return el("button", { type: "button", onclick: confirm }, "Retire");
}

/** @param {string} host One that is retired. */
export function purgeButton(host) {
  const effect = el("p", {}, `All the samples of ${host} are deleted, for good.`);
  const confirm = () =>
    formDialog({ title: "Purge this host", verb: "Purge", danger: true }, [effect], async () => {
      await retireHost(host, true);
      location.hash = address(["hosts"]);
    });
  return el("button", { type: "button", onclick: confirm }, "Purge");
}

/** @param {string} word */
const shellQuoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

export function addHostButton(label = "Add a host") {
  const collector = new URL(".", location.href);
  collector.username = collector.password = "";
  const command = `tidemark-reporter --collector ${shellQuoted(collector.href.replace(/\/$/, ""))}`;
  return button("plus", label, () =>
    dialog(
      label,
      el("p", {}, "Install tidemark-reporter on the host and run this. It appears here within seconds."),
      commandBox(command),
      el("p", {}, "If the collector has a write token, put it in a file and name that too:"),
      commandBox(`${command} --token-file /etc/tidemark/reporter.token`),
      LOOPBACK.test(location.hostname) &&
        el(
          "p",
          { class: "note" },
          "That address only works on this machine. For others, start the collector with ",
          el("code", {}, "--listen 0.0.0.0:8433"),
          " and tokens, and use its host name.",
        ),
    ),
  );
}
