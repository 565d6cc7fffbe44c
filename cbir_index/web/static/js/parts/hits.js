// A session on screen: its hits, the marks on them, and what the viewer shows of one.

import { el, fill, heading, icon, iconButton } from "../dom.js";
import { keepingPlace } from "../focus.js";
import { current } from "../router.js";
import { once } from "../turns.js";
import { card, cardGrid, rearrange, thumbnail } from "./cards.js";
import { awaited } from "./messages.js";
import { listGallery } from "./viewer.js";
import { why } from "./why.js";

const VERDICTS = [
  { relevant: true, name: "yes", label: "Relevant", key: "y" },
  { relevant: false, name: "no", label: "Not relevant", key: "n" },
];
const verdictOf = (relevant) => VERDICTS.find((each) => each.relevant === relevant);

export class Hits {
  grid = cardGrid();
  tray = el("div.stack.tray");
  shown = [];

  constructor(session) {
    this.session = session;
    this.grid.classList.add("hits");
  }

  gallery = listGallery(() => this.shown, {
    actions: (hit) => this.session.markable && this.#viewerButtons(hit),
    sections: (hit) => this.session.method !== "newest" && explanation(hit),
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
    for (const holder of [this.grid, document.querySelector(".viewer")])
      holder.querySelectorAll("[data-id]").forEach((each) => this.#paint(each));
    keepingPlace(() => this.#showMarks());
  }

  #judge(hit, relevant) {
    return once(async () => {
      await this.session.toggle(hit, relevant);
      if (!current().open) this.session.refine();
    });
  }

  #card(hit) {
    const actions = VERDICTS.map(({ relevant, name, label, key }) =>
      iconButton(name, label, {
        "data-key": key,
        "data-verdict": name,
        tabindex: -1,
        onclick: this.#judge(hit, relevant),
      }),
    );
    const badge = [hit.rank, hit.copy].filter(Boolean).join(" · ");
    return card(hit, { badge, actions: this.session.markable && actions });
  }

  #viewerButtons(hit) {
    const buttons = VERDICTS.map(({ relevant, name, label, key }) =>
      el(
        `button.${name}`,
        { "data-key": key, "data-verdict": name, onclick: this.#judge(hit, relevant) },
        icon(name),
        label,
      ),
    );
    return this.#paint(el("div.row", { "data-id": hit.image_id }, buttons));
  }

  #paint(holder) {
    const name = verdictOf(this.session.marks.get(Number(holder.dataset.id)))?.name;
    holder.dataset.mark = name ?? "";
    for (const button of holder.querySelectorAll("[data-verdict]"))
      button.ariaPressed = button.dataset.verdict === name;
    return holder;
  }

  #showMarks() {
    const buttons = [...this.session.marks].map(([image_id, relevant]) => {
      const { name, label } = verdictOf(relevant);
      const attributes = {
        "aria-label": `Undo: ${label.toLowerCase()}`,
        "data-name": "undo",
        "data-id": image_id,
        onclick: this.#judge({ image_id }, relevant),
      };
      return el(`button.${name}`, attributes, thumbnail({ image_id }, ""), icon(name));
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

function likelyLine(likely) {
  const text = likely
    ? "The likely hits end here"
    : "Nothing is likely to match. These come nearest";
  return el("p.likely.faint", { role: "separator", "aria-label": text }, text);
}

function explanation({ search_id, rank, score }) {
  const figures = `Rank ${rank}, score ${score.toFixed(3)}`;
  return el(
    "section.stack.explanation",
    {},
    heading(el("h2", {}, "Why this hit"), el("span.faint.end", {}, figures)),
    awaited(why(search_id, rank)),
  );
}
