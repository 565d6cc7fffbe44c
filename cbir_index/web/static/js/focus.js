// Keeping the user's place while the elements under it are replaced.

import { find } from "./dom.js";

const CONTROLS = "a[href], button, input, select, summary, [tabindex]";

/** @type {(control: Element) => string | null} */
const nameOf = (control) =>
  control.getAttribute("data-name") ?? control.ariaLabel ?? control.textContent;
/** @type {(control: Element) => string | undefined} */
const idOf = (control) => control.closest("[data-id]")?.dataset.id;

/** @type {(scope: Element) => HTMLElement[]} */
const controls = (scope) =>
  [...scope.querySelectorAll(CONTROLS)].filter(
    (each) => !each.matches(":disabled") && each.checkVisibility(),
  );

/**
 * Says where in `scope` the focus is, in terms that outlast the elements.
 * @type {(scope: Element) => FocusNote | null}
 */
export function noteFocus(scope) {
  const control = document.activeElement;
  if (!control || control === scope || !scope.contains(control)) return null;
  const [all, name] = [controls(scope), nameOf(control)];
  return {
    name,
    id: idOf(control),
    slot: all.filter((each) => nameOf(each) === name).findIndex((each) => each === control),
    place: all.findIndex((each) => each === control),
  };
}

/**
 * Focuses the same control, or failing that its nearest stand-in, and never scrolls. `inSlot` stays
 * on the spot even if the picture that was there has only moved.
 * @type {(scope: HTMLElement, note: FocusNote | null, how?: {inSlot?: boolean}) => Element | null}
 */
export function restoreFocus(scope, note, { inSlot = false } = {}) {
  if (!note) return null;
  const all = controls(scope);
  const alike = all.filter((each) => nameOf(each) === note.name);
  const same = alike.filter((each) => idOf(each) === note.id);
  /** @type {(list: HTMLElement[], place: number) => HTMLElement} */
  const nearest = (list, place) => list[Math.min(place, list.length - 1)];
  const control =
    (!inSlot && same.length === 1 && same[0]) ||
    nearest(alike, note.slot) ||
    nearest(all, note.place);
  (control ?? scope).focus({ preventScroll: true });
  return control;
}

/**
 * Runs `change`, after which the focus, any text being typed and the scroll are as they were.
 * @type {(change: () => void, how?: {scope?: HTMLElement, inSlot?: boolean}) => void}
 */
export function keepingPlace(change, { scope = find("main"), inSlot } = {}) {
  const [before, note, scroll] = [document.activeElement, noteFocus(scope), scrollY];
  change();
  scrollTo(scrollX, scroll);
  if (document.activeElement === before && !inSlot) return;
  carryText(before, restoreFocus(scope, note, { inSlot }));
}

/**
 * @param {Element | null} control
 * @returns {control is HTMLInputElement}
 */
const isTextField = (control) => control instanceof HTMLInputElement && control.type === "text";

/** @type {(from: Element | null, to: Element | null) => void} */
export function carryText(from, to) {
  if (!isTextField(from) || !isTextField(to) || nameOf(from) !== nameOf(to)) return;
  to.value = from.value;
  to.setSelectionRange(from.selectionStart, from.selectionEnd);
}
