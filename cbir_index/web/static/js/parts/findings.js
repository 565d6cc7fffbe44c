// What the taught recognizers see in a picture: a layer for its stage, and a list.

import { post, runJob } from "../api.js";
import { clipped, el } from "../dom.js";
import { link } from "../router.js";
import { addToast, progressBar, toast } from "./messages.js";
import { place } from "./stage.js";

const GOLDEN_ANGLE = 137.5;

/** @type {HTMLElement | null} */
let labelling = null;

/** Waits until every indexed picture is labelled, with a bar that outlasts the view. */
export async function labelCollection() {
  const [bar, onProgress] = progressBar("Labelling the collection");
  const shown = el("div.toast.working", {}, bar);
  labelling?.remove();
  addToast((labelling = shown));
  const { result } = await runJob("findings", { onProgress }).finally(() => shown.remove());
  result.forEach((notice) => toast(notice));
}

/**
 * Neighbours in the list of labels get hues far apart.
 * @type {(labels: Label[], name: string) => string}
 */
export function labelColor(labels, name) {
  const position = labels.findIndex((each) => each.label === name);
  return `oklch(0.52 0.17 ${(250 + position * GOLDEN_ANGLE) % 360})`;
}

/** @type {(image: Picture, labels: Label[]) => Promise<{layer: HTMLElement, list: HTMLElement}>} */
export async function findings(image, labels) {
  const { grid, concepts, objects } = await post("recognize", {
    params: { image: image.image_id, at: image.at },
  });
  /** @param {string | null} name */
  const tinted = (name) => ({ "--label": name && labelColor(labels, name) });
  /** @param {string | null} text */
  const tag = (text) => text && el("span.tag", {}, clipped(text));
  const layer = el(
    "div.layer.findings",
    {},
    grid.flat().some(Boolean) &&
      el(
        "div.cells",
        { "--count": grid.length },
        grid.flat().map((name) => el("div", tinted(name), tag(name))),
      ),
    objects.map(({ label, probability, box }) =>
      place(
        el("div.found", tinted(label), tag(`${label} ${Math.round(probability)}%`)),
        box,
        image,
      ),
    ),
  );
  /** @type {(name: string, text: string) => HTMLElement} */
  const line = (name, text) =>
    el(
      "div",
      {},
      el("span.swatch", tinted(name)),
      el("a", { href: link("search", { has: name }) }, clipped(name)),
      el("span.faint", {}, text),
    );
  const lines = [
    ...Object.entries(concepts)
      .filter(([, share]) => share)
      .map(([name, share]) => line(name, `${Math.round(share)}%`)),
    ...objects.map((each) => line(each.label, `${Math.round(each.probability)}% probable`)),
  ];
  const list = lines.length
    ? el("div.labels", {}, lines)
    : el("p.faint", {}, "Nothing that was taught shows here.");
  return { layer, list };
}
