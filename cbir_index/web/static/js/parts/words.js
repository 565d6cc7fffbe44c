// The box for words at the top of every view, and the offer to add the model that they need.

import { get, post } from "../api.js";
import { checkChanges, collection } from "../changes.js";
import { el, fill, find, icon } from "../dom.js";
import { count, size } from "../format.js";
import { current, go, refresh } from "../router.js";
import { once } from "../turns.js";
import { state } from "./messages.js";

const input = find("input#words");

let shownText = "";

const searchOnScreen = () => (current().view === "search" ? current().params : {});

export function focusWords() {
  input.focus();
  input.select();
}

/** The box holds the words of the search on screen. Words still being typed are left alone. */
export function showWords() {
  const { text = "", image, sketch } = searchOnScreen();
  if (text !== shownText) input.value = shownText = text;
  input.placeholder = image || sketch ? "Add words to this picture" : "Search by words";
}

export function acceptWords() {
  find("form.ask").onsubmit = (event) => {
    event.preventDefault();
    const { not_text, literal, ...kept } = searchOnScreen();
    const text = input.value.trim();
    const avoids = text || kept.image || kept.sketch ? not_text : null;
    go("search", { ...kept, text, not_text: avoids, copies: null, id: null });
  };
}

/**
 * Offers the model to a search by words or by a sketch, in a collection without it.
 * @type {(root: HTMLElement, options?: {briefly?: boolean}) => Promise<void>}
 */
export async function offerWords(root, { briefly } = {}) {
  const { download_bytes } = await get("words");
  const onclick = once(async () => {
    await post("words");
    await checkChanges();
    refresh();
  });
  const download = download_bytes ? `${size(download_bytes)} download` : "already downloaded";
  const adding = collection.work.some(({ kind, error }) => kind === "words" && !error);
  const button =
    !adding && el("button.primary", { onclick }, icon("download"), `Add words (${download})`);
  const line = adding
    ? "Words are being added. Until then, names, tags, places and dates are searched."
    : "Names, tags, places and dates are searched. To search what pictures show, add a model.";
  if (briefly) return void fill(root, el("div.notice.row", {}, line, button));
  fill(
    root,
    state(
      "search",
      adding ? "Words are being added" : "Sketches need a model",
      `It runs on this machine, and looks once at each of ${count(collection.images, "picture")}, the newest first. This search starts as soon as some are done.`,
      button,
    ),
  );
}
