// The grid of cells over a stage, for choosing those that show a concept.

import { el, icon, neighbour } from "../dom.js";

const COUNT = 6;

/** `onBoxes` gets the chosen cells as boxes. A drag paints several. Returns what clears them. */
export function chooseCells(target, { width, height }, onBoxes) {
  const edge = (index, side) => Math.floor((index * side) / COUNT);
  const span = (index, side) => [
    edge(index, side),
    Math.max(1, edge(index + 1, side) - edge(index, side)),
  ];
  const boxes = new Map();
  let painting = null;

  function set(cell, chosen) {
    if (!boxes.has(cell)) return;
    cell.ariaPressed = chosen;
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
  const cellAt = (event) =>
    document.elementFromPoint(event.clientX, event.clientY)?.closest("button");
  target.classList.add("drawable");
  target.append(
    el(
      "div.layer.cells",
      {
        "--count": COUNT,
        onpointerdown(event) {
          const cell = event.target.closest("button");
          if (cell && !event.button) set(cell, (painting = !isChosen(cell)));
        },
        onpointermove(event) {
          if (!event.buttons) painting = null;
          if (painting !== null) set(cellAt(event), painting);
        },
        // A click without a pointer comes from Enter or Space.
        onclick: (event) => event.detail || set(event.target, !isChosen(event.target)),
        onkeydown(event) {
          const next = neighbour(event.target, event.key);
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

const isChosen = (cell) => cell.ariaPressed === "true";
