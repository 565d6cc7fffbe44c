// The writing in a picture, as text to select and copy, and the offer to have it read.

import { get, post } from "../api.js";
import { activeWork, checkChanges, collection } from "../changes.js";
import { el, fill, icon } from "../dom.js";
import { clock } from "../format.js";
import { once } from "../turns.js";
import { toast } from "./messages.js";

const TALL = 1.5; // height over width, from which a line runs down the picture
const ROUNDING = 1; // pixels by which a hit's box may differ from its line's

/**
 * The viewer's section, which fills once the lines have come. They also lie over the `picture`,
 * unseen. The line whose `box` the hit has is marked.
 * @type {(image: Picture, hit: (ImageRef & {box?: Box | null}) | undefined, picture: HTMLElement) =>
 *   HTMLElement}
 */
export function writingSection(image, hit, picture) {
  const section = el("section.stack.writing", { hidden: true });
  /** @param {WrittenLine} line */
  const isShown = (line) => line.at === null || line.at === image.at;
  /** @param {WrittenLine} line */
  const isHit = (line) =>
    isShown(line) && hit?.box?.every((value, side) => Math.abs(value - line.box[side]) <= ROUNDING);
  get(["images", image.image_id, "writing"]).then((lines) => {
    if (!lines.length) return;
    const rows = lines.map((line) =>
      el(
        "div",
        { dir: "auto", "data-at": line.at === null ? null : clock(line.at) },
        isHit(line) ? el("mark", {}, line.text) : line.text,
      ),
    );
    const list = el("div.lines", { tabindex: 0, role: "group", "aria-label": "Lines" }, rows);
    const copy = el("button", { onclick: () => copyText(list) }, icon("copies"), "Copy all");
    fill(section, el("header", {}, el("h2", {}, "Writing"), copy), list).hidden = false;
    list.scrollTop = (list.querySelector("mark")?.offsetTop ?? 0) - list.clientHeight / 2;
    picture.append(textLayer(image, lines.filter(isShown)));
  });
  return section;
}

/**
 * The clipboard's own API is missing where the page comes over plain HTTP.
 * @type {(element: HTMLElement) => void}
 */
function copyText(element) {
  getSelection()?.selectAllChildren(element);
  toast(document.execCommand("copy") ? "Copied" : "The text is selected, ready to be copied");
}

/** @type {(tag: string, attributes: Record<string, string | number>) => SVGElement} */
function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/**
 * Each line, stretched to its box, so that a drag over the picture selects what it crosses.
 * @type {(image: Size, lines: WrittenLine[]) => SVGElement}
 */
function textLayer({ width, height }, lines) {
  const texts = lines.map(({ text, box: [x, y, w, h] }) => {
    const sideways = h >= TALL * w;
    const stretched = svg("text", {
      transform: `translate(${x + w / 2} ${y + h / 2}) rotate(${sideways ? 90 : 0})`,
      textLength: sideways ? h : w,
      lengthAdjust: "spacingAndGlyphs",
      "font-size": 0.85 * (sideways ? w : h),
    });
    return fill(stretched, text);
  });
  const frame = { class: "layer text", viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" };
  return fill(svg("svg", frame), texts);
}

/**
 * For a search by words without a likely hit, in a collection whose writing is not read.
 * @type {() => Child}
 */
export function offerReading() {
  if (collection.ocr || activeWork().some(({ kind }) => kind === "writing")) return null;
  const onclick = once(async () => {
    await post("writing");
    await checkChanges();
    offer.remove();
  });
  const offer = el(
    "div.notice.row",
    {},
    "Is it written in a screenshot or on a sign? This machine can read that too.",
    el("button", { onclick }, "Read the writing"),
  );
  return offer;
}
