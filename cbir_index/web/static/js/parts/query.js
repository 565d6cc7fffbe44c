// The search's side panel: the query's picture and words, and the method.

import { collection } from "../changes.js";
import { checkbox, chooser, el, iconButton, textField } from "../dom.js";
import { nameOf, sentence } from "../format.js";
import { drawBoxes, stage } from "./stage.js";

/** @type {Record<string, string>} */
const METHODS = {
  learned: "subject, by a model",
  words: "subject, by the model for words",
  classic: "color and texture",
  paper: "shape, then color",
  color: "color only",
  shape: "edges only",
};

/** The changes to an address that take its picture out. */
export const NO_PICTURE = Object.fromEntries(
  ["image", "sketch", "at", "box", "copies"].map((name) => [name, undefined]),
);

/**
 * `change` gets new values for the address, by name.
 * @type {(params: Params, image: Picture | null, change: (changes: Query) => void) => Child}
 */
export function queryControls(params, image, change) {
  const byPicture = params.image && !params.text && !params.not_text;
  const methods = Object.keys(METHODS).filter((name) => collection.methods.includes(name));
  /** @param {boolean} on */
  const asDrawing = (on) =>
    change({
      image: on ? null : image?.image_id,
      sketch: on ? image?.image_id : null,
      box: null,
      at: null,
    });
  return [
    image && queryPicture(image, params, change),
    byPicture &&
      !params.copies &&
      chooser(
        "Method",
        methods.map((name) => [name, `${sentence(name)}: ${METHODS[name]}`]),
        params.method ?? collection.default_method,
        (method) => change({ method }),
      ),
    (params.not_text || (collection.words && !params.copies && (image || params.text))) &&
      textField("Without", params.not_text, "people", (not_text) => change({ not_text })),
    byPicture &&
      checkbox("Only copies and crops", Boolean(params.copies), (on) =>
        change({ copies: on ? "true" : null }),
      ),
    image &&
      collection.words &&
      !params.copies &&
      checkbox("This is a line drawing", Boolean(params.sketch), asDrawing),
  ];
}

/** @type {(image: Picture, params: Params, change: (changes: Query) => void) => HTMLElement} */
function queryPicture(image, { box, sketch }, change) {
  const name = sketch && !image.path ? "Sketch" : nameOf(image);
  const picture = stage(image, name);
  /** @param {Box | null} drawn */
  const onSettle = (drawn) => change({ box: drawn?.join(",") });
  const boxable = !sketch && !image.duration;
  if (boxable) drawBoxes(picture, image, box ? box.split(",").map(Number) : null, { onSettle });
  const remove = () => change(NO_PICTURE);
  return el(
    "div.stack.query",
    {},
    picture,
    el(
      "div.stack",
      {},
      el(
        "header",
        {},
        el("h2", { title: image.path }, name),
        iconButton("no", "Search without the picture", { onclick: remove }),
      ),
      box && el("button", { onclick: () => onSettle(null) }, "Whole picture"),
      !box && boxable && el("p.faint", {}, "Drag a box to search for part of it."),
    ),
  );
}
