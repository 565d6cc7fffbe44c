// Keeping the user's place while the elements under it are replaced.

const CONTROLS = "a[href], button, input, select, summary, [tabindex]";

const nameOf = (control) => control.dataset.name ?? control.ariaLabel ?? control.textContent;
const idOf = (control) => control.closest("[data-id]")?.dataset.id;

const controls = (scope) =>
  [...scope.querySelectorAll(CONTROLS)].filter((each) => !each.disabled && each.checkVisibility());

/** Says where in `scope` the focus is, in terms that outlast the elements. */
export function noteFocus(scope) {
  const control = document.activeElement;
  if (control === scope || !scope.contains(control)) return null;
  const [all, name] = [controls(scope), nameOf(control)];
  return {
    name,
    id: idOf(control),
    slot: all.filter((each) => nameOf(each) === name).indexOf(control),
    place: all.indexOf(control),
  };
}

/**
 * Focuses the same control, or failing that its nearest stand-in, and never scrolls. `inSlot` stays
 * on the spot even if the picture that was there has only moved.
 */
export function restoreFocus(scope, note, { inSlot = false } = {}) {
  if (!note) return null;
  const all = controls(scope);
  const alike = all.filter((each) => nameOf(each) === note.name);
  const same = alike.filter((each) => idOf(each) === note.id);
  const nearest = (list, place) => list[Math.min(place, list.length - 1)];
  const control =
    (!inSlot && same.length === 1 && same[0]) ||
    nearest(alike, note.slot) ||
    nearest(all, note.place);
  (control ?? scope).focus({ preventScroll: true });
  return control;
}

/** Runs `change`, after which the focus, any text being typed and the scroll are as they were. */
export function keepingPlace(change, { scope = document.querySelector("main"), inSlot } = {}) {
  const [before, note, scroll] = [document.activeElement, noteFocus(scope), scrollY];
  change();
  scrollTo(scrollX, scroll);
  if (document.activeElement === before && !inSlot) return;
  carryText(before, restoreFocus(scope, note, { inSlot }));
}

export function carryText(from, to) {
  if (from.type !== "text" || to?.type !== "text" || nameOf(from) !== nameOf(to)) return;
  to.value = from.value;
  to.setSelectionRange(from.selectionStart, from.selectionEnd);
}
