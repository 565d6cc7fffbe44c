// A session on screen: its hits, the marks on them, and what the viewer shows of one.

import { breakable, el, fill, find, heading, icon, iconButton } from "../dom.js";
import { keepingPlace } from "../focus.js";
import { current } from "../router.js";
import { once } from "../turns.js";
import { card, cardGrid, rearrange, thumbnail } from "./cards.js";
import { awaited } from "./messages.js";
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

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.grid.classList.add("hits");
  }

  gallery = listGallery(() => this.shown, {
    actions: (hit) => this.session.markable && this.#viewerButtons(hit),
    sections: (hit) => [identicalFiles(hit), this.session.method !== "newest" && explanation(hit)],
    onShow: (hit) => this.session.open(hit),
    onClose: () => {
      this.session.onChange();
      return this.session.refine();
    },
  });

  /** While the viewer is open the hits keep their order, so that stepping skips none. */
  show() {
    const hits = this.session.standingHits;
    const changed =
      hits.length !== this.shown.length || hits.some((hit, place) => hit !== this.shown[place]);
    if (changed && !(current().open && this.shown.length)) {
      this.shown = hits;
      const cards = hits.map((hit) => this.#card(hit));
      // Marks can lift an unlikely hit above likely ones, so the line follows the last of those.
      const end = hits.findLastIndex((hit) => hit.likely) + 1;
      if (hits[end]?.likely === false) cards.splice(end, 0, likelyLine(end));
      rearrange(this.grid, cards);
    }
    for (const holder of [this.grid, find(".viewer")])
      holder.querySelectorAll("[data-id]").forEach((each) => this.#paint(each));
    keepingPlace(() => this.#showMarks());
  }

  /**
   * A handler that changes a mark, and then refines the search.
   * @param {() => Promise<void>} change
   */
  #marking(change) {
    return once(async () => {
      await change();
      if (!current().open) this.session.refine();
    });
  }

  /** @param {SessionHit} hit */
  #card(hit) {
    const actions = VERDICTS.map(({ relevant, name, label, key }) =>
      iconButton(name, label, {
        "data-key": key,
        "data-verdict": name,
        tabindex: -1,
        onclick: this.#marking(() => this.session.toggle(hit, relevant)),
      }),
    );
    const badge = [hit.rank, hit.copy].filter(Boolean).join(" · ");
    return card(hit, { badge, actions: this.session.markable && actions });
  }

  /** @param {SessionHit} hit */
  #viewerButtons(hit) {
    const buttons = VERDICTS.map(({ relevant, name, label, key }) =>
      el(
        `button.${name}`,
        {
          "data-key": key,
          "data-verdict": name,
          onclick: this.#marking(() => this.session.toggle(hit, relevant)),
        },
        icon(name),
        label,
      ),
    );
    return this.#paint(el("div.row", { "data-id": hit.image_id }, buttons));
  }

  /** @param {HTMLElement} holder */
  #paint(holder) {
    const hit = this.shown.find(({ image_id }) => String(image_id) === holder.dataset.id);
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
        onclick: this.#marking(() => this.session.unmark(mark)),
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

/** @type {(hit: SessionHit) => HTMLElement} */
function explanation({ search_id, rank, score }) {
  const figures = `Rank ${rank}, score ${score.toFixed(3)}`;
  return el(
    "section.stack.explanation",
    {},
    heading(el("h2", {}, "Why this hit"), el("span.faint.end", {}, figures)),
    awaited(why(search_id, rank)),
  );
}

/** @type {(hit: SessionHit) => Child} */
function identicalFiles({ identical }) {
  if (!identical?.length) return null;
  const paths = identical.map((path) => el("p.faint", {}, breakable(path)));
  return el("section.stack", {}, el("h2", {}, "Identical files"), paths);
}
