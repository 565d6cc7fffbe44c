// "Why this hit": where each part of the query matched, and the edge maps and colors of both.

import { get } from "../api.js";
import { el, fill, penOf } from "../dom.js";
import { number, percent } from "../format.js";
import { outline } from "./outline.js";
import { stage } from "./stage.js";

const LEVELS = 8; // of red, green and blue in a histogram
const COLORS_SHOWN = 24;

/** @type {(searchId: string, rank: number) => Promise<Child>} */
export async function why(searchId, rank) {
  const {
    hit,
    parts,
    traits,
    query_traits: [query],
  } = await get(["searches", searchId, "hits", rank]);
  const rate = measure(
    "Selection rate",
    percent(hit.selection_rate),
    "How often it was chosen when a search returned it.",
  );
  const figures = parts.map((part) => matchedPart(part, hit));
  const places = parts.length > 0 && el("div.pair.parts", {}, figures);
  if (!query) return [places, rate];
  /** @type {[string, Traits][]} */
  const sides = [
    ["Query", query],
    ["This hit", traits],
  ];
  /** @type {(draw: typeof edgeMap, noun: string) => HTMLElement} */
  const pair = (draw, noun) =>
    el(
      "div.pair",
      {},
      sides.map(([name, side]) => draw(side, `${name}: ${noun}`)),
    );
  const histogram = histogramDrawer(query.colors, traits.colors);
  return [
    places,
    el(
      "div.pair.faint",
      {},
      sides.map(([name]) => el("span", {}, name)),
    ),
    pair(edgeMap, "edge map"),
    measure(
      "Shape agreement",
      percent(hit.shape_agreement),
      "How many of the 3 × 3 edge patterns the two share.",
    ),
    pair(histogram, "main colors"),
    measure(
      "Color distance",
      number(Math.round(hit.color_distance)),
      "From 0, for the same colors, to 130,050.",
    ),
    rate,
  ];
}

/** @type {(part: MatchedPart, hit: Picture) => HTMLElement} */
function matchedPart({ text, avoided, likely, box }, hit) {
  const name = text === null ? "What you boxed" : `${avoided ? "Without " : ""}“${text}”`;
  const verdict = likely ? "likely here" : likely === null ? "most like it here" : "not likely";
  const picture = stage(hit, `${name}: ${verdict}`);
  // Where a thing to avoid is absent, its best place means nothing.
  fill(picture, [...picture.children], (likely || !avoided) && outline(box, hit));
  const caption = el("figcaption", {}, el("b", {}, name), " ", el("span.faint", {}, verdict));
  return el("figure", {}, picture, caption);
}

/** @type {(name: string, value: string, meaning: string) => HTMLElement} */
function measure(name, value, meaning) {
  return el("dl.measure", {}, el("dt", {}, name), el("dd", {}, value), el("dd.faint", {}, meaning));
}

/**
 * @type {(width: number, height: number, label: string) => [HTMLElement, CanvasRenderingContext2D]}
 */
function canvas(width, height, label) {
  const element = el("canvas", { width, height, role: "img", "aria-label": label });
  return [element, penOf(element)];
}

/** @type {(traits: Traits, label: string) => HTMLElement} */
function edgeMap({ edges }, label) {
  const [element, pen] = canvas(3 * edges.length, 3 * edges.length, label);
  pen.scale(3, 3);
  pen.fillStyle = "#14161a";
  pen.fillRect(0, 0, edges.length, edges.length);
  pen.fillStyle = "#dfe8f7";
  edges.forEach((row, y) =>
    [...row].forEach((digit, x) => digit === "1" && pen.fillRect(x, y, 1, 1)),
  );
  return element;
}

/**
 * Both histograms show the same bins, the fullest of either, on one scale.
 * @type {(first: number[], second: number[]) => typeof edgeMap}
 */
function histogramDrawer(first, second) {
  /** @param {number} bin */
  const fullest = (bin) => Math.max(first[bin], second[bin]);
  const bins = [...first.keys()].toSorted((a, b) => fullest(b) - fullest(a)).slice(0, COLORS_SHOWN);
  const [width, height, pitch] = [384, 160, 384 / COLORS_SHOWN];
  return ({ colors }, label) => {
    const [element, pen] = canvas(width, height, label);
    pen.strokeStyle = "#8888";
    bins.forEach((bin, place) => {
      const levels = [bin / LEVELS ** 2, bin / LEVELS, bin].map(
        (value) => Math.floor(value) % LEVELS,
      );
      const tall = (0.92 * height * colors[bin]) / fullest(bins[0]);
      pen.fillStyle = `rgb(${levels.map((level) => ((level + 0.5) * 256) / LEVELS).join(" ")})`;
      pen.fillRect(place * pitch + 1, height - tall, pitch - 2, tall);
      if (tall) pen.strokeRect(place * pitch + 1, height - tall, pitch - 2, tall);
    });
    return element;
  };
}
