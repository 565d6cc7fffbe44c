// One picture, large, over the view that it was opened from.

import { get, isTransient } from "../api.js";
import { collection } from "../changes.js";
import { ARROWS, checkbox, el, fill, icon, iconButton, pressShortcut, shortcut } from "../dom.js";
import { keepingPlace } from "../focus.js";
import { facts, nameOf } from "../format.js";
import { closePicture, link, notePicture } from "../router.js";
import { coalesced } from "../turns.js";
import { frameOf, moreLikeLink } from "./cards.js";
import { details } from "./details.js";
import { findings } from "./findings.js";
import { awaited } from "./messages.js";
import { originalActions } from "./originals.js";
import { player } from "./player.js";
import { stage } from "./stage.js";
import { writingSection } from "./writing.js";

const dialog = el("dialog.viewer", {
  "aria-label": "Picture",
  tabindex: -1,
  onkeydown(event) {
    const [across] = ARROWS[shortcut(event)] ?? [];
    if (across) step(across);
    else pressShortcut(dialog, event);
  },
  onclick: (event) => event.target === dialog && closePicture(),
  oncancel(event) {
    event.preventDefault();
    closePicture();
  },
});
document.body.append(dialog);

/**
 * @typedef {object} Showing
 * @property {Gallery} gallery
 * @property {ImageId} imageId
 * @property {number} index -1 outside the gallery
 * @property {Picture} [image]
 * @property {string} [drawn] tells whether it must be drawn anew
 */

/** @type {Showing | null} */
let showing = null;
let overlaid = false;

/**
 * @template {ImageRef} Item
 * @param {() => Item[]} items
 * @param {Partial<Gallery<Item>>} [extras]
 * @returns {Gallery<Item>}
 */
export function listGallery(items, extras) {
  return {
    count: () => items().length,
    at: (index) => items()[index],
    indexOf: (imageId) => items().findIndex((each) => String(each.image_id) === String(imageId)),
    ...extras,
  };
}

/** @type {(imageId: ImageId, gallery?: Gallery) => Promise<void>} */
export async function showViewer(imageId, gallery = listGallery(() => [])) {
  const turn = (showing = { gallery, imageId, index: -1 });
  turn.index = await gallery.indexOf(imageId);
  await render();
}

/** Follows a change in the collection, which may have moved the picture or taken it away. */
export async function refreshViewer() {
  const turn = showing;
  if (!turn?.image) return;
  const { imageId } = turn;
  const index = await turn.gallery.indexOf(imageId);
  if (imageId === turn.imageId) turn.index = index;
  await render();
}

export async function closeViewer({ leaving = false } = {}) {
  const closed = showing;
  showing = null;
  dialog.close();
  fill(dialog);
  if (!closed || leaving) return;
  const { gallery, imageId, index } = closed;
  if (gallery.reveal) await gallery.reveal(index);
  else if (document.activeElement?.closest(".card")?.dataset.id !== String(imageId))
    document.querySelector(`main .card[data-id="${CSS.escape(String(imageId))}"] .open`)?.focus();
  gallery.onClose?.();
}

/**
 * The place moves at once and the picture follows, so that no key is lost while one loads.
 * @type {(by: number) => void}
 */
function step(by) {
  if (!showing) return;
  const index = showing.index + by;
  if (showing.index < 0 || index < 0 || index >= showing.gallery.count()) return;
  showing.index = index;
  render();
}

const render = coalesced(async () => {
  const turn = showing;
  if (!turn) return;
  const { gallery, index } = turn;
  try {
    if (index >= 0 && index === gallery.count() - 1) await gallery.extend?.();
    const item = index >= 0 ? await gallery.at(index) : undefined;
    const imageId = item ? item.image_id : turn.imageId;
    const [image, labels] = await Promise.all([get(["images", imageId]), get("labels")]);
    const drawn = JSON.stringify([image, index, gallery.count()]);
    if (showing !== turn || index !== turn.index || drawn === turn.drawn) return;
    Object.assign(turn, { imageId, image, drawn });
    notePicture(imageId);
    const parts = contents({ ...image, at: item?.at }, item, labels, turn);
    keepingPlace(() => fill(dialog, parts), { scope: dialog });
    if (!dialog.open) dialog.showModal();
    if (!dialog.querySelector(":focus:is([data-repeats], [data-key])")) dialog.focus();
    if (item) gallery.onShow?.(item);
  } catch (error) {
    if (showing === turn && !(isTransient(error) && dialog.open)) closePicture();
    throw error;
  }
});

/**
 * @type {(image: Picture, item: ImageRef | undefined, labels: Label[], showing: Showing) => Child}
 */
function contents(image, item, labels, { gallery, index }) {
  const picture = stage(image, nameOf(image));
  fill(picture, [...picture.children], item && gallery.overlay?.(item));
  const other = item && gallery.beside?.(item);
  if (!other) fill(picture, [...picture.childNodes], player(image));
  /** @type {(side: string, label: string, by: number) => HTMLElement} */
  const stepButton = (side, label, by) =>
    el(
      `button.step.${side}`,
      {
        "aria-label": label,
        "data-repeats": true,
        disabled: index < 0 || index + by < 0 || index + by >= gallery.count(),
        onclick: () => step(by),
      },
      icon(side),
    );
  /** @type {(tag: string, attributes: Attributes, symbol: string, text: string) => HTMLElement} */
  const action = (tag, attributes, symbol, text) => el(tag, attributes, icon(symbol), text);
  return [
    el(
      "div.display",
      {},
      other ? sideBySide([other, stage(other, nameOf(other))], [image, picture]) : picture,
      stepButton("left", "Previous", -1),
      stepButton("right", "Next", 1),
    ),
    el(
      "div.about.stack",
      {},
      el(
        "header",
        {},
        el("h2", {}, nameOf(image)),
        iconButton("no", "Close", { onclick: closePicture }),
      ),
      el(
        "div.row",
        {},
        action(
          "a.button.primary",
          { href: moreLikeLink(image), "data-key": "m" },
          "search",
          "More like this",
        ),
        action(
          "a.button",
          { href: link("teach", { image: image.image_id, at: frameOf(image) }) },
          "label",
          "Teach",
        ),
      ),
      item && gallery.actions?.(item),
      originalActions(image),
      collection.ocr && image.path && writingSection(image, item, picture),
      details(image),
      item && gallery.sections?.(item),
      labels.length > 0 && !image.duration && findingsSection(image, labels, picture),
    ),
  ];
}

/** @param {[Picture, HTMLElement][]} sides */
function sideBySide(...sides) {
  /** @param {[Picture, HTMLElement]} side */
  const figure = ([image, picture]) =>
    el(
      "figure",
      {},
      picture,
      el("figcaption", {}, el("b", {}, nameOf(image)), el("p", {}, facts(image))),
    );
  return el("div.sides", {}, sides.map(figure));
}

/** @type {(image: Picture, labels: Label[], picture: HTMLElement) => HTMLElement} */
function findingsSection(image, labels, picture) {
  const found = findings(image, labels).then(({ layer, list }) => {
    /** @param {boolean} wanted */
    const show = (wanted) => (layer.hidden = !(overlaid = wanted));
    show(overlaid);
    picture.append(layer);
    return [list, checkbox("Show over the picture", overlaid, show)];
  });
  return el("section.stack", {}, el("h2", {}, "Findings"), awaited(found));
}
