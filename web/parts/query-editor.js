// The box in which PromQL is typed. It holds the setting "query".

import { completer } from "../lib/completion.js";
import { el } from "../lib/dom.js";
import { refreshAll } from "../lib/poll.js";
import { currentRange } from "../lib/time.js";
import { change, follow, setting } from "../lib/view.js";
import { suggestions } from "./suggestions.js";

/** @param {AbortSignal} signal */
export function queryEditor(signal) {
  const input = el("textarea", {
    "aria-label": "PromQL query",
    rows: 1,
    spellcheck: "false",
    autocapitalize: "off",
    autocomplete: "off",
    placeholder: "Type a metric or a function",
  });
  const list = suggestions(input, { id: "completions", preselect: false });
  const complete = completer(() => currentRange().start);
  let asked = 0;

  function dismiss() {
    asked++;
    list.show([]);
  }

  function fitHeight() {
    input.style.height = "auto";
    input.style.height = `${input.scrollHeight + input.offsetHeight - input.clientHeight}px`;
  }

  async function suggest() {
    const mine = ++asked;
    const caret = input.selectionStart;
    const { typed, completions } = await complete(input.value.slice(0, caret));
    if (mine !== asked) return;
    list.show(
      completions.map((completion) => ({
        ...completion,
        choose() {
          const closingQuote = Number(typed.startsWith('"') && input.value[caret] === '"');
          input.setRangeText(completion.insert, caret - typed.length, caret + closingQuote, "end");
          input.dispatchEvent(new Event("input"));
        },
      })),
    );
  }

  /** @param {Event} event */
  function run(event) {
    event.preventDefault();
    dismiss();
    if (input.value.trim() === setting("query")) refreshAll();
    else change({ query: input.value.trim() });
  }

  input.addEventListener("input", () => {
    fitHeight();
    suggest();
  });
  input.addEventListener("blur", dismiss);
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.defaultPrevented) run(event);
  });
  follow(
    ["query"],
    () => {
      input.value = setting("query");
      requestAnimationFrame(fitHeight);
    },
    signal,
  );

  return el(
    "form",
    { class: "editor", onsubmit: run },
    el("div", {}, input, list.node),
    el("button", { type: "submit", class: "primary" }, "Run"),
  );
}
