// Starts the page, and handles what belongs to all of it.

import { watchChanges } from "./changes.js";
import { find, shortcut, targetOf } from "./dom.js";
import { enterGrid } from "./parts/cards.js";
import { toast } from "./parts/messages.js";
import { startSelectionBar } from "./parts/selection-bar.js";
import { openSketchPad } from "./parts/sketch.js";
import { acceptUploads, pickFile } from "./parts/uploads.js";
import { acceptWords, focusWords, showWords } from "./parts/words.js";
import { showLost, showWork } from "./parts/work.js";
import { startRouter } from "./router.js";
import { followChanges, followOpen, leaveView, showView } from "./screen.js";
import { dropSecondClicks } from "./turns.js";

function switchTheme() {
  const style = document.documentElement.style;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (style.colorScheme || system) === "dark" ? "light" : "dark";
  localStorage.theme = style.colorScheme = wanted === system ? "" : wanted;
}

const showKeys = () => find("dialog#keys").showModal();
/** @type {Record<string, (() => void) | undefined>} */
const KEYS = { "/": focusWords, p: pickFile, s: openSketchPad, "?": showKeys };

document.documentElement.style.colorScheme = localStorage.theme ?? "";
find("#theme").onclick = switchTheme;
find("#help").onclick = showKeys;
find("#pick").onclick = () => pickFile("search");
find("#draw").onclick = openSketchPad;
addEventListener("keydown", (event) => {
  if (targetOf(event).closest("dialog")) return;
  const action = KEYS[shortcut(event)];
  if (!action) return enterGrid(event);
  event.preventDefault();
  action();
});
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (event.reason.name !== "AbortError") toast(event.reason.message, { failed: true });
});
dropSecondClicks();
acceptUploads();
acceptWords();
startSelectionBar();
watchChanges(() => {
  showWork();
  followChanges();
}, showLost);
startRouter({
  onLeave: leaveView,
  onOpen: followOpen,
  onView() {
    showWords();
    showView();
  },
});
