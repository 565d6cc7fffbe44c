// One picture, large, over the view that it was opened from.

import { get } from "../api.js";
import { breakable, checkbox, el, fill, icon, iconButton, pressShortcut } from "../dom.js";
import { facts, fileName, folderOf } from "../format.js";
import { closePicture, link, openPicture } from "../router.js";
import { moreLikeLink } from "./cards.js";
import { findings, labelsIfFree } from "./findings.js";
import { withCode } from "./messages.js";
import { stage } from "./stage.js";

const dialog = el("dialog.viewer", {
  "aria-label": "Picture",
  tabindex: -1,
  onkeydown: (event) => pressShortcut(dialog, event),
  onclick: (event) => event.target === dialog && closePicture(),
  oncancel(event) {
    event.preventDefault();
    closePicture();
  },
});
document.body.append(dialog);

let showing = null;
let overlaid = false;

/**
 * `gallery.items()` are the images to step through. `gallery.sections(item)`, if there is one, adds
 * to the side panel, and `gallery.onClose()` hears when the viewer closes.
 */
export async function showViewer(imageId, gallery) {
  const turn = (showing = { gallery });
  const [image, labels] = await Promise.all([get(["images", imageId]), labelsIfFree()]);
  if (showing !== turn) return;
  const items = gallery.items();
  const at = items.findIndex((each) => each.image_id === image.image_id);
  const name = image.path ? fileName(image.path) : "Uploaded picture";
  const picture = stage(image, name);
  const step = (side, label, key, item) =>
    el(
      `button.step.${side}`,
      {
        "aria-label": label,
        "data-key": key,
        disabled: at < 0 || !item,
        onclick: () => openPicture(item.image_id),
      },
      icon(side),
    );
  fill(
    dialog,
    el(
      "div.display",
      {},
      picture,
      step("left", "Previous", "ArrowLeft", items[at - 1]),
      step("right", "Next", "ArrowRight", items[at + 1]),
    ),
    el(
      "div.about.stack",
      {},
      el(
        "div",
        {},
        el("header", {}, el("h2", {}, name), iconButton("no", "Close", { onclick: closePicture })),
        image.path && el("p.faint", {}, breakable(folderOf(image.path))),
        el("p.faint", {}, facts(image)),
      ),
      el(
        "div.row",
        {},
        el(
          "a.button.primary",
          { href: moreLikeLink(imageId), "data-key": "m" },
          icon("search"),
          "More like this",
        ),
        el("a.button", { href: link("teach", { image: imageId }) }, icon("label"), "Teach"),
      ),
      at >= 0 && gallery.sections?.(items[at]),
      labels.length > 0 && findingsSection(image, labels, picture),
    ),
  );
  if (!dialog.open) dialog.showModal();
  dialog.focus();
}

export function closeViewer() {
  const closed = showing;
  showing = null;
  dialog.close();
  fill(dialog);
  closed?.gallery.onClose?.();
}

/** A block that fills once its content arrives, or with the reason why it did not. */
export function awaited(content) {
  const block = el("div.stack", {}, el("p.faint", {}, "Working…"));
  content.then(
    (parts) => fill(block, parts),
    (error) => fill(block, el("p.faint", {}, withCode(error.message))),
  );
  return block;
}

function findingsSection(image, labels, picture) {
  const found = findings(image, labels).then(({ layer, list }) => {
    const show = (wanted) => (layer.hidden = !(overlaid = wanted));
    show(overlaid);
    picture.append(layer);
    return [list, checkbox("Show over the picture", overlaid, show)];
  });
  return el("section.stack", {}, el("h2", {}, "Findings"), awaited(found));
}
