// Teaching a concept by its cells or an object by its box, and seeing what the labels find.

import { get, post } from "../api.js";
import { el, fill, icon, iconButton } from "../dom.js";
import { count, fileName } from "../format.js";
import { chooseCells } from "../parts/cells.js";
import { findings, labelCollection, labelColor } from "../parts/findings.js";
import { state, toast } from "../parts/messages.js";
import { drawBoxes, stage } from "../parts/stage.js";
import { strip } from "../parts/strip.js";
import { pickFile } from "../parts/uploads.js";
import { awaited } from "../parts/viewer.js";
import { go, link, refresh } from "../router.js";

const MODES = {
  concept: [
    "Concept",
    "Stuff that fills an area, such as sky or grass. Click the cells that show it.",
  ],
  object: ["Object", "A thing with an outline, such as a boat or a cow. Drag a box around it."],
  findings: ["Findings", "What the taught labels find in this picture."],
};

let lastLabel = ""; // Examples of one label tend to come in a row.

export async function teach({ root, params, collection }) {
  const mode = Object.hasOwn(MODES, params.mode) ? params.mode : "concept";
  const [image, labels, others] = await Promise.all([
    params.image && get(["images", params.image]),
    get("labels"),
    strip(collection.images, params.image, (id) => link("teach", { ...params, image: id })),
  ]);
  const name = image && (image.path ? fileName(image.path) : "Uploaded picture");
  const picture = image && stage(image, name);
  const modes = Object.entries(MODES).map(([each, [title]]) =>
    el(
      "button",
      { "aria-pressed": each === mode, onclick: () => go("teach", { ...params, mode: each }) },
      title,
    ),
  );
  const tools = mode === "findings" ? findingsTools : lessonForm;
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
          el("div.segments", {}, modes),
          el("p.faint", {}, MODES[mode][1]),
          image && tools(image, picture, labels, mode),
        ),
        labelList(labels),
      ),
      el(
        "div.stack",
        {},
        image &&
          el(
            "div.heading",
            {},
            el("h1", {}, name),
            el(
              "span.faint.end.roomy",
              {},
              "Drop a picture, or choose “Teach” on any in the collection",
            ),
          ),
        picture || invitation(),
        others,
      ),
    ),
  );
  if (others.querySelector("[aria-current]")) {
    requestAnimationFrame(
      () =>
        (others.scrollLeft =
          others.querySelector("[aria-current]").offsetLeft - others.offsetWidth / 2),
    );
  }
}

function lessonForm(image, picture, labels, kind) {
  let boxes = [];
  const input = el("input", {
    type: "text",
    required: true,
    list: "known-labels",
    value: lastLabel,
    autocomplete: "off",
    placeholder: kind === "concept" ? "sky" : "boat",
  });
  const submit = el("button.primary");

  function choose(chosen) {
    boxes = chosen;
    submit.disabled = !boxes.length;
    if (kind === "concept")
      fill(submit, boxes.length ? `Teach ${count(boxes.length, "cell")}` : "Click some cells");
    else fill(submit, boxes.length ? "Teach this box" : "Drag a box");
  }

  async function onsubmit(event) {
    event.preventDefault();
    lastLabel = input.value;
    submit.disabled = true;
    fill(submit, "Teaching…");
    const json = { kind, label: lastLabel, image: image.image_id, boxes };
    const { added } = await post("teach", { json }).finally(() => choose(boxes));
    toast(
      added ? `Added ${count(added, "example")} of “${lastLabel}”` : "That had been taught already",
    );
    if (submit.isConnected) refresh();
    await labelCollection();
  }

  choose([]);
  if (kind === "concept") chooseCells(picture, image, choose);
  else drawBoxes(picture, image, null, (box) => choose(box ? [box] : []));
  return el(
    "form.stack",
    { onsubmit },
    el("label.field", {}, el("span", {}, "Label"), input),
    el(
      "datalist",
      { id: "known-labels" },
      labels
        .filter((each) => each.kind === kind)
        .map((each) => el("option", { value: each.label })),
    ),
    submit,
  );
}

function findingsTools(image, picture, labels) {
  if (!labels.length) return el("p.notice", {}, "Teach a concept or an object first.");
  return awaited(
    findings(image, labels).then(({ layer, list }) => {
      picture.append(layer);
      return list;
    }),
  );
}

function labelList(labels) {
  async function forget({ kind, label, examples }) {
    if (!confirm(`Forget the ${kind} “${label}” and its ${count(examples, "example")}?`)) return;
    await post("forget", { json: { kind, label } });
    refresh();
    await labelCollection();
  }
  const lines = labels.map((each) =>
    el(
      "div",
      {},
      el("span.swatch", { "--label": labelColor(labels, each.label) }),
      el(
        "a.clipped",
        { href: link("search", { has: each.label }), title: "Search for it" },
        each.label,
      ),
      el("span.faint", {}, `${each.kind}, ${count(each.examples, "example")}`),
      iconButton("no", `Forget ${each.label}`, { onclick: () => forget(each) }),
    ),
  );
  const none = el(
    "p.faint",
    {},
    "None yet. Labels work best with several examples each, and others to tell them from.",
  );
  return el(
    "section.panel.stack",
    {},
    el("h2", {}, "Labels"),
    lines.length ? el("div.labels", {}, lines) : none,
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
