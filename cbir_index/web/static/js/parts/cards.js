// Thumbnails in a grid that the arrow keys can walk.

import { keyedUrl, pause } from "../api.js";
import { collection } from "../changes.js";
import {
  ARROWS,
  clipped,
  el,
  find,
  icon,
  iconButton,
  pressShortcut,
  shortcut,
  targetOf,
} from "../dom.js";
import { keepingPlace } from "../focus.js";
import { clock, fileName } from "../format.js";
import { current, link, openPicture } from "../router.js";
import { filtersOnScreen } from "./filters.js";

const RETRY_MS = 800;

/** @type {(image: ImageRef, size?: "small" | "large") => string} */
export function thumbnailUrl({ image_id, content_hash, at }, size) {
  // The browser reuses a picture that the page has shown, so a new content needs a new address.
  const version = content_hash?.slice(-8) ?? collection.revisions.images;
  return keyedUrl(["images", image_id, "thumbnail"], { size, at, version });
}

/**
 * A second try asks for the small size, which the server may have kept.
 * @type {(image: ImageRef, alt: string, size?: "large") => HTMLImageElement}
 */
export function thumbnail(image, alt, size) {
  let tried = false;
  async function onerror() {
    const reason = image.missing ? "File not there" : "Cannot be read";
    if (tried) return shown.replaceWith(el("span.thumb.missing", {}, icon("warning"), reason));
    tried = true;
    if (!size) await pause(RETRY_MS);
    shown.src = thumbnailUrl(image, "small");
  }
  const attributes = { loading: "lazy", decoding: "async", draggable: "false", alt, onerror };
  const shown = el("img.thumb", { ...attributes, src: thumbnailUrl(image, size) });
  return shown;
}

/**
 * A search for this image that keeps the method and filters of the search on screen.
 * @type {(image: ImageRef) => string}
 */
export function moreLikeLink({ image_id, at, duration }) {
  const frame = at ?? (duration && duration / 2); // A video's card shows its middle.
  return link("search", { ...filtersOnScreen(), image: image_id, at: frame });
}

/**
 * @param {ImageFile} image
 * @param {{badge?: Child, actions?: Child, details?: Child}} extras
 */
export function card(image, { badge, actions = [], details } = {}) {
  const { view, params } = current();
  /** @param {MouseEvent} event */
  function onclick(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // in a new tab
    event.preventDefault();
    openPicture(image.image_id);
  }
  const href = link(view, { ...params, open: image.image_id });
  const [name, time] = [fileName(image.path), image.at ?? image.duration];
  return el(
    "figure.card",
    { "data-id": image.image_id },
    el(
      "a.open",
      { href, onclick, draggable: "false", "data-name": "open", "data-key": "w" },
      thumbnail(image, name),
      typeof time === "number" && el("span.badge.time", {}, icon("play"), clock(time)),
      image.missing && el("span.badge.away", {}, "Missing"),
    ),
    badge && el("span.badge", {}, badge),
    el(
      "figcaption",
      {},
      clipped(name, image.path),
      actions,
      iconButton("search", "More like this", {
        href: moreLikeLink(image),
        "data-key": "m",
        tabindex: -1,
      }),
    ),
    details && el("div.details.faint", {}, details),
  );
}

/** @type {(cards?: HTMLElement[]) => HTMLElement} */
export function cardGrid(cards = []) {
  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const [from, key] = [targetOf(event).closest(".card"), shortcut(event)];
    if (!from || !ARROWS[key]) return pressShortcut(from, event);
    event.preventDefault();
    cardBeside(from, ARROWS[key])?.querySelector(".open")?.focus();
  }
  return el("div.grid", { onkeydown }, cards);
}

/**
 * Judged by where the cards lie, so that it leads across headings and from one grid to the next.
 * @type {(from: HTMLElement, arrow: number[]) => HTMLElement | undefined}
 */
function cardBeside(from, [across, down]) {
  const cards = [...document.querySelectorAll("main .card")];
  const place = cards.indexOf(from);
  if (across) return cards[place + across];
  const onward = down > 0 ? cards.slice(place + 1) : cards.slice(0, place).toReversed();
  const start = from.getBoundingClientRect();
  /** @param {Element} each */
  const distance = (each) => {
    const { x, y } = each.getBoundingClientRect();
    const ahead = down * (y - start.y);
    return ahead > start.height / 2 ? 10 * ahead + Math.abs(x - start.x) : Infinity;
  };
  const distances = onward.map(distance);
  const least = Math.min(...distances);
  return least < Infinity ? onward[distances.indexOf(least)] : undefined;
}

export function firstCardInSight() {
  const top = Math.max(0, find(".top").getBoundingClientRect().bottom);
  const cards = [...document.querySelectorAll("main .card")];
  return cards.find((each) => each.getBoundingClientRect().top >= top);
}

/**
 * With the focus on nothing, → starts at the first picture in sight.
 * @type {(event: KeyboardEvent) => void}
 */
export function enterGrid(event) {
  if (shortcut(event) !== "ArrowRight" || !targetOf(event).matches("body, main")) return;
  firstCardInSight()?.querySelector(".open")?.focus();
}

/**
 * Puts new cards in a grid. Those that stay glide to their new places; the focus keeps its spot.
 * @type {(grid: HTMLElement, cards: HTMLElement[]) => void}
 */
export function rearrange(grid, cards) {
  const old = [...grid.querySelectorAll(":scope > *")];
  const places = new Map(old.map((each) => [each.dataset.id, each.getBoundingClientRect()]));
  const inSlot = grid.contains(document.activeElement);
  keepingPlace(() => grid.replaceChildren(...cards), { inSlot });
  if (!old.length || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const each of cards) {
    const [from, to] = [places.get(each.dataset.id), each.getBoundingClientRect()];
    const start = from ? { translate: `${from.x - to.x}px ${from.y - to.y}px` } : { opacity: 0 };
    each.animate([{ ...start, offset: 0 }], { duration: 260, easing: "ease-out" });
  }
}
