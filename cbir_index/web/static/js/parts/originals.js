// The files themselves: opening and saving one, its path, and many as a ZIP.

import { keyedUrl, post } from "../api.js";
import { el, icon } from "../dom.js";
import { count, size } from "../format.js";
import { once } from "../turns.js";
import { addToAlbum, chooseAlbum } from "./albums.js";
import { toast } from "./messages.js";

const SHOWN_BY_BROWSERS = /\.(jpe?g|jfif|a?png|gif|webp|bmp|avif)$/i;

/** @type {(image: ImageRef, save?: "true") => string} */
export const originalUrl = ({ image_id }, save) =>
  keyedUrl(["images", image_id, "original"], { save });

/**
 * The viewer's buttons for an indexed picture.
 * @type {(image: Picture) => Child}
 */
export function originalActions(image) {
  const { path, image_id, bytes, missing } = image;
  if (!path) return null;
  const isThere = bytes > 0 && !missing;
  const open = { href: originalUrl(image), target: "_blank", "data-key": "o" };
  const save = { href: originalUrl(image, "true"), download: true, "data-key": "d" };
  const add = once(async () => {
    const album = await chooseAlbum();
    if (album) await addToAlbum(album, [Number(image_id)]);
  });
  return el(
    "div.row",
    {},
    isThere &&
      SHOWN_BY_BROWSERS.test(path) &&
      el("a.button", open, icon("picture"), "Open original"),
    isThere && el("a.button", save, icon("download"), "Save original"),
    el("button", { onclick: () => copy(path), "data-key": "c" }, icon("copies"), "Copy path"),
    el("button", { onclick: add, "data-key": "a" }, icon("album"), "Add to album"),
  );
}

/**
 * Browsers give no clipboard to a page that comes over plain HTTP from another machine.
 * @type {(path: string) => Promise<void>}
 */
async function copy(path) {
  try {
    await navigator.clipboard.writeText(path);
    toast("Copied the path");
  } catch {
    prompt("Copy the path from here:", path);
  }
}

/**
 * The browser fetches it by itself, so no size is too large for the page.
 * @type {(contents: {images: number[]} | {album: string}) => Promise<void>}
 */
export async function downloadZip(contents) {
  const { archive_id, files, bytes, missing } = await post("archives", { json: contents });
  if (!files) throw new Error("none of these files is there now; is their drive away?");
  el("a", { href: keyedUrl(["archives", archive_id]), download: true }).click();
  const others = missing ? `. Its missing.txt lists ${count(missing, "absent file")}` : "";
  toast(`Downloading ${count(files, "file")}, ${size(bytes)}${others}`);
}
