// Selecting on a chart with a finger. uPlot follows only the mouse, and a browser fakes one only for a tap.

const LEAST_DRAG_PX = 10;

/**
 * A sideways drag makes a selection, and lifting the finger fires uPlot's setSelect hook. A drag up or down is the
 * browser's, which cancels the pointer and scrolls.
 * @param {import("uplot")} canvas
 */
export function selectByTouch(canvas) {
  const { over } = canvas;
  /** @type {number | null} */
  let anchor = null;

  /** @param {PointerEvent} event */
  const place = (event) => Math.min(Math.max(event.clientX - over.getBoundingClientRect().left, 0), over.clientWidth);

  /** @type {(from: number, to: number, finished: boolean) => void} */
  function select(from, to, finished) {
    const width = Math.abs(to - from) < LEAST_DRAG_PX ? 0 : Math.abs(to - from);
    canvas.setSelect({ left: Math.min(from, to), width, top: 0, height: over.clientHeight }, finished);
    if (finished) anchor = null;
  }

  over.addEventListener("pointerdown", (event) => {
    if (event.pointerType === "touch" && event.isPrimary) anchor = place(event);
  });
  over.addEventListener("pointermove", (event) => anchor === null || select(anchor, place(event), false));
  over.addEventListener("pointerup", (event) => anchor === null || select(anchor, place(event), true));
  over.addEventListener("pointercancel", () => anchor === null || select(anchor, anchor, true));
}
