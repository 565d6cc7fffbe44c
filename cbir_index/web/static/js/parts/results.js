// Views of what long work has found: progress at first, then a result that follows the collection.

import { el, fill } from "../dom.js";
import { keepingPlace } from "../focus.js";
import { recall, remember } from "../router.js";
import { progressBar } from "./messages.js";

/**
 * Fills `root` with `render(await load(onProgress))`, and returns the view's `update`, which does so
 * again when one of `topics` has changed.
 * @template Result
 * @param {ViewContext} context
 * @param {object} view
 * @param {string} view.title
 * @param {string[]} view.topics
 * @param {(onProgress?: OnProgress) => Promise<Result>} view.load
 * @param {(result: Result) => Child} view.render
 */
export async function showResult({ root, signal, mount }, { title, topics, load, render }) {
  const [bar, onProgress] = progressBar(title);
  const waiting = el("p", {}, "You can use the other views meanwhile.");
  fill(root, el("div.state", {}, bar, waiting));
  mount();
  fill(root, render(await load(onProgress)));
  return async (/** @type {string[]} */ changed) => {
    if (!topics.some((topic) => changed.includes(topic))) return;
    const result = await load();
    signal.throwIfAborted();
    keepingPlace(() => fill(root, render(result)));
  };
}

/**
 * Adds `items` to `list` a page at a time. How far the user got is remembered under `name`.
 * @template Item
 * @param {string} name
 * @param {HTMLElement} list
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} render
 * @param {number} pageSize
 */
export function inPages(name, list, items, render, pageSize) {
  /** @param {number} end */
  function showUpTo(end) {
    list.append(...items.slice(list.children.length, end).map(render));
    more.hidden = list.children.length === items.length;
  }
  function onclick() {
    const first = list.children.length;
    remember(name, first + pageSize);
    showUpTo(first + pageSize);
    list.children[first].querySelector("a, button")?.focus({ preventScroll: true });
  }
  const more = el("button.more", { onclick }, "Show more");
  showUpTo(recall(name) ?? pageSize);
  return [list, more];
}

/**
 * `load`, made to answer from memory for as long as `key` stays the same.
 * @template Result
 * @returns {(key: unknown, load: () => Promise<Result>) => Promise<Result>}
 */
export function lastResult() {
  /** @type {{key: unknown, result: Result} | undefined} */
  let last;
  return async (key, load) => {
    if (!last || last.key !== key) last = { key, result: await load() };
    return last.result;
  };
}
