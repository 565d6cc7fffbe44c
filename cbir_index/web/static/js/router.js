// The address says all that is shown: #/view?name=value. `open` names the picture in the viewer.

import { queryString } from "./api.js";

const scrolls = new Map(); // by history entry
let shown = null; // the address on screen, without `open`
let entry = null;
let listeners;

export const link = (view, params = {}) => `#/${view}${queryString(params)}`;

export function current() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  const { open, ...params } = Object.fromEntries(new URLSearchParams(query));
  return { view: view || "browse", params, open };
}

export function go(view, params) {
  const address = link(view, params);
  if (address === location.hash) refresh();
  else location.hash = address;
}

/** Notes in the address, and in the history entry, what a view has already put on screen. */
export function amend(changes, state = {}) {
  const { view, params, open } = current();
  shown = link(view, { ...params, ...changes });
  history.replaceState(
    { ...history.state, ...state },
    "",
    link(view, { ...params, ...changes, open }),
  );
}

/** Opening adds one history entry, however many pictures the viewer then steps through. */
export function openPicture(imageId) {
  const { view, params, open } = current();
  const address = link(view, { ...params, open: imageId });
  if (open) history.replaceState(history.state, "", address);
  else history.pushState({ ...history.state, pushed: true }, "", address);
  listeners.onOpen();
}

export function closePicture() {
  const { view, params } = current();
  if (history.state?.pushed) return history.back();
  history.replaceState(history.state, "", link(view, params));
  listeners.onOpen();
}

export function refresh() {
  shown = null;
  follow();
}

function follow() {
  const { view, params } = current();
  if (link(view, params) === shown) return listeners.onOpen();
  shown = link(view, params);
  scrolls.set(entry, scrollY);
  entry = history.state?.entry ?? Math.random();
  history.replaceState({ ...history.state, entry }, "");
  listeners.onView(scrolls.get(entry) ?? 0);
}

/** `onView` gets the scroll position to restore. `onOpen` hears when only `open` has changed. */
export function startRouter(onView, onOpen) {
  listeners = { onView, onOpen };
  history.scrollRestoration = "manual";
  addEventListener("popstate", follow);
  follow();
}
