// Whole pictures in rows that the arrow keys can walk.

import { keyedUrl, pause } from "../api.js";
import { collection } from "../changes.js";
import { ARROWS, el, find, icon, iconButton, pressShortcut, shortcut, targetOf } from "../dom.js";
import { keepingPlace } from "../focus.js";
import { clock, fileName } from "../format.js";
import { current, link, openPicture } from "../router.js";
import { filtersOnScreen } from "./filters.js";
import { aspectRatio, cardRatio } from "./rows.js";
import { pickBox } from "./selection.js";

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
 * The seconds of the frame on screen: the one that matched, or a video's middle.
 * @type {(image: ImageRef) => number | null}
 */
export const frameOf = ({ at, duration }) => at ?? (duration ? duration / 2 : null);

/**
 * A search for this image that keeps the method and filters of the search on screen.
 * @type {(image: ImageRef) => string}
 */
export function moreLikeLink(image) {
  return link("search", { ...filtersOnScreen(), image: image.image_id, at: frameOf(image) });
}

/**
 * `overlay` goes into `.frame`, which has exactly the picture's shape, to be placed in percentages.
 * @param {ImageFile} image
 * @param {{badge?: string, actions?: Child, details?: Child, overlay?: Child}} extras
 */
export function card(image, { badge, actions = [], details, overlay } = {}) {
  const { view, params } = current();
  /** @param {MouseEvent} event */
  function onclick(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // a new tab, or selecting
    event.preventDefault();
    openPicture(image.image_id);
  }
  const href = link(view, { ...params, open: image.image_id });
  const [name, time] = [fileName(image.path), image.at ?? image.duration];
  const ratio = aspectRatio(image);
  const files = image.identical?.length && `${image.identical.length + 1} files`;
  const label = badge && files ? `${badge} (${files})` : badge || files;
  return el(
    "figure.card",
    { "data-id": image.image_id, "--ratio": ratio, "--card-ratio": cardRatio(ratio) },
    el(
      "div.face",
      {},
      el(
        "a.open",
        { href, onclick, draggable: "false", "data-name": "open", "data-key": "w" },
        el("span.frame", {}, thumbnail(image, name), overlay),
        typeof time === "number" && el("span.badge.time", {}, icon("play"), clock(time)),
        image.missing && el("span.badge.away", {}, "Missing"),
      ),
      pickBox(image),
      label && el("span.badge", {}, label),
      el(
        "div.caption",
        {},
        el("span.file", { "aria-hidden": true }, name),
        el(
          "div.actions",
          {},
          actions,
          iconButton("search", "More like this", {
            href: moreLikeLink(image),
            "data-key": "m",
            tabindex: -1,
          }),
        ),
      ),
    ),
    details && el("figcaption.details.faint", {}, details),
  );
}

/**
 * One of each set of identical files: the first, with the paths of the others as `identical`.
 * @type {<Item extends ImageFile>(images: Item[]) => (Item & {identical: string[]})[]}
 */
export const distinct = (images) =>
  [...Map.groupBy(images, contentOf).values()].map(([first, ...others]) =>
    Object.assign(first, { identical: others.map((each) => each.path) }),
  );

/** @type {(image: ImageRef) => string} */
export const contentOf = ({ content_hash, image_id }) => content_hash || String(image_id);

/** @type {(cards?: HTMLElement[]) => HTMLElement} */
export function cardGrid(cards = []) {
  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const [from, key] = [targetOf(event).closest(".card"), shortcut(event)];
    if (!from || !ARROWS[key]) return pressShortcut(from, event);
    event.preventDefault();
    cardBeside(from, ARROWS[key])?.querySelector(".open")?.focus();
  }
  return el("div.rows", { onkeydown }, cards);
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
    const { x, y, width } = each.getBoundingClientRect();
    const [ahead, aside] = [down * (y - start.y), x + width / 2 - start.x - start.width / 2];
    return ahead > 1 ? 100 * ahead + Math.abs(aside) : Infinity;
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
 * Puts new cards in a grid. Those that stay glide to their new places. The focus keeps its spot,
 * or with `follow` its picture.
 * @type {(grid: HTMLElement, cards: HTMLElement[], follow: boolean) => void}
 */
export function rearrange(grid, cards, follow) {
  const old = [...grid.querySelectorAll(":scope > *")];
  const places = new Map(old.map((each) => [each.dataset.id, each.getBoundingClientRect()]));
  const inSlot = !follow && grid.contains(document.activeElement);
  keepingPlace(() => grid.replaceChildren(...cards), { inSlot });
  if (!old.length || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const inSight = cards.filter((each) => {
    const { top, bottom } = each.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  });
  for (const each of inSight) {
    const [from, to] = [places.get(each.dataset.id), each.getBoundingClientRect()];
    const start = from ? { translate: `${from.x - to.x}px ${from.y - to.y}px` } : { opacity: 0 };
    each.animate([{ ...start, offset: 0 }], { duration: 260, easing: "ease-out" });
  }
}
