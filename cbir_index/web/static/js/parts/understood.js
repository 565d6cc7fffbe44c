// What the search box took the typed words for, as chips that take each part back.

import { clipped, el, icon } from "../dom.js";
import { sentence } from "../format.js";

/** @type {(part: Understood) => string} */
const label = ({ kind, value }) =>
  kind === "not" ? `Without ${value}` : `${sentence(kind)}: ${value.replace("/", " to ")}`;

/**
 * `literal` in the address lists the words that were taken back, parted by commas.
 * @type {(parts: Understood[], params: Params, change: (changes: Query) => void) => Child}
 */
export function understoodChips(parts, { literal }, change) {
  /** @type {(text: string, title: string, words: string | null) => HTMLElement} */
  const chip = (text, title, words) =>
    el(
      "button.chip.understood",
      { title, onclick: () => change({ literal: words }) },
      clipped(text),
      icon("no"),
    );
  return [
    parts.map((part) =>
      chip(
        label(part),
        `Take “${part.text}” as plain words`,
        [literal, part.text].filter(Boolean).join(","),
      ),
    ),
    literal &&
      chip(`Plain words: ${literal.replaceAll(",", ", ")}`, "Understand these again", null),
  ];
}

/**
 * The texts in which a hit has the words. That its picture matched goes without saying.
 * @type {(hit: Hit) => string}
 */
export const matchedTexts = ({ matched }) =>
  matched.filter((each) => each !== "picture").join(", ");
