// Rows of any number of pictures. They come in blocks whose heights are known beforehand, and only
// those near the screen hold cards, so its size costs nothing and any place can be jumped to.

import { pause } from "../api.js";
import { ARROWS, el, fill, pressShortcut, shortcut, targetOf } from "../dom.js";
import { keepingPlace } from "../focus.js";
import { count } from "../format.js";
import { recall } from "../router.js";
import { queue } from "../turns.js";
import { card, firstCardInSight } from "./cards.js";
import { GAP, cardRatio, justify } from "./rows.js";

const PAGE = 120; // pictures asked for at once
const ROWS_A_BLOCK = 20;
const KEPT_PAGES = 40;
const RETRY_MS = 2000;

/** @typedef {{element: HTMLElement, start: number, size: number, rows: Row[], near: boolean}} Block */
/** @typedef {Promise<ImageFile[]> & {images?: ImageFile[]}} Page */

export class Wall {
  element = el("div.wall", { onkeydown: (event) => this.#onKey(event) });
  /** @type {Map<Element, Block>} */
  #blocks = new Map();
  /** @type {Map<number, Page>} */
  #pages = new Map(); // of PAGE pictures each, by number
  /** @type {WallSection[]} */
  #sections = [];
  /** @type {number[]} */
  #ratios = []; // of every card
  #width = 0;
  #inTurn = queue();
  #watcher = new IntersectionObserver((entries) => entries.forEach((each) => this.#onNear(each)), {
    rootMargin: "100% 0px",
  });

  /**
   * @param {object} source
   * @param {(offset: number, limit: number) => Promise<ImageFile[]>} source.load
   * @param {Gallery["indexOf"]} source.indexOf
   * @param {AbortSignal} source.signal
   */
  constructor({ load, indexOf, signal }) {
    this.load = load;
    this.indexOf = indexOf;
    this.signal = signal;
    const sizer = new ResizeObserver(() => requestAnimationFrame(() => this.#fitWidth()));
    sizer.observe(this.element);
    signal.addEventListener("abort", () =>
      [this.#watcher, sizer].forEach((each) => each.disconnect()),
    );
  }

  /**
   * For the viewer.
   * @type {Gallery}
   */
  gallery = {
    count: () => this.#ratios.length,
    indexOf: (imageId) => this.indexOf(imageId),
    at: async (index) => (await this.#range(index, 1))[0],
    reveal: (index) => this.focus(index),
  };

  /**
   * Takes the pictures to show. They appear with `ready`, once the wall is on the page.
   * @param {WallPlan} plan
   */
  replace({ sections, ratios }) {
    const total = sections.reduce((sum, { images }) => sum + images, 0);
    this.#ratios = Array.from({ length: total }, (_, index) => cardRatio(ratios[index]));
    [this.#sections, this.#pages] = [sections, new Map()];
  }

  /** Goes to the remembered place, and resolves when the blocks on screen are filled. */
  async ready() {
    if (!this.element.isConnected) return;
    this.#layOut();
    scrollTo(0, recall("place")?.scroll ?? 0);
    const inSight = [...this.#blocks.values()].filter(({ element }) => {
      const { top, bottom } = element.getBoundingClientRect();
      return bottom > 0 && top < innerHeight;
    });
    await Promise.all(inSight.map((block) => this.#fill(block)));
  }

  /**
   * Shows the pictures as they are now.
   * @param {WallPlan} plan
   */
  async update(plan) {
    const anchor = scrollY > 0 && firstCardInSight();
    const index = anchor ? await this.indexOf(String(anchor.dataset.id)) : -1;
    const around = index >= 0 ? index : anchor ? this.#indexOfCard(anchor) : 0;
    this.#pages = new Map();
    await this.#range(Math.max(0, around - 2 * PAGE), 5 * PAGE);
    this.signal.throwIfAborted();
    const loaded = this.#pages;
    this.replace(plan);
    this.#pages = loaded;
    this.#layOutInPlace();
  }

  #fitWidth() {
    const width = this.element.clientWidth;
    if (width && this.#width && width !== this.#width) this.#layOutInPlace();
  }

  /** The picture at the top of the screen stays where it is. */
  #layOutInPlace() {
    const anchor = scrollY > 0 && firstCardInSight();
    const top = anchor ? anchor.getBoundingClientRect().top : 0;
    keepingPlace(() => {
      this.#layOut();
      for (const block of this.#blocks.values()) {
        const { start, size } = block;
        const images = this.#pagesOf(start, size).map((page) => this.#pages.get(page)?.images);
        if (images.every((page) => page !== undefined))
          this.#show(block, slice(images, start, size));
      }
    });
    const moved = anchor && this.element.querySelector(`[data-id="${anchor.dataset.id}"]`);
    if (moved) scrollBy(0, moved.getBoundingClientRect().top - top);
  }

  #layOut() {
    this.#watcher.disconnect();
    [this.#blocks, this.#width] = [new Map(), this.element.clientWidth];
    let end = 0;
    const parts = this.#sections.map(({ images, title, id }) => {
      // A pixel is spare, so that no rounding makes a row wrap.
      const rows = justify(this.#ratios, end, (end += images), this.#width - 1);
      const total = el("span.faint", {}, count(images, "picture"));
      return [
        title && el("div.heading", { id }, el("h2", {}, title), total),
        Array.from({ length: Math.ceil(rows.length / ROWS_A_BLOCK) }, (_, place) =>
          this.#addBlock(rows.slice(place * ROWS_A_BLOCK, (place + 1) * ROWS_A_BLOCK)),
        ),
      ];
    });
    fill(this.element, parts);
  }

  /** @param {Row[]} rows */
  #addBlock(rows) {
    const height = rows.reduce((sum, row) => sum + row.height + GAP, 0);
    const size = rows.reduce((sum, row) => sum + row.size, 0);
    const element = el("div.rows", { "--height": `${Math.round(height)}px` });
    this.#blocks.set(element, { element, start: rows[0].start, size, rows, near: false });
    this.#watcher.observe(element);
    return element;
  }

  /** @param {IntersectionObserverEntry} entry */
  async #onNear({ target, isIntersecting }) {
    const state = this.#blocks.get(target);
    if (!state) return;
    const block = state.element;
    state.near = isIntersecting;
    if (!state.near && !block.contains(document.activeElement)) block.replaceChildren();
    while (state.near && !block.firstChild && block.isConnected) {
      block.dataset.failed = await this.#fill(state, () => state.near).then(
        () => "false",
        () => "true",
      );
      if (!block.firstChild) await pause(RETRY_MS);
    }
  }

  /** @param {Block} block */
  async #fill(block, wanted = () => true) {
    const images = await this.#range(block.start, block.size);
    if (!block.element.firstChild && wanted()) this.#show(block, images);
  }

