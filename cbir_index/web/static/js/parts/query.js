// The search's side panel: the query picture, the method and the filters.

import { checkbox, chooser, el } from "../dom.js";
import { fileName, sentence } from "../format.js";
import { go } from "../router.js";
import { folderChooser } from "./folders.js";
import { drawBoxes, stage } from "./stage.js";

const METHODS = {
  learned: "Subject, by a model",
  classic: "Color and texture",
  paper: "Shape, then color",
  color: "Color only",
  shape: "Edges only",
};

export function queryPanel({ params, image, collection, folders, labels }) {
  const change = (changes) => go("search", { ...params, ...changes, id: null });
  const methods = Object.keys(METHODS).filter((name) => collection.methods.includes(name));
  const names = new Set([...labels.map((each) => each.label), params.has].filter(Boolean));
  return [
    image && queryPicture(image, params.box, (box) => change({ box: box?.join(",") })),
    el(
      "div.stack.filters",
      {},
      image &&
        !params.copies &&
        chooser(
          "Method",
          methods.map((name) => [name, `${sentence(name)}: ${METHODS[name].toLowerCase()}`]),
          params.method ?? collection.default_method,
          (method) => change({ method }),
        ),
      folderChooser(folders, params.folder, (folder) => change({ folder })),
      names.size > 0 &&
        chooser(
          "Label",
          [["", "Any"], ...[...names].map((name) => [name, name])],
          params.has,
          (has) => change({ has }),
        ),
      image &&
        checkbox("Only copies and crops", Boolean(params.copies), (on) =>
          change({ copies: on ? "true" : null }),
        ),
    ),
  ];
}

function queryPicture(image, box, onBox) {
  const name = image.path ? fileName(image.path) : "Uploaded picture";
  const picture = stage(image, name);
  drawBoxes(picture, image, box ? box.split(",").map(Number) : null, onBox);
  const whole = el("button", { onclick: () => onBox(null) }, "Whole picture");
  return el(
    "div.stack.query",
    {},
    picture,
    el(
      "div.stack",
      {},
      el("h2.clipped", { title: image.path }, name),
      box ? whole : el("p.faint", {}, "Drag a box to search for part of it."),
    ),
  );
}
