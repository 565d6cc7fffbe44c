// One search and its refinements. Marks are stored at once, and never wait for a slow search.

import { get, post } from "../api.js";
import { collection } from "../changes.js";
import { amend, recall, remember } from "../router.js";
import { coalesced, queue } from "../turns.js";
import { contentOf, distinct } from "./cards.js";
import { filtersOf } from "./filters.js";

const HITS_A_PAGE = 40;
const MOST_HITS = 1000; // of a query, which ranks every image

export class Session {
  id = "";
  method = "";
  /** @type {SessionHit[]} */
  hits = [];
  /** @type {string[]} */
  notices = [];
  /** @type {Understood[]} */
  understood = [];
  fromLog = false; // whether the hits are those of some earlier time, reached by a link
  /** @type {Map<string, Mark>} */
  marks = new Map(); // by content, as in the log: every mark on this query, whenever made
  /** @type {number | null} */
  total = null; // of the hits, where filters alone decide
  #inTurn = queue();
  #k = HITS_A_PAGE;
  #stale = false; // by the user's doing, so that the next search is logged
  #outdated = false; // by a change elsewhere
  #anew = false; // whether the logged query no longer is the one on screen
  /** @type {SessionHit[]} */
  #logged = []; // the hits of the search `id`
  /** @type {Promise<void> | null} */
  #logging = null;
  /** @type {Set<number>} */
  #opened = new Set();

  /**
   * `onChange` hears of new hits or marks after `start`.
   * @param {Params} params
   * @param {AbortSignal} signal
   * @param {() => void} onChange
   */
  constructor(params, signal, onChange) {
    this.params = params;
    this.signal = signal;
    this.onChange = onChange;
  }

