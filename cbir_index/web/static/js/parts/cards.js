// Thumbnails in a grid that the arrow keys can walk.

import { thumbnailUrl } from "../api.js";
import { el, icon, iconButton, neighbour, pressShortcut, shortcut } from "../dom.js";
import { fileName } from "../format.js";
import { current, link, openPicture } from "../router.js";

export function thumbnail(imageId, alt, size) {
  const image = el("img.thumb", {
    loading: "lazy",
    decoding: "async",
    draggable: "false",
    alt,
    src: thumbnailUrl(imageId, size),
    onerror: () =>
      image.replaceWith(el("span.thumb.missing", {}, icon("warning"), "Cannot be read")),
  });
  return image;
}

/** A search for this image that keeps the method and filters of the search on screen. */
export function moreLikeLink(imageId) {
  const { view, params } = current();
  const { method, folder, has } = view === "search" ? params : {};
  return link("search", { image: imageId, method, folder, has });
}

/** `image` needs `image_id` and `path`. `onOpen` hears of any click that opens it. */
export function card(image, { badge, actions = [], details, onOpen } = {}) {
  const { view, params } = current();
  function open(event) {
    onOpen?.();
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.button) return; // in a new tab
    event.preventDefault();
    openPicture(image.image_id);
  }
  const href = link(view, { ...params, open: image.image_id });
  const onauxclick = (event) => event.button === 1 && open(event);
  const name = fileName(image.path);
  return el(
    "figure.card",
    { "data-id": image.image_id },
    el(
      "a.open",
      { href, onclick: open, onauxclick, draggable: "false" },
      thumbnail(image.image_id, name),
    ),
    badge && el("span.badge.clipped", {}, badge),
    el(
      "figcaption",
      {},
      el("span.clipped", { title: image.path }, name),
      actions,
      iconButton("search", "More like this", {
        href: moreLikeLink(image.image_id),
        "data-key": "m",
        tabindex: -1,
      }),
    ),
    details && el("div.details.faint", {}, details),
  );
}

export function cardGrid(cards = []) {
  function onkeydown(event) {
    const from = event.target.closest(".card");
    const to = neighbour(from, shortcut(event));
    if (!to) return pressShortcut(from, event);
    event.preventDefault();
    to.querySelector(".open").focus();
  }
  return el("div.grid", { onkeydown }, cards);
}

/** Puts new cards in a grid. Those that stay glide to their new places, and the focus follows. */
export function rearrange(grid, cards) {
  const old = [...grid.children];
  const places = new Map(old.map((each) => [each.dataset.id, each.getBoundingClientRect()]));
  const focused = old.findIndex((each) => each.contains(document.activeElement));
  grid.replaceChildren(...cards);
  if (focused >= 0) {
    const same = cards.find((each) => each.dataset.id === old[focused].dataset.id);
    (same ?? cards[focused])?.querySelector(".open").focus({ preventScroll: true });
  }
  if (!old.length || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const each of cards) {
    const [from, to] = [places.get(each.dataset.id), each.getBoundingClientRect()];
    const start = from ? { translate: `${from.x - to.x}px ${from.y - to.y}px` } : { opacity: 0 };
    each.animate([{ ...start, offset: 0 }], { duration: 260, easing: "ease-out" });
  }
}
