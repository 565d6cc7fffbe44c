// Shows the view that the address names, keeps it current, and keeps the user's place in it.

import { isTransient } from "./api.js";
import { changedSince, checkChanges, collection } from "./changes.js";
import { el, fill, find } from "./dom.js";
import { carryText, noteFocus, restoreFocus } from "./focus.js";
import { sentence } from "./format.js";
import { failureState, state } from "./parts/messages.js";
import { selectAmong } from "./parts/selection.js";
import { closeViewer, refreshViewer, showViewer } from "./parts/viewer.js";
import { current, link, recall, refresh, remember } from "./router.js";
import { coalesced } from "./turns.js";
import { albums } from "./views/albums.js";
import { audit } from "./views/audit.js";
import { browse } from "./views/browse.js";
import { clusters } from "./views/clusters.js";
import { aboutCollection } from "./views/collection.js";
import { duplicates } from "./views/duplicates.js";
import { report } from "./views/report.js";
import { search } from "./views/search.js";
import { teach } from "./views/teach.js";

/** @typedef {{control: Element | null, focus: FocusNote | null}} Left */

/** @type {Record<string, View>} */
const VIEWS = {
  browse,
  search,
  albums,
  teach,
  duplicates,
  audit,
  clusters,
  report,
  collection: aboutCollection,
};

const main = find("main");
let leaving = new AbortController();
/** @type {ShownView & {revisions: Revisions, retry?: boolean} | null} */
let shown = null; // what the view returned, once it is whole
let lastView = "";

export function leaveView() {
  if (shown) remember("place", { scroll: scrollY, focus: noteFocus(main) });
}

export async function showView() {
  const { view, params } = current();
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [root, place, sameView] = [el("div"), recall("place"), view === lastView];
  /** @type {Left} */
  let left = { control: null, focus: null };
  // The old view stays until the new one has something to show, so that nothing flashes.
  const mount = () => {
    if (signal.aborted || root.isConnected) return;
    left = { control: document.activeElement, focus: noteFocus(main) };
    fill(main, root).ariaBusy = "false";
    scrollTo(0, place?.scroll ?? 0);
  };
  [shown, lastView] = [null, view];
  closeViewer({ leaving: true });
  main.ariaBusy = "true";
  markNavigation(view);
  let made, revisions;
  try {
    await checkChanges();
    revisions = collection.revisions;
    const build = Object.hasOwn(VIEWS, view) ? VIEWS[view] : noSuchView;
    made = await build({ root, params, signal, mount });
  } catch (error) {
    fill(root, failureState(error));
    made = { retry: isTransient(error) };
  }
  if (signal.aborted) return;
  mount();
  if (place) scrollTo(0, place.scroll);
  placeFocus(place?.focus, left, sameView);
  shown = { ...made, revisions: revisions ?? collection.revisions };
  selectAmong(shown.gallery);
  followOpen();
}

/**
 * Back where it was; else on the control that led here, if this view has it too; else at the top.
 * @type {(remembered: FocusNote | null | undefined, left: Left, sameView: boolean) => void}
 */
function placeFocus(remembered, { control, focus }, sameView) {
  const lost = document.activeElement === document.body || document.activeElement === main;
  if (!lost) return;
  if (remembered) carryText(control, restoreFocus(main, remembered));
  else if (sameView && focus && !control?.closest(".card")) {
    const same = restoreFocus(main, focus);
    carryText(control, same);
    same?.scrollIntoView({ block: "nearest", inline: "nearest" });
  } else if (focus) main.focus({ preventScroll: true });
}

export function followOpen() {
  const { open } = current();
  if (open && shown) showViewer(open, shown.gallery);
  else closeViewer();
}

/** A change counts as seen only once it is shown, so an update that fails is tried again. */
export const followChanges = coalesced(async () => {
  const [view, { revisions }] = [shown, collection];
  if (!view) return;
  const topics = changedSince(view.revisions);
  const emptied = topics.includes("images") && !collection.images;
  if (view.retry || emptied || (topics.length && !view.update)) return refresh();
  if (!topics.length) return;
  try {
    await view.update?.(topics);
  } catch (error) {
    if (isTransient(error) || view !== shown) return;
    return refresh(); // which explains what is wrong, such as a folder that has gone
  }
  view.revisions = revisions;
  if (topics.includes("images")) await refreshViewer();
});

/** @type {(view: string) => void} */
function markNavigation(view) {
  document.title = `${sentence(view)} · cbir-index`;
  for (const tab of document.querySelectorAll(".top nav a")) {
    tab.ariaCurrent = tab.hash === link(view) ? "page" : null;
  }
}

/** @type {View} */
async function noSuchView({ root }) {
  const home = el("a.button", { href: link("browse") }, "Browse");
  fill(root, state("warning", "There is no such page", "", home));
}