  /**
   * With the logged search that the address names, going back records nothing new.
   * @param {RecordedSearch | Absent} recorded
   */
  async start(recorded) {
    if (!recorded) {
      await this.#search(this.#options());
      return this.#loadMarks();
    }
    const memory = recall("search");
    [this.#k, this.fromLog] = [recorded.k, !memory];
    await this.#takeHits({ ...recorded, notices: memory?.notices ?? recorded.notices });
    await this.#loadMarks();
    this.#stale = memory?.stale ?? false;
    this.#outdated = memory !== null && memory.images !== collection.revisions.images;
  }

  /** Copies are found by geometry, and filters alone list by date. Marks could sway neither. */
  get markable() {
    return !["copies", "newest", "cover"].includes(this.method);
  }

  get hasMore() {
    if (this.total !== null) return this.hits.length < this.total;
    return this.method !== "copies" && this.hits.length >= this.#k && this.#k < MOST_HITS;
  }

  /** Identical files are one. A rejected hit goes at once, whether or not the search has caught up. */
  get standingHits() {
    return distinct(this.hits).filter((hit) => this.verdictOn(hit) !== false);
  }

  /**
   * Whether the picture is marked as relevant, if it is marked.
   * @param {ImageRef} image
   */
  verdictOn(image) {
    return this.marks.get(contentOf(image))?.relevant;
  }

  /**
   * Where the log has this hit. One that came by itself is logged now that the user acts on it.
   * @param {SessionHit} hit
   * @returns {Promise<LoggedHit>}
   */
  async logged(hit) {
    /** @param {SessionHit} each */
    const same = (each) => contentOf(each) === contentOf(hit) && each.at === hit.at;
    if (!hit.search_id && (this.#anew || !this.#logged.some(same))) await this.#log();
    const { search_id, rank } = hit.search_id ? hit : (this.#logged.find(same) ?? hit);
    if (!search_id) throw new Error("that picture is no longer among the hits");
    return { search_id, rank };
  }

  /** @param {SessionHit} hit */
  async open(hit) {
    if (this.#opened.has(hit.image_id)) return;
    this.#opened.add(hit.image_id);
    const { search_id, rank } = await this.logged(hit);
    await post(["searches", search_id, "open"], { json: { rank } });
  }

  /**
   * Sets a mark, or undoes it if it is already set.
   * @param {SessionHit} hit
   * @param {boolean} relevant
   */
  toggle(hit, relevant) {
    return this.#inTurn(async () => {
      const { search_id, rank } = await this.logged(hit);
      const old = this.verdictOn(hit);
      await this.#dropMark(hit);
      if (old !== relevant) {
        await post(["searches", search_id, relevant ? "select" : "reject"], {
          json: { ranks: [rank] },
        });
        this.marks.set(contentOf(hit), { ...hit, relevant });
      }
      this.#setStale();
      this.onChange();
    });
  }

  /**
   * Undoes a mark, if it still stands. Its image need not be among the hits.
   * @param {ImageRef} image
   */
  unmark(image) {
    return this.#inTurn(async () => {
      await this.#dropMark(image);
      this.#setStale();
      this.onChange();
    });
  }

  /**
   * Takes in what has changed in the collection, here or elsewhere. `refine` then acts on it.
   * @param {string[]} topics
   */
  async follow(topics) {
    if (topics.includes("images") || (this.params.has && topics.includes("examples")))
      this.#outdated = true;
    if (this.params.album && topics.includes("albums")) this.#outdated = true;
    if (!topics.includes("marks")) return;
    await this.#inTurn(async () => {
      const before = this.marks;
      await this.#loadMarks();
      /** @param {[string, Mark]} mark */
      const differs = ([key]) => before.get(key)?.relevant !== this.marks.get(key)?.relevant;
      if (![...before, ...this.marks].some(differs)) return;
      this.#outdated = true;
      this.onChange();
    });
  }

  /** The query's file has moved or changed, and the log names it by its path and content. */
  forgetQuery() {
    this.#anew = this.#outdated = true;
    amend({ id: undefined });
  }

  showMore() {
    this.#k = Math.min(2 * this.#k, this.total ?? MOST_HITS);
    this.#stale = true;
    return this.refine();
  }

  /** Runs the search again, if anything could have changed it. Only the user's doing is logged. */
  refine = coalesced(async () => {
    await this.#inTurn(() => {});
    const [stale, outdated] = [this.#stale, this.#outdated];
    if (!(stale || outdated) || this.signal.aborted) return;
    this.#stale = this.#outdated = false;
    try {
      await this.#search({ ...this.#repetition(), record: String(stale) });
    } catch (error) {
      this.#stale ||= stale;
      this.#outdated ||= outdated;
      throw error;
    }
    this.onChange();
  });

  /** Opening a hit both logs and explains it, and those two share one search. */
  #log() {
    return (this.#logging ??= this.#search(this.#repetition()).finally(
      () => (this.#logging = null),
    ));
  }

  #repetition() {
    return this.method === "copies" || this.#anew ? this.#options() : { refine: this.id };
  }

  #options() {
    const { image, at, sketch, box, text, not_text, method, copies } = this.params;
    const { literal, shape, min_shape, exhaustive, feedback } = this.params;
    const byPicture = image && !text && !not_text;
    return {
      ...filtersOf(this.params),
      image,
      at,
      sketch,
      box,
      text,
      not_text,
      literal,
      shape,
      min_shape,
      exhaustive,
      feedback,
      copies: byPicture ? copies : null,
      method: byPicture && !copies ? method : null,
    };
  }

  /** @param {ImageRef} image */
  async #dropMark(image) {
    this.#setStale();
    const mark = this.marks.get(contentOf(image));
    if (!mark) return;
    await post(["searches", this.id, "unmark"], { json: { image: mark.image_id } });
    this.marks.delete(contentOf(image));
  }

  #setStale() {
    this.#stale = true;
    if (!this.signal.aborted) remember("search", { ...recall("search"), stale: true });
  }

  /** @param {Query} params */
  async #search(params) {
    const { images } = collection.revisions;
    const result = await post("search", { params: { ...params, k: this.#k } });
    this.signal.throwIfAborted();
    await this.#takeHits(result);
    this.signal.throwIfAborted();
    this.fromLog = false;
    if (!result.search_id) return;
    if (this.#anew) await this.#loadMarks();
    this.#anew = false;
    remember("search", { images, notices: this.notices, stale: this.#stale });
    amend({ id: this.id });
  }

  /** @param {SearchResult} result */
  async #takeHits({ search_id, method, notices, understood, hits }) {
    const id = search_id ?? this.id;
    const countable = hits.length >= this.#k && !this.params.image && !this.params.sketch;
    this.total = countable ? (await get(["searches", id, "count"])).total : null;
    [this.id, this.method, this.notices] = [id, method, notices];
    this.understood = understood;
    this.hits = hits.map((hit) => ({ ...hit, search_id }));
    if (search_id) this.#logged = this.hits;
  }

  async #loadMarks() {
    const marks = this.markable ? await get(["searches", this.id, "marks"]) : [];
    this.marks = new Map(marks.map((mark) => [contentOf(mark), mark]));
  }
}
