// Shows the view that the address names, and handles what belongs to the whole page.

import { get } from "./api.js";
import { el, fill, shortcut } from "./dom.js";
import { count, sentence } from "./format.js";
import { failureState, state, toast } from "./parts/messages.js";
import { acceptUploads, pickFile } from "./parts/uploads.js";
import { closeViewer, showViewer } from "./parts/viewer.js";
import { current, link, refresh, startRouter } from "./router.js";
import { browse } from "./views/browse.js";
import { duplicates } from "./views/duplicates.js";
import { report } from "./views/report.js";
import { search } from "./views/search.js";
import { teach } from "./views/teach.js";

// A view fills `root`, and may return what the viewer steps through: see `showViewer`.
const VIEWS = { browse, search, teach, duplicates, report };
const POLL_MS = 4000;

const main = document.querySelector("main");
let leaving = new AbortController();
let gallery = null;
let collection = null;

async function showView(scroll) {
  const { view, params } = current();
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const root = el("div");
  const focused = document.activeElement.closest("main select")?.ariaLabel;
  // The old view stays until the new one has something to show, so that nothing flashes.
  const mount = () => {
    if (signal.aborted || root.isConnected) return;
    fill(main, root).ariaBusy = false;
    scrollTo(0, 0);
    if (focused) root.querySelector(`select[aria-label="${focused}"]`)?.focus();
  };
  gallery = null;
  closeViewer();
  main.ariaBusy = true;
  markNavigation(view);
  let shown;
  try {
    collection = await get("collection");
    if (!Object.hasOwn(VIEWS, view)) fill(root, noSuchView());
    else shown = await VIEWS[view]({ root, params, collection, signal, scroll, mount });
  } catch (error) {
    fill(root, failureState(error));
  }
  if (signal.aborted) return;
  mount();
  if (scroll) scrollTo(0, scroll);
  gallery = shown ?? { items: () => [] };
  followOpen();
}

function followOpen() {
  const { open } = current();
  if (open && gallery) showViewer(open, gallery);
  else closeViewer();
}

function markNavigation(view) {
  document.title = `${sentence(view)} · cbir-index`;
  for (const tab of document.querySelectorAll(".top nav a")) {
    tab.ariaCurrent = tab.hash === link(view) ? "page" : null;
  }
}

function noSuchView() {
  return state(
    "warning",
    "There is no such page",
    "",
    el("a.button", { href: link("browse") }, "Browse"),
  );
}

async function noticeNewImages() {
  if (document.hidden || !collection) return;
  const now = await get("collection").catch(() => collection);
  if (now.images === collection.images) return;
  collection = now;
  const { view, open } = current();
  if (view === "browse" && !open) refresh();
  else toast(`The collection now holds ${count(now.images, "picture")}`);
}

function switchTheme() {
  const style = document.documentElement.style;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (style.colorScheme || system) === "dark" ? "light" : "dark";
  localStorage.theme = style.colorScheme = wanted === system ? "" : wanted;
}

const showKeys = () => document.getElementById("keys").showModal();

document.documentElement.style.colorScheme = localStorage.theme ?? "";
document.getElementById("theme").onclick = switchTheme;
document.getElementById("help").onclick = showKeys;
document.getElementById("pick").onclick = () => pickFile("search");
addEventListener("keydown", (event) => {
  const action = { "/": pickFile, "?": showKeys }[shortcut(event)];
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (event.reason.name !== "AbortError") toast(event.reason.message, { failed: true });
});
acceptUploads();
setInterval(noticeNewImages, POLL_MS);
startRouter(showView, followOpen);
