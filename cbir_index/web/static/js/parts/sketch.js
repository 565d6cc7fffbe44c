// A canvas to draw a query on. The drawing stays, so that it can be added to and tried again.

import { el, heading, penOf } from "../dom.js";
import { go } from "../router.js";
import { once } from "../turns.js";
import { filtersOnScreen } from "./filters.js";
import { upload } from "./uploads.js";

const SIDE = 512;
const PEN_WIDTH = 6;

/** @type {[number, number][][]} */
const strokes = []; // each a list of points
/** @type {[number, number][] | null} */
let stroke = null;

const canvas = el("canvas", {
  width: SIDE,
  height: SIDE,
  role: "img",
  "aria-label": "Drawing area",
  onpointerdown(event) {
    if (event.button || !event.isPrimary) return;
    canvas.setPointerCapture(event.pointerId);
    strokes.push((stroke = []));
    extend(event);
  },
  onpointermove: (event) => stroke && event.isPrimary && extend(event),
  onlostpointercapture: () => (stroke = null),
});
const submit = el("button.primary.end", { onclick: once(search) }, "Search");
/** @type {(count: number) => () => void} */
const keep = (count) => () => {
  strokes.splice(count);
  paint();
};
const dialog = el(
  "dialog.sheet.sketch",
  { "aria-label": "Sketch", closedby: "any" },
  el(
    "div.stack",
    {},
    heading(
      el("h2", {}, "Sketch what you are looking for"),
      el("span.faint", {}, "One thing, in plain lines, works best."),
    ),
    canvas,
    el(
      "div.row",
      {},
      el("button", { onclick: keep(-1), "data-repeats": true }, "Undo"),
      el("button", { onclick: keep(0) }, "Clear"),
      el("button", { onclick: () => dialog.close() }, "Close"),
      submit,
    ),
  ),
);
document.body.append(dialog);

export function openSketchPad() {
  paint();
  dialog.showModal();
}

/** @type {(event: PointerEvent) => void} */
function extend({ clientX, clientY }) {
  const { x, y, width, height } = canvas.getBoundingClientRect();
  stroke?.push([(SIDE * (clientX - x)) / width, (SIDE * (clientY - y)) / height]);
  paint();
}

function paint() {
  const pen = penOf(canvas);
  Object.assign(pen, {
    fillStyle: "#fff",
    lineWidth: PEN_WIDTH,
    lineCap: "round",
    lineJoin: "round",
  });
  pen.fillRect(0, 0, SIDE, SIDE);
  pen.beginPath();
  for (const points of strokes) {
    pen.moveTo(points[0][0] - 0.1, points[0][1]); // so that a tap leaves a dot
    for (const point of points) pen.lineTo(...point);
  }
  pen.stroke();
  submit.disabled = !strokes.length;
}

async function search() {
  /** @type {Blob | null} */
  const drawing = await new Promise((resolve) => canvas.toBlob(resolve));
  if (!drawing) throw new Error("this browser does not let the page read the drawing");
  const sketch = await upload(drawing);
  dialog.close();
  go("search", { ...filtersOnScreen(), sketch });
}
