// A session on screen: its hits, the marks on them, and what the viewer shows of one.

import { collection } from "../changes.js";
import { breakable, el, fill, find, heading, icon, iconButton } from "../dom.js";
import { keepingPlace } from "../focus.js";
import { current } from "../router.js";
import { card, cardGrid, contentOf, rearrange, thumbnail } from "./cards.js";
import { awaited, offerUndo } from "./messages.js";
import { outline } from "./outline.js";
import { matchedTexts } from "./understood.js";
import { listGallery } from "./viewer.js";
import { why } from "./why.js";

/** @import { Session } from "./session.js" */

const VERDICTS = [
  { relevant: true, name: "yes", label: "Relevant", key: "y" },
  { relevant: false, name: "no", label: "Not relevant", key: "n" },
];
/** @param {boolean} relevant */
const verdictOf = (relevant) => VERDICTS[relevant ? 0 : 1];

export class Hits {
  grid = cardGrid();
  tray = el("div.stack.tray");
  /** @type {SessionHit[]} */
  shown = [];
  /** @type {SessionHit[]} */
  #ranked = []; // as the search has them
  /** @type {Revisions[string] | null} */
  #markedByKey = null; // the revision of the images then

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.grid.classList.add("hits");
  }

  gallery = listGallery(() => this.shown, {
    actions: (hit) => this.session.markable && this.#viewerButtons(hit),
    sections: (hit) => [
      identicalFiles(hit),
      !["newest", "cover"].includes(this.session.method) && explanation(hit, this.session),
    ],
    extend: () => this.session.hasMore && this.session.showMore(),
    overlay: (hit) => outline(hit.box, hit),
    onShow: (hit) => this.session.open(hit),
    onClose: () => {
      this.session.onChange();
      return this.session.refine();
    },
  });

  /** While the viewer is open the hits keep their order, so that stepping skips none. */
  show() {
    const ranked = this.session.standingHits;
    const changed =
      ranked.length !== this.#ranked.length || ranked.some((hit, at) => hit !== this.#ranked[at]);
    if (current().open && this.shown.length) {
      const known = new Set(this.shown.map(contentOf));
      this.shown = [...this.shown, ...ranked.filter((hit) => !known.has(contentOf(hit)))];
    } else if (changed) {
      const passed = this.#passed(ranked);
      const kept = new Set(passed.map(contentOf));
      const hits = [...passed, ...ranked.filter((hit) => !kept.has(contentOf(hit)))];
      [this.shown, this.#ranked] = [hits, ranked];
      const cards = hits.map((hit) => this.#card(hit));
      // Marks can lift an unlikely hit above likely ones, so the line follows the last of those.
      const end = hits.findLastIndex((hit) => hit.likely) + 1;
      if (hits[end]?.likely === false)
        cards.splice(end, 0, ...(end ? [el("div.rest")] : []), likelyLine(end));
      rearrange(this.grid, cards, passed.length > 0);
    }
    const byId = new Map(this.shown.map((hit) => [String(hit.image_id), hit]));
    for (const holder of [this.grid, find(".viewer")])
      for (const each of holder.querySelectorAll("[data-id]"))
        this.#paint(each, byId.get(String(each.dataset.id)));
    keepingPlace(() => this.#showMarks());
  }

  /**
   * After a mark by key, the card with the focus and those before it, which keep their places.
   * The next key then acts on the picture that the user is looking at.
   * @param {SessionHit[]} ranked
   */
  #passed(ranked) {
    if (this.#markedByKey !== collection.revisions.images) return [];
    const id = this.grid.querySelector(".card:has(.open:focus)")?.dataset.id;
    const end = this.shown.findIndex((hit) => String(hit.image_id) === id) + 1;
    /** @param {SessionHit} hit */
    const stands = (hit) => this.session.verdictOn(hit) !== false;
    if (!end || !stands(this.shown[end - 1])) return [];
    const now = new Map(ranked.map((hit) => [contentOf(hit), hit]));
    return this.shown
      .slice(0, end)
      .filter(stands)
      .map((hit) => now.get(contentOf(hit)) ?? hit);
  }

  /**
   * A rejected hit leaves the screen, so the way back is offered where it cannot be missed.
   * @param {SessionHit} hit
   * @param {boolean} relevant
   */
  async #toggle(hit, relevant) {
    this.#markedByKey = this.grid.querySelector(".open:focus") ? collection.revisions.images : null;
    await this.session.toggle(hit, relevant);
    if (current().open) return;
    if (this.session.verdictOn(hit) === false) {
      const offer = offerUndo("Marked as not relevant", () => this.#unmark(hit));
      this.session.signal.addEventListener("abort", () => offer.remove());
    }
    await this.session.refine();
  }

  /** @param {ImageRef} image */
  async #unmark(image) {
    await this.session.unmark(image);
    await this.session.refine();
  }

  /** @param {SessionHit} hit */
  #card(hit) {
    const actions = VERDICTS.map(({ relevant, name, label, key }) =>
      iconButton(name, label, {
        "data-key": key,
        "data-verdict": name,
        tabindex: -1,
        onclick: () => this.#toggle(hit, relevant),
      }),
    );
    const badge = [hit.rank, hit.copy, matchedTexts(hit)].filter(Boolean).join(" · ");
    return card(hit, {
      badge,
      actions: this.session.markable && actions,
      overlay: outline(hit.box, hit),
    });
  }

  /** @param {SessionHit} hit */
  #viewerButtons(hit) {
    const buttons = VERDICTS.map(({ relevant, name, label, key }) =>
      el(
        `button.${name}`,
        {
          "data-key": key,
          "data-verdict": name,
          onclick: () => this.#toggle(hit, relevant),
        },
        icon(name),
        label,
      ),
    );
    return this.#paint(el("div.row", { "data-id": hit.image_id }, buttons), hit);
  }

  /**
   * @param {HTMLElement} holder
   * @param {SessionHit} [hit]
   */
  #paint(holder, hit) {
    const relevant = hit && this.session.verdictOn(hit);
    const name = relevant === undefined ? "" : verdictOf(relevant).name;
    holder.dataset.mark = name;
    for (const button of holder.querySelectorAll("[data-verdict]"))
      button.ariaPressed = String(button.dataset.verdict === name);
    return holder;
  }

  #showMarks() {
    const buttons = [...this.session.marks.values()].map((mark) => {
      const { name, label } = verdictOf(mark.relevant);
      const attributes = {
        "aria-label": `Undo: ${label.toLowerCase()}`,
        "data-name": "undo",
        "data-id": mark.image_id,
        onclick: () => this.#unmark(mark),
      };
      return el(`button.${name}`, attributes, thumbnail(mark, ""), icon(name));
    });
    // It stays when empty, so that the hits below it on a phone do not jump.
    const hint = buttons.length ? "Click one to undo it" : "None yet";
    fill(
      this.tray,
      heading(el("h2", {}, "Your marks"), el("span.faint.end", {}, hint)),
      el("div.marks", {}, buttons),
    );
  }
}

/** @type {(likely: number) => HTMLElement} */
function likelyLine(likely) {
  const text = likely
    ? "The likely hits end here"
    : "Nothing is likely to match. These come nearest";
  return el("p.likely.faint", { role: "separator", "aria-label": text }, text);
}

/** @type {(hit: SessionHit, session: Session) => HTMLElement} */
function explanation(hit, session) {
  const figures = `Rank ${hit.rank}, score ${hit.score.toFixed(3)}`;
  return el(
    "section.stack.explanation",
    {},
    heading(el("h2", {}, "Why this hit"), el("span.faint.end", {}, figures)),
    awaited(session.logged(hit).then(({ search_id, rank }) => why(search_id, rank))),
  );
}

/** @type {(hit: SessionHit) => Child} */
function identicalFiles({ identical }) {
  if (!identical?.length) return null;
  const paths = identical.map((path) => el("p.faint", {}, breakable(path)));
  return el("section.stack", {}, el("h2", {}, "Identical files"), paths);
}
