// A picture from outside the collection: dropped, pasted or picked.

import { get, post } from "../api.js";
import { size } from "../format.js";
import { current, go } from "../router.js";
import { toast } from "./messages.js";

const input = document.getElementById("file");

const defaultView = () => (current().view === "teach" ? "teach" : "search");

export function pickFile(view = defaultView()) {
  input.onchange = () => {
    useFile(input.files[0], view);
    input.value = "";
  };
  input.click();
}

async function useFile(file, target) {
  if (!file)
    return toast("That is not a picture file. Save the picture first, then drop it.", {
      failed: true,
    });
  const limit = (await get("collection")).max_upload_bytes;
  if (file.size > limit)
    throw new Error(`that file has ${size(file.size)}, and the limit is ${size(limit)}`);
  const upload = await post("uploads", { file });
  const { view, params } = current();
  const kept = view === target || view === "browse" ? params : {};
  go(target, { ...kept, image: upload.image_id, box: null, id: null });
}

export function acceptUploads() {
  const veil = document.getElementById("drop");
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    event.preventDefault();
    veil.hidden = !hasFiles(event);
  });
  addEventListener("dragleave", (event) => {
    if (!event.relatedTarget) veil.hidden = true;
  });
  addEventListener("drop", (event) => {
    event.preventDefault();
    veil.hidden = true;
    useFile(event.dataTransfer.files[0], defaultView());
  });
  addEventListener("paste", (event) => {
    if (event.clipboardData.files.length) useFile(event.clipboardData.files[0], defaultView());
  });
}
