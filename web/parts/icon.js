// Line icons on a 16-unit grid. They only ever accompany words or a labelled control.

import { svg } from "../lib/dom.js";

const CIRCLE = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z";

const PATHS = {
  critical: "M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4zM8 4.75v3.75M8 11v.1",
  warning: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.1",
  info: `${CIRCLE}M8 7.5V11M8 5v.1`,
  check: `${CIRCLE}M5.25 8.25l2 2 3.5-4`,
  clock: `${CIRCLE}M8 4.5V8l2.25 1.5`,
  search: "M7 2a5 5 0 1 0 0 10A5 5 0 0 0 7 2zM10.75 10.75 14 14",
  mute: "M4 7a4 4 0 0 1 8 0c0 3 1.25 4.5 1.25 4.5H2.75S4 10 4 7zM6.75 14h2.5M2 2l12 12",
  copy: "M5.75 5.75h8v8h-8zM10.25 3.5V2.25h-8v8H3.5",
  download: "M8 2v8.5M4.75 7.5 8 10.75l3.25-3.25M2.5 13.75h11",
  explore: "M2 2v12h12M5 10l2.75-3.5 2.25 2L14 3.5",
  flag: "M3.5 14.5v-12h9l-2 3 2 3h-9",
  plus: "M8 3v10M3 8h10",
  close: "M4 4l8 8M12 4l-8 8",
  down: "M4.5 6.5 8 10l3.5-3.5",
  left: "M9.75 4 5.75 8l4 4",
  right: "M6.25 4l4 4-4 4",
  reset: "M2.75 8A5.25 5.25 0 1 0 4.4 4.2L2.5 6M2.5 2.75V6h3.25",
  zoomOut: "M7 2a5 5 0 1 0 0 10A5 5 0 0 0 7 2zM10.75 10.75 14 14M5 7h4",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
