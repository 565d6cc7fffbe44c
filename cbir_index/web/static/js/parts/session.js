// One search and its refinements. Steps run in turn, so that quick clicks cannot overtake each other.

import { get, post } from "../api.js";
import { amend } from "../router.js";

const HITS_A_PAGE = 40;
const MOST_HITS = 1000;

export class Session {
  hits = [];
  notices = [];
  marks = new Map(); // by image id
  #queue = Promise.resolve();
  #k = HITS_A_PAGE;
  #unrefined = false;

  /** `onHits` and `onMarks` hear of changes after `start`. */
  constructor(params, signal, { onHits, onMarks }) {
    Object.assign(this, { params, signal, onHits, onMarks });
  }

  /** A search that the address names is read back, so that going back records nothing new. */
  async start() {
    const { id, image, box, method, folder, has, copies } = this.params;
    if (!id)
      return this.#search({ image, box, folder, has, copies, method: copies ? null : method });
    const recorded = await get(["searches", id]);
    // The log does not keep what kind of copy a hit is, but the history entry does.
    const kinds = history.state?.kinds ?? {};
    this.hits = recorded.hits.map((hit) => ({ ...hit, copy: kinds[hit.image_id], search_id: id }));
    [this.id, this.method, this.#k] = [id, recorded.method, recorded.k];
    this.marks = new Map(recorded.marks.map((mark) => [mark.image_id, mark]));
  }

  get refinable() {
    return this.method !== "copies";
  }

  get hasMore() {
    return this.refinable && this.hits.length >= this.#k && this.#k < MOST_HITS;
  }

  /** Opening a hit selects it, unless the user has already judged it. */
  open(hit) {
    return this.#inTurn(() => this.marks.has(hit.image_id) || this.#mark(hit, true, false));
  }

  /** Sets a mark, or undoes it if it is already set. */
  toggle(hit, relevant) {
    return this.#inTurn(async () => {
      const old = this.marks.get(hit.image_id);
      await this.#mark(old ?? hit, relevant, old?.relevant === relevant);
      this.#unrefined = true;
    });
  }

  /** Runs the search again if marks have changed, or for more hits. */
  refine({ more = false } = {}) {
    return this.#inTurn(async () => {
      if (!this.refinable || !(this.#unrefined || more) || this.signal.aborted) return;
      if (more) this.#k = Math.min(2 * this.#k, MOST_HITS);
      await this.#search({ refine: this.id });
      this.#unrefined = false;
      this.onHits();
    });
  }

  async #search(params) {
    const result = await post("search", { params: { ...params, k: this.#k } });
    this.signal.throwIfAborted();
    [this.id, this.method, this.notices] = [result.search_id, result.method, result.notices];
    this.hits = result.hits.map((hit) => ({ ...hit, search_id: this.id }));
    amend(
      { id: this.id },
      { kinds: Object.fromEntries(this.hits.map((hit) => [hit.image_id, hit.copy])) },
    );
  }

  async #mark({ search_id, rank, image_id }, relevant, undo) {
    await post(["searches", search_id, relevant ? "select" : "reject"], {
      json: { ranks: [rank], undo },
    });
    if (undo) this.marks.delete(image_id);
    else this.marks.set(image_id, { search_id, rank, image_id, relevant });
    this.onMarks();
  }

  #inTurn(step) {
    const done = this.#queue.then(step);
    this.#queue = done.catch(() => {});
    return done.then();
  }
}
