// A grid of any number of pictures. It is made of blocks whose heights are known beforehand, and
// only those near the screen hold cards, so its size costs nothing and any place can be jumped to.

import { pause } from "../api.js";
import { ARROWS, el, fill, pressShortcut, shortcut, targetOf } from "../dom.js";
import { keepingPlace } from "../focus.js";
import { count } from "../format.js";
import { queue } from "../turns.js";
import { card, firstCardInSight } from "./cards.js";

const BLOCK = 120; // pictures; each number of columns in pictures.css divides it
const KEPT_PAGES = 40;
const RETRY_MS = 2000;

/** @typedef {{element: HTMLElement, start: number, size: number, near: boolean}} Block */
/** @typedef {Promise<ImageFile[]> & {images?: ImageFile[]}} Page */

export class Wall {
  element = el("div.wall", { onkeydown: (event) => this.#onKey(event) });
  /** @type {Map<Element, Block>} */
  #blocks = new Map();
  /** @type {Map<number, Page>} */
  #pages = new Map(); // of BLOCK pictures each, by number
  #total = 0;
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
    signal.addEventListener("abort", () => this.#watcher.disconnect());
  }

  /**
   * For the viewer.
   * @type {Gallery}
   */
  gallery = {
    count: () => this.#total,
    indexOf: (imageId) => this.indexOf(imageId),
    at: async (index) => (await this.#range(index, 1))[0],
    reveal: (index) => this.#focus(index),
  };

  /**
   * Shows runs of pictures in place of any earlier ones.
   * @param {WallSection[]} sections
   */
  replace(sections) {
    this.#pages = new Map();
    this.#layOut(sections);
  }

  /** @param {WallSection[]} sections */
  #layOut(sections) {
    this.#watcher.disconnect();
    [this.#blocks, this.#total] = [new Map(), 0];
    const parts = sections.map(({ images, title, id }) => [
      title &&
        el(
          "div.heading",
          { id },
          el("h2", {}, title),
          el("span.faint", {}, count(images, "picture")),
        ),
      Array.from({ length: Math.ceil(images / BLOCK) }, (_, place) =>
        this.#addBlock(Math.min(BLOCK, images - place * BLOCK)),
      ),
    ]);
    fill(this.element, parts);
  }

  /** Resolves when the blocks on screen are filled. */
  async ready() {
    const inSight = [...this.#blocks.values()].filter(({ element }) => {
      const { top, bottom } = element.getBoundingClientRect();
      return bottom > 0 && top < innerHeight;
    });
    await Promise.all(inSight.map((block) => this.#fill(block)));
  }

  /**
   * Shows the pictures as they are now. The one at the top of the screen stays where it is.
   * @param {WallSection[]} sections
   */
  async update(sections) {
    const anchor = scrollY > 0 && firstCardInSight();
    const index = anchor ? await this.indexOf(String(anchor.dataset.id)) : -1;
    const around = index >= 0 ? index : anchor ? this.#indexOfCard(anchor) : 0;
    this.#pages = new Map();
    await this.#range(Math.max(0, around - BLOCK), 3 * BLOCK);
    this.signal.throwIfAborted();
    const [top, loaded] = [anchor ? anchor.getBoundingClientRect().top : 0, this.#pages];
    const stayed = anchor && anchor === firstCardInSight();
    keepingPlace(() => {
      this.#layOut(sections);
      for (const [block, { start, size }] of this.#blocks) {
        const images = this.#pagesOf(start, size).map((page) => loaded.get(page)?.images);
        if (images.every((page) => page !== undefined))
          this.#show(block, slice(images, start, size));
      }
    });
    const moved = stayed && this.element.querySelector(`[data-id="${anchor.dataset.id}"]`);
    if (moved) scrollBy(0, moved.getBoundingClientRect().top - top);
  }

  /** @param {number} size */
  #addBlock(size) {
    const block = el("div.grid", { "--count": size });
    this.#blocks.set(block, { element: block, start: this.#total, size, near: false });
    this.#total += size;
    this.#watcher.observe(block);
    return block;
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
  async #fill({ element: block, start, size }, wanted = () => true) {
    const images = await this.#range(start, size);
    if (!block.firstChild && wanted()) this.#show(block, images);
  }

  /**
   * @param {Element} block
   * @param {ImageFile[]} images
   */
  #show(block, images) {
    fill(
      block,
      images.map((image) => card(image)),
    );
  }

  /**
   * @param {number} start
   * @param {number} size
   */
  #pagesOf(start, size) {
    const [first, last] = [start, start + size - 1].map((index) => Math.floor(index / BLOCK));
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
    const page = this.load(number * BLOCK, BLOCK);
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

  /** @param {number} index */
  async #focus(index) {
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
      if (from) await this.#focus(this.#beside(this.#indexOfCard(from), arrow));
    });
  }

  /**
   * Each block starts a new row, so up and down keep the column and not the distance.
   * @param {number} index
   * @param {number[]} arrow
   */
  #beside(index, [across, down]) {
    if (across) return index + across;
    const block = this.#blockAt(index);
    if (!block) return index;
    const { element, start, size } = block;
    const columns = Number(getComputedStyle(element).getPropertyValue("--columns"));
    const column = (index - start) % columns;
    const rowStart = index - column;
    const neighbour = down > 0 ? Math.min(rowStart + columns, start + size) : rowStart - 1;
    const other = this.#blockAt(neighbour);
    if (!other) return index;
    const otherRow = neighbour - ((neighbour - other.start) % columns);
    return Math.min(otherRow + column, other.start + other.size - 1);
  }
}

/** @type {(pages: ImageFile[][], start: number, size: number) => ImageFile[]} */
const slice = (pages, start, size) => pages.flat().slice(start % BLOCK, (start % BLOCK) + size);