  /**
   * @param {Block} block
   * @param {ImageFile[]} images
   */
  #show({ element, start, rows }, images) {
    const heights = rows.flatMap(({ size, height }) => Array(size).fill(height));
    const cards = images.map((image, place) => {
      const shown = card(image);
      shown.style.setProperty("--card-ratio", String(this.#ratios[start + place]));
      shown.style.setProperty("--row", `${heights[place]}px`);
      return shown;
    });
    fill(element, cards);
  }

  /**
   * @param {number} start
   * @param {number} size
   */
  #pagesOf(start, size) {
    const [first, last] = [start, start + size - 1].map((index) => Math.floor(index / PAGE));
    return Array.from({ length: last - first + 1 }, (_, step) => first + step);
  }

  /**
   * @param {number} start
   * @param {number} size
   */
  async #range(start, size) {
    const pages = this.#pagesOf(start, size).map((number) => this.#page(number));
    return slice(await Promise.all(pages), start, size);
  }

  /** @param {number} number */
  #page(number) {
    const pages = this.#pages;
    const kept = pages.get(number);
    if (kept) return kept;
    if (pages.size >= KEPT_PAGES) pages.delete([...pages.keys()][0]);
    /** @type {Page} */
    const page = this.load(number * PAGE, PAGE);
    page.then(
      (images) => (page.images = images),
      () => pages.delete(number),
    );
    pages.set(number, page);
    return page;
  }

  /** @param {Element} shown */
  #indexOfCard(shown) {
    const block = shown.parentElement;
    return block ? (this.#blocks.get(block)?.start ?? 0) + [...block.children].indexOf(shown) : -1;
  }

  /** @param {number} index */
  #blockAt(index) {
    return [...this.#blocks.values()].find(
      ({ start, size }) => index >= start && index < start + size,
    );
  }

  /**
   * Moves the focus to a picture's card.
   * @param {number} index
   */
  async focus(index) {
    const block = this.#blockAt(index);
    if (!block) return;
    await this.#fill(block);
    block.element.children[index - block.start]?.querySelector(".open")?.focus();
  }

  /**
   * In turn, so that no key is lost while the next block loads.
   * @param {KeyboardEvent} event
   */
  #onKey(event) {
    const arrow = ARROWS[shortcut(event)];
    if (!arrow) return pressShortcut(targetOf(event).closest(".card"), event);
    event.preventDefault();
    this.#inTurn(async () => {
      const from = document.activeElement?.closest(".wall .card");
      if (from) await this.focus(this.#beside(this.#indexOfCard(from), arrow));
    });
  }

  /**
   * Up and down lead to the card of the next row whose middle is nearest.
   * @param {number} index
   * @param {number[]} arrow
   */
  #beside(index, [across, down]) {
    if (across) return index + across;
    const from = this.#rowAt(index);
    const to = from && this.#rowAt(down > 0 ? from.start + from.size : from.start - 1);
    if (!from || !to) return index;
    const middle = this.#middles(from)[index - from.start];
    const distances = this.#middles(to).map((each) => Math.abs(each - middle));
    return to.start + distances.indexOf(Math.min(...distances));
  }

  /** @param {number} index */
  #rowAt(index) {
    return this.#blockAt(index)?.rows.findLast(({ start }) => start <= index);
  }

  /** @param {Row} row */
  #middles({ start, size, height }) {
    let right = 0;
    return this.#ratios
      .slice(start, start + size)
      .map((ratio) => (right += ratio * height + GAP) - (ratio * height) / 2);
  }
}

/** @type {(pages: ImageFile[][], start: number, size: number) => ImageFile[]} */
const slice = (pages, start, size) => pages.flat().slice(start % PAGE, (start % PAGE) + size);
