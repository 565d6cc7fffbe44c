// Empty and error states, toasts and progress bars.

import { el, fill, icon } from "../dom.js";
import { number, sentence } from "../format.js";
import { link, refresh } from "../router.js";

const TOAST_MS = 4000;

/** Shows what stands between backticks as code. */
export function withCode(text) {
  return sentence(text)
    .split("`")
    .map((part, place) => (place % 2 ? el("code", {}, part) : part));
}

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

export function failureState(error) {
  const retry = el("button", { onclick: refresh }, "Try again");
  const home = el("a.button", { href: link("browse") }, "Browse");
  const shown = state("warning", "That did not work", error.message, retry, home);
  shown.classList.add("failed");
  shown.role = "alert";
  return shown;
}

export function noPictures() {
  return state(
    "picture",
    "No pictures yet",
    "Run `cbir index FOLDER` in a terminal. They will appear here by themselves.",
  );
}

export function addToast(shown) {
  const toasts = document.getElementById("toasts");
  toasts.append(shown);
  toasts.togglePopover(false); // Showing it anew lifts it above an open dialog.
  toasts.togglePopover(true);
}

export function toast(text, { failed = false } = {}) {
  const shown = el(failed ? "p.toast.failed" : "p.toast", {}, sentence(text).replaceAll("`", ""));
  addToast(shown);
  setTimeout(() => shown.remove(), failed ? 2 * TOAST_MS : TOAST_MS);
}

/** A bar, and the function that shows a job on it. */
export function progressBar(title) {
  const [bar, text] = [el("progress", { "aria-label": title }), el("span.faint", {}, `${title}…`)];
  function show({ step, done, total }) {
    if (!total) return;
    Object.assign(bar, { max: total, value: done });
    fill(text, `${sentence(step)}: ${number(done)} of ${number(total)}`);
  }
  return [el("div.progress", {}, bar, text), show];
}
