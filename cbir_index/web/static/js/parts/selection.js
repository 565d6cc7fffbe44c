// Selecting many pictures, in any view. The selection outlasts views and reloads.

import { ARROWS, el, shortcut, targetOf } from "../dom.js";
import { fileName } from "../format.js";
import { queue } from "../turns.js";

const STORED = "selection";
const CARD = "main .card:has(.pick)";

/** @type {Set<number>} */
let selected = new Set(JSON.parse(sessionStorage.getItem(STORED) ?? "[]"));
/** @type {Gallery | undefined} */
let gallery; // the pictures of the view on screen, of which only some may have cards
/** @type {{id: number, before: Set<number>} | null} */
let anchor = null; // where a range starts, and what was selected without it
let extending = false; // whether Shift and an arrow are moving the focus
let listener = () => {};
const inTurn = queue();

export const selection = () => [...selected];

/** @type {(ids: Iterable<number>) => void} */
export function setSelection(ids) {
  anchor = null;
  show(ids);
}

/** @type {(shown: Gallery | undefined) => void} */
export function selectAmong(shown) {
  [gallery, anchor] = [shown, null];
  listener();
}

export const selectAll = () =>
  inTurn(async () => setSelection([...selected, ...(await idsBetween(0, Infinity))]));

/**
 * A card's checkbox.
 * @type {(image: ImageFile) => HTMLElement}
 */
export const pickBox = ({ image_id, path }) =>
  el("input.pick", {
    type: "checkbox",
    checked: selected.has(image_id),
    tabindex: -1,
    "aria-label": `Select ${fileName(path)}`,
    "data-name": "select",
  });

/** @type {(ids: Iterable<number>) => void} */
function show(ids) {
  selected = new Set(ids);
  for (const box of document.querySelectorAll("main input.pick"))
    box.checked = selected.has(idOf(box));
  listener();
  sessionStorage.setItem(STORED, JSON.stringify(selection()));
}

/** @type {(part: Element) => number} */
const idOf = (part) => Number(part.closest(".card")?.dataset.id);

/** @type {(id: number) => void} */
function toggle(id) {
  const wanted = !selected.delete(id);
  show(wanted ? [...selected, id] : selected);
  anchor = wanted ? { id, before: selected } : null;
}

/** @type {(id: number) => Promise<void>} */
async function extendTo(id) {
  const from = (anchor ??= { id, before: selected });
  const places = await Promise.all([from.id, id].map((each) => gallery?.indexOf(each) ?? -1));
  const [first, last] = places.toSorted((one, other) => one - other);
  show([...from.before, ...(first < 0 ? [] : await idsBetween(first, last)), id]);
}

/** @type {(first: number, last: number) => Promise<number[]>} */
async function idsBetween(first, last) {
  const among = gallery;
  if (!among) return [];
  const ids = [];
  for (let index = first; index <= Math.min(last, among.count() - 1); index++)
    ids.push(Number((await among.at(index)).image_id));
  return ids;
}

/** @param {MouseEvent} event */
function onClick(event) {
  const target = targetOf(event);
  const onBox = target.matches(".pick");
  if (!target.closest(CARD) || !(onBox || (event.shiftKey && target.closest(".open")))) return;
  if (!onBox) event.preventDefault();
  const id = idOf(target);
  inTurn(() => (event.shiftKey ? extendTo(id) : toggle(id)));
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const [target, key] = [targetOf(event), shortcut(event)];
  const card = target.closest(CARD);
  extending = Boolean(card && event.shiftKey && ARROWS[key]);
  if (card && extending) anchor ??= { id: idOf(card), before: selected };
  else if (card && ARROWS[key]) anchor = null;
  if (card && (key === "x" || (key === " " && target.matches(".open")))) {
    if (!event.repeat) inTurn(() => toggle(idOf(card)));
  } else if (card && event.key === "a" && (event.ctrlKey || event.metaKey)) selectAll();
  else if (key === "Escape" && selected.size && !target.closest("dialog, .stage")) setSelection([]);
  else return;
  event.preventDefault();
}

/**
 * `onChange` hears of every change of the selection, and of the view.
 * @type {(onChange: () => void) => void}
 */
export function acceptSelecting(onChange) {
  listener = onChange;
  addEventListener("click", onClick);
  addEventListener("keydown", onKey, true);
  addEventListener("pointerdown", () => (extending = false), true);
  addEventListener("focusin", (event) => {
    const card = extending && targetOf(event).closest(CARD);
    if (card) inTurn(() => extendTo(idOf(card)));
  });
}
