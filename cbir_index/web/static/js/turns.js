// One action at a time: quick hands and slow answers must not cross.

const DOUBLE_TAP_MS = 500;
const DOUBLE_TAP_PIXELS = 24;

/** A queue. Each step given to it starts when the one before has ended, however that went. */
export function queue() {
  let last = Promise.resolve();
  return (step) => {
    const done = last.then(step);
    last = done.catch(() => {});
    return done.then();
  };
}

/** `work` never overlaps itself, and all calls made while it runs share one further run. */
export function coalesced(work) {
  const inTurn = queue();
  let waiting = null;
  return () =>
    (waiting ??= inTurn(() => {
      waiting = null;
      return work();
    }));
}

/** A handler that ignores events until its work has ended. Its control keeps the focus. */
export function once(work) {
  let busy = false;
  return async (event) => {
    event.preventDefault();
    if (busy) return;
    const control = event.submitter ?? event.currentTarget;
    control.ariaDisabled = busy = true;
    try {
      await work(event);
    } finally {
      control.ariaDisabled = busy = false;
    }
  };
}

/** The second half of a double click lands on whatever the first has put there, so it is dropped. */
export function dropSecondClicks() {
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
        (touched || (event.target.closest("dialog") && !last.inDialog));
      const { timeStamp, x, y } = event;
      last = { timeStamp, x, y, inDialog: event.target.closest("dialog") };
      const control = event.target.closest("a, button, dialog");
      if (!control || control.matches("[data-repeats]") || !(again || event.detail > 1)) return;
      event.preventDefault();
      event.stopPropagation();
    },
    true,
  );
}
