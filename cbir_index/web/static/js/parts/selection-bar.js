// What can be done with the selected pictures.

import { get, post, statusOf } from "../api.js";
import { checkChanges } from "../changes.js";
import { el, fill, find, icon, iconButton, pressShortcut, targetOf } from "../dom.js";
import { count, number } from "../format.js";
import { current } from "../router.js";
import { once } from "../turns.js";
import { addToAlbum, chooseAlbum } from "./albums.js";
import { toast } from "./messages.js";
import { downloadZip } from "./originals.js";
import { acceptSelecting, selectAll, selection, setSelection } from "./selection.js";

/** @type {(symbol: string, text: string, key: string, work: () => unknown) => HTMLElement} */
const action = (symbol, text, key, work) =>
  el("button", { onclick: once(work), "data-key": key }, icon(symbol), text);

const total = el("b", { role: "status" });
const takeOut = action("no", "Remove from album", "Delete", async () => {
  const album = current().params.album;
  /** @param {number[]} images */
  const remove = (images) => post(["albums", "remove"], { json: { album, images } });
  const { changed } = await withSelected(remove);
  toast(`Took ${count(changed.length, "picture")} out of “${album}”`);
  setSelection([]);
  await checkChanges();
});
const bar = el(
  "div.selection.row",
  { role: "region", "aria-label": "Selected pictures", hidden: true },
  total,
  el("button.quiet", { onclick: once(selectAll) }, "Select all"),
  action("album", "Add to album", "a", async () => {
    const album = await chooseAlbum();
    if (!album) return;
    await withSelected((images) => addToAlbum(album, images));
    setSelection([]);
  }),
  action("download", "Download ZIP", "d", () => withSelected((images) => downloadZip({ images }))),
  takeOut,
  iconButton("no", "Clear the selection", { onclick: () => setSelection([]) }),
);

/**
 * A selected picture may have left the collection since. It then leaves the selection too.
 * @type {<T>(work: (images: number[]) => Promise<T>) => Promise<T>}
 */
async function withSelected(work) {
  try {
    return await work(selection());
  } catch (error) {
    if (statusOf(error) !== 404) throw error;
    const all = selection();
    const left = [];
    /** @param {unknown} failure */
    const mayRemain = (failure) => statusOf(failure) !== 404;
    for (const id of all) if (await get(["images", id]).catch(mayRemain)) left.push(id);
    setSelection(left);
    if (!left.length || left.length === all.length) throw error;
    toast(`${count(all.length - left.length, "picture")} had left the collection`);
    return work(left);
  }
}

function showBar() {
  const [{ length }, { view, params }] = [selection(), current()];
  if (!length && bar.contains(document.activeElement)) find("main").focus({ preventScroll: true });
  fill(total, `${number(length)} selected`);
  bar.hidden = !length;
  takeOut.hidden = !(view === "albums" && params.album);
  takeOut.toggleAttribute("disabled", takeOut.hidden === true);
}

export function startSelectionBar() {
  find("main").after(bar);
  acceptSelecting(showBar);
  addEventListener("keydown", (event) => {
    if (!bar.hidden && !targetOf(event).closest("dialog")) pressShortcut(bar, event);
  });
}
