// Empty and error states, toasts and progress bars.

import { statusOf } from "../api.js";
import { activeWork, collection } from "../changes.js";
import { el, fill, find, icon } from "../dom.js";
import { number, sentence } from "../format.js";
import { link, refresh } from "../router.js";

const TOAST_MS = 4000;
const UNDO_MS = 20_000;

/**
 * A command that names this collection, and so works in any folder.
 * @type {(code: string) => string}
 */
const anywhere = (code) =>
  /^cbir [a-z]/.test(code) && !/ (-c|--collection) /.test(code)
    ? `${code} ${collection.option}`.trim()
    : code;

/**
 * Shows what stands between backticks as code.
 * @type {(text: string) => Child}
 */
export function withCode(text) {
  return sentence(text)
    .split("`")
    .map((part, place) => (place % 2 ? el("code", {}, anywhere(part)) : part));
}

/** @type {(symbol: string, title: string, text: string, ...actions: Child[]) => HTMLElement} */
export function state(symbol, title, text, ...actions) {
  return el(
    "div.state",
    {},
    icon(symbol),
    el("h2", {}, title),
    text && el("p", {}, withCode(text)),
    actions.some(Boolean) && el("div.row", {}, actions),
  );
}

/** @type {(error: unknown) => string} */
const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @type {(error: unknown) => HTMLElement} */
export function failureState(error) {
  if (statusOf(error) === 401) {
    const text = "Open the link that the server printed. This browser then remembers its token.";
    return state("warning", "These pictures are private", text);
  }
  const retry = el("button", { onclick: refresh }, "Try again");
  const home = el("a.button", { href: link("browse") }, "Browse");
  const shown = state("warning", "That did not work", messageOf(error), retry, home);
  shown.classList.add("failed");
  shown.role = "alert";
  return shown;
}

export function noPictures() {
  if (activeWork().length)
    return state("picture", "Indexing has begun", "The first pictures will appear in a moment.");
  return state(
    "picture",
    "No pictures yet",
    "Run `cbir index FOLDER` in a terminal. They will appear here by themselves.",
    el("a.button", { href: link("collection") }, "About this collection"),
  );
}

/** @type {(shown: HTMLElement) => void} */
export function addToast(shown) {
  const toasts = find("#toasts");
  toasts.append(shown);
  toasts.togglePopover(false); // Showing it anew lifts it above an open dialog.
  toasts.togglePopover(true);
}

/** @type {(text: string, how?: {failed?: boolean}) => void} */
export function toast(text, { failed = false } = {}) {
  const shown = el(failed ? "p.toast.failed" : "p.toast", {}, withCode(text));
  addToast(shown);
  setTimeout(() => shown.remove(), failed ? 2 * TOAST_MS : TOAST_MS);
}

/**
 * Says what was done, with a button that takes it back. It replaces the offer before it.
 * @type {(text: string, undo: () => Promise<void>) => HTMLElement}
 */
export function offerUndo(text, undo) {
  document.querySelector(".toast.undo")?.remove();
  function onclick() {
    shown.remove();
    return undo();
  }
  const shown = el("p.toast.undo", {}, text, el("button", { onclick }, "Undo"));
  addToast(shown);
  setTimeout(() => shown.remove(), UNDO_MS);
  return shown;
}

/** @type {(texts: string[]) => Child} */
export function notices(texts) {
  // Nobody need run what the server is running.
  const shown = texts.map((text) =>
    activeWork().length ? text.replace("`cbir index` goes on", "indexing goes on") : text,
  );
  return shown.map((text) => el("p.notice", {}, withCode(text)));
}

/**
 * A block that fills once its content arrives, or with the reason why it did not.
 * @type {(content: Promise<Child>) => HTMLElement}
 */
export function awaited(content) {
  const block = el("div.stack", {}, el("p.faint", {}, "Working…"));
  content.then(
    (parts) => fill(block, parts),
    (error) => fill(block, el("p.faint", {}, withCode(error.message))),
  );
  return block;
}

/**
 * A bar, and the function that shows a job on it.
 * @type {(title: string) => [HTMLElement, (progress: Progress, unit?: typeof number) => void]}
 */
export function progressBar(title) {
  const [bar, text] = [el("progress", { "aria-label": title }), el("span.faint", {}, `${title}…`)];
  /** @type {(progress: Progress, unit?: typeof number) => void} */
  function show({ step, done = 0, total }, unit = number) {
    if (total) Object.assign(bar, { max: total, value: done });
    else bar.removeAttribute("value");
    fill(text, sentence(step ?? title), total ? `: ${unit(done)} of ${unit(total)}` : "…");
  }
  return [el("div.progress", {}, bar, text), show];
}
