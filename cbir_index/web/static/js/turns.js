// One action at a time: quick hands and slow answers must not cross.

import { targetOf } from "./dom.js";

const DOUBLE_TAP_MS = 500;
const DOUBLE_TAP_PIXELS = 24;

/**
 * A queue. Each step given to it starts when the one before has ended, however that went.
 * @type {() => <T>(step: () => T | Promise<T>) => Promise<T>}
 */
export function queue() {
  /** @type {Promise<unknown>} */
  let last = Promise.resolve();
  return (step) => {
    const done = last.then(step);
    last = done.catch(() => {});
    return done.then();
  };
}

/**
 * `work` never overlaps itself, and all calls made while it runs share one further run.
 * @type {(work: () => Promise<void>) => () => Promise<void>}
 */
export function coalesced(work) {
  const inTurn = queue();
  /** @type {Promise<void> | null} */
  let waiting = null;
  return () =>
    (waiting ??= inTurn(() => {
      waiting = null;
      return work();
    }));
}

/**
 * A handler that ignores events until its work has ended. Its control keeps the focus.
 * @type {(work: (control: HTMLElement) => unknown) => (event: Event) => Promise<void>}
 */
export function once(work) {
  let busy = false;
  return async (event) => {
    event.preventDefault();
    if (busy) return;
    const submitter = event instanceof SubmitEvent && event.submitter;
    const control = submitter || /** @type {HTMLElement} */ (event.currentTarget);
    control.ariaDisabled = String((busy = true));
    try {
      await work(control);
    } finally {
      control.ariaDisabled = String((busy = false));
    }
  };
}

/** The second half of a double click lands on whatever the first has put there, so it is dropped. */
export function dropSecondClicks() {
  /** @type {{timeStamp: number, x: number, y: number, inDialog: Element | null} | null} */
  let last = null;
  let touched = false;
  addEventListener("pointerdown", (event) => (touched = event.pointerType !== "mouse"), true);
  addEventListener(
    "click",
    (event) => {
      if (!event.detail) return; // from the keyboard
      // Not every browser counts taps, nor clicks that land on different things.
      const again =
        last &&
        event.timeStamp - last.timeStamp < DOUBLE_TAP_MS &&
        Math.hypot(event.x - last.x, event.y - last.y) < DOUBLE_TAP_PIXELS &&
        (touched || (targetOf(event).closest("dialog") && !last.inDialog));
      const { timeStamp, x, y } = event;
      last = { timeStamp, x, y, inDialog: targetOf(event).closest("dialog") };
      const control = targetOf(event).closest("a, button, dialog");
      if (!control || control.matches("[data-repeats]") || !(again || event.detail > 1)) return;
      event.preventDefault();
      event.stopPropagation();
    },
    true,
  );
}
