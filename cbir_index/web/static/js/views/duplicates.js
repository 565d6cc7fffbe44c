// Groups of copies to review. The page never moves or deletes a file.

import { get, keyedUrl, post, runJob } from "../api.js";
import { checkChanges, collection } from "../changes.js";
import { breakable, el, fill, find, heading, icon } from "../dom.js";
import { count, facts, fileName, folderOf, sentence, size } from "../format.js";
import { card, cardGrid, thumbnail } from "../parts/cards.js";
import { noPictures, notices, state, toast, withCode } from "../parts/messages.js";
import { inPages, showResult } from "../parts/results.js";
import { listGallery } from "../parts/viewer.js";
import { closePicture, openPicture } from "../router.js";
import { once } from "../turns.js";

/** @typedef {DuplicateImage & {group: DuplicateImage[]}} Grouped */

const GROUPS_A_PAGE = 30;

/** @type {View} */
export async function duplicates(context) {
  if (!collection.images) return void fill(context.root, noPictures());
  /** @type {Grouped[]} */
  let items = [];
  const update = await showResult(context, {
    title: "Looking for copies",
    topics: ["images", "copies"],
    async load(onProgress) {
      const job = await runJob("duplicates", { onProgress, signal: context.signal });
      return { ...job, dismissed: await get(["duplicates", "dismissed"]) };
    },
    render({ result, notices: warnings, dismissed }) {
      const groups = result.filter(({ images }) => images.length > 1);
      items = groups.flatMap(({ images }) => images.map((image) => ({ ...image, group: images })));
      return el(
        "div.stack.narrow",
        {},
        groups.length > 0 && totals(groups, dismissed),
        notices(warnings),
        groups.length
          ? inPages("groups", el("div.groups"), groups, groupPanel, GROUPS_A_PAGE)
          : noCopies(warnings),
        dismissed.length > 0 && dismissals(dismissed),
      );
    },
  });
  return {
    update,
    gallery: listGallery(() => items, { beside: counterpart, actions: comparison }),
  };
}

/**
 * The file that makes this one a spare, or else the group's first.
 * @type {(image: Grouped) => DuplicateImage}
 */
function counterpart({ image_id, spare_of, group }) {
  const others = group.filter((each) => each.image_id !== image_id);
  return others.find((each) => each.path === spare_of) ?? others[0];
}

/** @type {(warnings: string[]) => HTMLElement} */
function noCopies(warnings) {
  if (warnings.length)
    return state("warning", "Not every file was checked", "Those that were have no copies.");
  return state(
    "copies",
    "No duplicates",
    `None of the ${count(collection.images, "picture")} is a copy of another.`,
  );
}

/** @type {(groups: DuplicateGroup[], dismissed: DismissedPair[]) => Child} */
function totals(groups, dismissed) {
  const freeable = groups.reduce((sum, group) => sum + group.freeable_bytes, 0);
  const spares = groups.flatMap(({ images }) => images.filter((image) => !image.best)).length;
  const jump = () => find("#dismissed").focus();
  return [
    heading(
      el("h1", {}, `${count(groups.length, "group")} of copies`),
      el("span.totals-line", {}, `${count(spares, "spare")}, ${size(freeable)} to free`),
      el(
        "div.row.end",
        {},
        dismissed.length > 0 && el("button", { onclick: jump }, `Dismissed: ${dismissed.length}`),
        spares > 0 &&
          el(
            "a.button",
            { href: keyedUrl(["duplicates", "spares"]), download: "spares.csv" },
            icon("download"),
            "Export the spares",
          ),
      ),
    ),
    el(
      "p.faint",
      {},
      withCode(
        "a spare holds nothing that a kept file lacks. This page moves no file; `cbir duplicates --trash` does.",
      ),
    ),
  ];
}

/** @type {(group: DuplicateGroup) => HTMLElement} */
function groupPanel({ kind, images, freeable_bytes }) {
  const [first] = images;
  /** @param {DuplicateImage} image */
  const details = (image) => [
    el("p.name", {}, fileName(image.path)),
    el("p", {}, breakable(folderOf(image.path))),
    el("p", {}, facts(image)),
    relation(image),
    image !== first &&
      el(
        "div.row",
        {},
        el("button", { onclick: () => openPicture(image.image_id) }, "Compare"),
        dismissButton(counterpart({ ...image, group: images }), image),
      ),
  ];
  return el(
    "section.panel.stack.group",
    {},
    heading(
      el("h2", {}, kind === "exact" ? "Identical files" : "Versions of one picture"),
      el("span.faint.end", {}, freeable_bytes ? `${size(freeable_bytes)} to free` : "No spare"),
    ),
    cardGrid(
      images.map((image) =>
        card(image, { badge: image.best ? "Keep" : "Spare", details: details(image) }),
      ),
    ),
  );
}

/** @type {(image: DuplicateImage) => Child} */
function relation({ relation: name, reason }) {
  return name && el("p.relation", {}, el("b", {}, `${sentence(name)}. `), sentence(reason ?? ""));
}

/**
 * The view follows the database, so what it shows afterwards is what was stored.
 * @type {(first: ImageRef, second: ImageRef, undo: boolean) => EventListener}
 */
function dismissal(first, second, undo) {
  return once(async (button) => {
    await post(["duplicates", "dismiss"], {
      json: { first: first.image_id, second: second.image_id, undo },
    });
    fill(button, undo ? "Restored" : "Dismissed");
    toast(
      undo
        ? "The pair may be grouped again"
        : "Dismissed. The list at the end of the page can undo it",
    );
    closePicture();
    await checkChanges();
  });
}

/** @type {(first: ImageRef, image: ImageRef) => HTMLElement} */
function dismissButton(first, image) {
  const attributes = {
    "data-key": "n",
    "data-name": "dismiss",
    onclick: dismissal(first, image, false),
  };
  return el("button", attributes, "Not a duplicate");
}

/** @type {(pairs: DismissedPair[]) => HTMLElement} */
function dismissals(pairs) {
  /** @param {IndexedImage} image */
  const side = (image) =>
    el("div.side", {}, thumbnail(image, ""), el("p.faint", {}, breakable(image.path)));
  /** @param {DismissedPair} pair */
  const line = ({ first, second }) =>
    el(
      "div.dismissal",
      {},
      side(first),
      side(second),
      el("button", { "data-name": "undo", onclick: dismissal(first, second, true) }, "Undo"),
    );
  return el(
    "section.panel.stack",
    {},
    el("h2", { id: "dismissed", tabindex: -1 }, `${count(pairs.length, "pair")} dismissed`),
    inPages("dismissed", el("div.stack"), pairs, line, GROUPS_A_PAGE),
  );
}

/** @type {(item: Grouped) => HTMLElement} */
function comparison(item) {
  return el(
    "section.stack",
    {},
    el("h2", {}, item.best ? "Keep this file" : "This file is a spare"),
    relation(item),
    dismissButton(counterpart(item), item),
  );
}
