// Teaching a concept by its cells or an object by its box, and seeing what the labels find.

import { get, post } from "../api.js";
import { checkChanges } from "../changes.js";
import { el, fill, heading, icon, segments } from "../dom.js";
import { keepingPlace } from "../focus.js";
import { count, nameOf } from "../format.js";
import { frameOf } from "../parts/cards.js";
import { chooseCells } from "../parts/cells.js";
import { findings, labelCollection } from "../parts/findings.js";
import { labelList } from "../parts/labels.js";
import { awaited, state, toast } from "../parts/messages.js";
import { drawBoxes, stage } from "../parts/stage.js";
import { stripLinks } from "../parts/strip.js";
import { pickFile } from "../parts/uploads.js";
import { link, refresh, revise } from "../router.js";
import { once } from "../turns.js";

/** @type {Record<string, [name: string, help: string]>} */
const MODES = {
  concept: [
    "Concept",
    "Stuff that fills an area, such as sky or grass. Click the cells that show it.",
  ],
  object: ["Object", "A thing with an outline, such as a boat or a cow. Drag a box around it."],
  findings: ["Findings", "What the taught labels find in this picture."],
};

let typedLabel = ""; // Examples of one label tend to come in a row.

/** @type {View} */
export async function teach({ root, params, signal }) {
  const mode = params.mode && Object.hasOwn(MODES, params.mode) ? params.mode : "concept";
  const loadImage = () => (params.image ? get(["images", params.image]) : undefined);
  const loaded = await loadImage();
  const image = loaded && {
    ...loaded,
    at: frameOf({ ...loaded, at: params.at ? Number(params.at) : null }),
  };
  const picture = image && stage(image, nameOf(image));
  const [title, taught, known, others] = [
    el("h1"),
    el("section.panel.stack"),
    el("datalist", { id: "known-labels" }),
    el("nav.strip", { "aria-label": "Other pictures" }),
  ];

  // The picture and the form are left alone, so that an example in the making survives any change.
  async function showLists() {
    const [now, labels, links] = await Promise.all([
      loadImage(),
      get("labels"),
      stripLinks(params.image, (id) => link("teach", { ...params, image: id, at: null })),
    ]);
    const list = await labelList(labels);
    signal.throwIfAborted();
    if (now?.content_hash !== image?.content_hash) refresh();
    keepingPlace(() => {
      const options = labels.filter(({ kind }) => kind === mode);
      fill(
        known,
        options.map(({ label }) => el("option", { value: label })),
      );
      fill(title, now && nameOf(now));
      fill(taught, list);
      fill(others, links);
    });
    return labels;
  }

  const labels = await showLists();
  const modes = Object.entries(MODES).map(([each, [name]]) => [each, name]);
  const hint = "Drop a picture, or choose “Teach” on any in the collection";
  fill(
    root,
    el(
      "div.columns.teach",
      {},
      el(
        "aside.stack",
        {},
        el(
          "div.panel.stack",
          {},
          segments(modes, mode, (each) => revise("teach", { mode: each })),
          el("p.faint", {}, MODES[mode][1]),
          image &&
            picture &&
            (mode === "findings"
              ? findingsTools(image, picture, labels)
              : exampleForm(image, picture, mode)),
          known,
        ),
        taught,
      ),
      el(
        "div.stack",
        {},
        image && heading(title, el("span.faint.end.roomy", {}, hint)),
        picture || invitation(),
        others,
      ),
    ),
  );
  const chosen = others.querySelector("[aria-current]");
  if (chosen)
    requestAnimationFrame(() => (others.scrollLeft = chosen.offsetLeft - others.offsetWidth / 2));
  return {
    async update(topics) {
      if (topics.includes("examples") && mode === "findings") refresh();
      else if (topics.includes("examples") || topics.includes("images")) await showLists();
    },
  };
}

/**
 * What is taught is read from the screen at the moment of teaching.
 * @type {(image: Picture, picture: HTMLElement, kind: string) => HTMLElement}
 */
function exampleForm(image, picture, kind) {
  /** @type {Box[]} */
  let boxes = [];
  const input = el("input", {
    type: "text",
    required: true,
    list: "known-labels",
    value: typedLabel,
    autocomplete: "off",
    placeholder: kind === "concept" ? "sky" : "boat",
    "data-name": "label",
    oninput: () => (typedLabel = input.value),
  });
  const submit = el("button.primary");

  /** @param {Box[]} chosen */
  function choose(chosen) {
    boxes = chosen;
    submit.classList.toggle("primary", boxes.length > 0);
    if (kind === "concept")
      fill(submit, boxes.length ? `Teach ${count(boxes.length, "cell")}` : "Click some cells");
    else fill(submit, boxes.length ? "Teach this box" : "Drag a box");
  }

  const clear =
    kind === "concept"
      ? chooseCells(picture, image, choose)
      : drawBoxes(picture, image, null, { onShow: (box) => choose(box ? [box] : []) });

  async function onsubmit() {
    if (!boxes.length) return toast(`${submit.textContent} on the picture first`);
    const json = { kind, label: input.value, image: image.image_id, at: image.at, boxes };
    fill(submit, "Teaching…");
    const { added, notices } = await post("teach", { json }).finally(() => choose(boxes));
    toast(
      added
        ? `Added ${count(added, "example")} of “${json.label}”`
        : "That had been taught already",
    );
    notices.forEach((notice) => toast(notice));
    if (boxes === json.boxes) clear();
    await checkChanges();
    labelCollection();
  }

  choose([]);
  return el(
    "form.stack",
    { onsubmit: once(onsubmit) },
    el("label.field", {}, el("span", {}, "Label"), input),
    submit,
  );
}

/** @type {(image: Picture, picture: HTMLElement, labels: Label[]) => HTMLElement} */
function findingsTools(image, picture, labels) {
  if (!labels.length) return el("p.notice", {}, "Teach a concept or an object first.");
  return awaited(
    findings(image, labels).then(({ layer, list }) => {
      picture.append(layer);
      return list;
    }),
  );
}

function invitation() {
  return state(
    "label",
    "Teach by showing",
    "Choose a picture and mark what it shows. The whole collection is then labelled, and can be searched by meaning.",
    el("button.primary", { onclick: () => pickFile() }, icon("upload"), "Pick a picture"),
    el("a.button", { href: link("browse") }, "Browse"),
  );
}
