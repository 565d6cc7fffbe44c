// The address says all that is shown: #/view?name=value. `open` names the picture in the viewer.
// Each history entry also has a memory, which outlasts a reload.

import { queryString } from "./api.js";

const WRITE_MS = 350; // Browsers refuse to rewrite the address more often than about this.

/** @type {Place} */
let now = { view: "", params: {} }; // what is on screen
/** @type {number | null} */
let entry = null;
/** @type {Record<"onLeave" | "onView" | "onOpen", () => void>} */
let listeners;
let pendingWrite = 0;
let written = -Infinity;

/** @type {(view: string, params?: Query) => string} */
export const link = (view, params = {}) => `#/${view}${queryString(params)}`;
export const current = () => now;

/** @type {<Name extends string>(name: Name) => Memory<Name> | null} */
export function recall(name) {
  return JSON.parse(sessionStorage.getItem(`${entry} ${name}`) ?? "null");
}

/** @type {<Name extends string>(name: Name, value: Memory<Name>) => void} */
export function remember(name, value) {
  try {
    sessionStorage.setItem(`${entry} ${name}`, JSON.stringify(value));
  } catch {
    sessionStorage.clear(); // It is full, and holds nothing but conveniences.
  }
}

/** @type {(view: string, params?: Query) => void} */
export function go(view, params) {
  const address = link(view, params);
  if (address === location.hash) refresh();
  else location.hash = address;
}

/**
 * Goes to the view with some values changed. The others are read from the address, since the
 * controls on screen may be those of an earlier one whose successor is still loading.
 * @type {(view: string, changes: Query) => void}
 */
export const revise = (view, changes) =>
  go(view, { ...(now.view === view && now.params), ...changes });

/**
 * Notes in the address what a view has already put on screen.
 * @type {(changes: Params) => void}
 */
export function amend(changes) {
  now.params = { ...now.params, ...changes };
  writeAddress();
}

/**
 * Opening adds one history entry, however many pictures the viewer then steps through.
 * @type {(imageId: ImageId) => void}
 */
export function openPicture(imageId) {
  if (!now.open) history.pushState({ entry, pushed: true }, "");
  now.open = String(imageId);
  writeAddress();
  listeners.onOpen();
}

/** @type {(imageId: ImageId) => void} */
export function notePicture(imageId) {
  now.open = String(imageId);
  clearTimeout(pendingWrite);
  pendingWrite = setTimeout(writeAddress, written + WRITE_MS - performance.now());
}

export function closePicture() {
  if (!now.open) return;
  now.open = undefined;
  clearTimeout(pendingWrite);
  if (history.state?.pushed) history.back();
  else writeAddress();
  listeners.onOpen();
}

export function refresh() {
  listeners.onLeave();
  listeners.onView();
}

function writeAddress() {
  clearTimeout(pendingWrite);
  written = performance.now();
  const address = link(now.view, { ...now.params, open: now.open });
  history.replaceState({ ...history.state, entry }, "", address);
}

function follow() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/) ?? [];
  const { open, ...params } = Object.fromEntries(new URLSearchParams(query));
  // With only the viewer opened or closed, the view is newer than what this entry's address says.
  const sameView = entry && history.state?.entry === entry;
  if (entry && !sameView) listeners.onLeave();
  now = sameView ? { ...now, open } : { view: view || "browse", params, open };
  entry = history.state?.entry ?? Math.random();
  writeAddress();
  if (sameView) listeners.onOpen();
  else listeners.onView();
}

/**
 * `onLeave` comes before `onView`, and `onOpen` hears when only `open` has changed.
 * @type {(given: typeof listeners) => void}
 */
export function startRouter(given) {
  listeners = given;
  history.scrollRestoration = "manual";
  addEventListener("popstate", follow);
  addEventListener("pagehide", listeners.onLeave);
  follow();
}
