// The grid of cells over a stage, for choosing those that show a concept.

import { el, icon, neighbour, targetOf } from "../dom.js";

const COUNT = 6;

/**
 * `onBoxes` gets the chosen cells as boxes. A drag paints several. Returns what clears them.
 * @type {(target: HTMLElement, image: Size, onBoxes: (boxes: Box[]) => void) => () => void}
 */
export function chooseCells(target, { width, height }, onBoxes) {
  /** @type {(index: number, side: number) => number} */
  const edge = (index, side) => Math.floor((index * side) / COUNT);
  /** @type {(index: number, side: number) => number[]} */
  const span = (index, side) => [
    edge(index, side),
    Math.max(1, edge(index + 1, side) - edge(index, side)),
  ];
  /** @type {Map<Element, Box>} */
  const boxes = new Map();
  /** @type {boolean | null} */
  let painting = null;

  /** @type {(cell: Element | null | undefined, chosen: boolean) => void} */
  function set(cell, chosen) {
    if (!cell || !boxes.has(cell)) return;
    cell.ariaPressed = String(chosen);
    onBoxes([...boxes].filter(([each]) => isChosen(each)).map(([, box]) => box));
  }

  for (let row = 0; row < COUNT; row++) {
    for (let column = 0; column < COUNT; column++) {
      const [[x, w], [y, h]] = [span(column, width), span(row, height)];
      const attributes = {
        "aria-label": `Row ${row + 1}, column ${column + 1}`,
        "aria-pressed": false,
        "data-repeats": true,
      };
      boxes.set(el("button", { ...attributes, tabindex: boxes.size ? -1 : 0 }, icon("yes")), [
        x,
        y,
        w,
        h,
      ]);
    }
  }
  /** @param {PointerEvent} event */
  const cellAt = (event) =>
    document.elementFromPoint(event.clientX, event.clientY)?.closest("button");
  target.classList.add("drawable");
  target.append(
    el(
      "div.layer.cells",
      {
        "--count": COUNT,
        onpointerdown(event) {
          const cell = targetOf(event).closest("button");
          if (cell && !event.button) set(cell, (painting = !isChosen(cell)));
        },
        onpointermove(event) {
          if (!event.buttons) painting = null;
          if (painting !== null) set(cellAt(event), painting);
        },
        // A click without a pointer comes from Enter or Space.
        onclick: (event) => event.detail || set(targetOf(event), !isChosen(targetOf(event))),
        onkeydown(event) {
          const next = neighbour(targetOf(event), event.key);
          if (!next) return;
          event.preventDefault();
          next.focus();
        },
      },
      [...boxes.keys()],
    ),
  );
  return () => boxes.forEach((_, cell) => set(cell, false));
}

/** @type {(cell: Element) => boolean} */
const isChosen = (cell) => cell.ariaPressed === "true";
