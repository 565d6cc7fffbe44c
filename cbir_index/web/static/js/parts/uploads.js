// A picture from outside the collection: dropped, pasted, picked or drawn.

import { post } from "../api.js";
import { collection } from "../changes.js";
import { el, find, targetOf } from "../dom.js";
import { size } from "../format.js";
import { current, go } from "../router.js";
import { filtersOnScreen } from "./filters.js";
import { addToast, progressBar, toast } from "./messages.js";

const input = find("input#file");

/** @type {HTMLElement | null} */
let latest = null;

const defaultView = () => (current().view === "teach" ? "teach" : "search");

export function pickFile(view = defaultView()) {
  input.onchange = () => {
    if (input.files?.[0]) useFile(input.files[0], view);
    input.value = "";
  };
  input.click();
}

/**
 * Sends a file, with a bar meanwhile, and returns the id that it has on the server.
 * @type {(file: Blob) => Promise<ImageId>}
 */
export async function upload(file) {
  const limit = collection.max_upload_bytes;
  if (file.size > limit)
    throw new Error(`that file has ${size(file.size)}, and the limit is ${size(limit)}`);
  const name = file instanceof File ? file.name : "the drawing";
  // A file that the browser cannot read would otherwise look like a server that is down.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => Promise.reject(new Error(`${name} cannot be read, or is a folder`)));
  const [bar, showProgress] = progressBar("Sending the picture");
  const shown = el("div.toast.working", {}, bar);
  /** @param {number} done */
  const onSent = (done) =>
    showProgress(
      done < file.size ? { done, total: file.size } : { step: "Reading the picture" },
      size,
    );
  addToast((latest = shown));
  const { image_id } = await post("uploads", { file, onSent }).finally(() => shown.remove());
  if (latest !== shown) throw new DOMException("A later picture has taken its place", "AbortError");
  return image_id;
}

/**
 * A search takes over only the filters of a search, where they stand in plain sight.
 * @type {(file: File, target: string) => Promise<void>}
 */
async function useFile(file, target) {
  const image = await upload(file);
  const { view, params } = current();
  const kept = target === "search" ? filtersOnScreen() : view === target && { mode: params.mode };
  go(target, { ...kept, image });
}

/** @param {DataTransfer} dropped */
function useDropped({ files, items }) {
  /** @param {string} text */
  const refuse = (text) => toast(text, { failed: true });
  if ([...items].some((item) => item.webkitGetAsEntry()?.isDirectory))
    return refuse(
      "That is a folder. Drop one picture, or add the folder with `cbir serve FOLDER`.",
    );
  if (!files.length)
    return refuse("That is not a picture file. Save the picture first, then drop it.");
  if (files.length > 1) toast(`Only the first of these files is used: ${files[0].name}`);
  return useFile(files[0], defaultView());
}

export function acceptUploads() {
  const veil = find("#drop");
  /** @param {DragEvent} event */
  const hasFiles = (event) => event.dataTransfer?.types.includes("Files");
  /** @param {DragEvent} event */
  const isTyping = (event) => !hasFiles(event) && targetOf(event).matches("input");
  /** @param {DragEvent} event */
  function accept(event) {
    if (!isTyping(event)) event.preventDefault();
    veil.hidden = !hasFiles(event);
  }
  // Over a new element, such as a card that has just loaded, the first of these alone decides.
  addEventListener("dragenter", accept);
  addEventListener("dragover", accept);
  addEventListener("dragleave", (event) => {
    if (!event.relatedTarget) veil.hidden = true;
  });
  addEventListener("drop", (event) => {
    veil.hidden = true;
    if (isTyping(event)) return;
    event.preventDefault();
    if (event.dataTransfer) useDropped(event.dataTransfer);
  });
  addEventListener("paste", (event) => {
    if (event.clipboardData?.files.length) useDropped(event.clipboardData);
  });
}
