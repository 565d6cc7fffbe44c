// A bar under the header for what the server does by itself: indexing, and adding words or reading.

import { statusOf } from "../api.js";
import { collection } from "../changes.js";
import { el, fill, find, iconButton } from "../dom.js";
import { progressBar, withCode } from "./messages.js";

/** @type {Record<string, string>} */
const TITLES = { index: "Indexing", words: "Adding words", writing: "Reading the writing" };

const holder = find("#work");
/** @type {Map<string, ReturnType<typeof line>>} */
const lines = new Map(); // by job id
const lost = el("p.problem", { hidden: true });
holder.append(lost);

export function showWork() {
  lost.hidden = true;
  const current = new Map(collection.work.map((job) => [`${job.job_id} ${job.state}`, job]));
  for (const [key, { element }] of lines) {
    if (current.has(key)) continue;
    element.remove();
    lines.delete(key);
  }
  for (const [key, job] of current) {
    if (!lines.has(key)) lines.set(key, line(job));
    lines.get(key)?.show?.(job);
  }
}

/**
 * What is on screen may be out of date from now on, and that must show.
 * @type {(error: Error) => void}
 */
export function showLost(error) {
  fill(lost, withCode(error.message)).hidden = statusOf(error) === 401 && !collection.path;
}

/** @type {(job: Job) => {element: HTMLElement, show?: OnProgress}} */
function line({ kind, error }) {
  const [bar, show] = error ? [] : progressBar(TITLES[kind]);
  const close = iconButton("no", "Close", { onclick: () => element.remove() });
  const element =
    bar ??
    el("p.problem", {}, el("span", {}, withCode(`${TITLES[kind]} stopped: ${error}`)), close);
  holder.append(element);
  return { element, show };
}
