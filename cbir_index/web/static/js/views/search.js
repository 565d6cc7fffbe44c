// A search's hits, which marks refine in place.

import { get } from "../api.js";
import { el, fill, icon, iconButton } from "../dom.js";
import { count } from "../format.js";
import { card, cardGrid, rearrange, thumbnail } from "../parts/cards.js";
import { labelCollection, labelsIfFree } from "../parts/findings.js";
import { loadFolders } from "../parts/folders.js";
import { failureState, noPictures, state, withCode } from "../parts/messages.js";
import { queryPanel } from "../parts/query.js";
import { Session } from "../parts/session.js";
import { pickFile } from "../parts/uploads.js";
import { awaited } from "../parts/viewer.js";
import { why } from "../parts/why.js";
import { link, openPicture } from "../router.js";

const VERDICTS = [
  { relevant: true, name: "yes", label: "Relevant", key: "y" },
  { relevant: false, name: "no", label: "Not relevant", key: "n" },
];
const verdictOf = (mark) => VERDICTS.find((each) => each.relevant === mark?.relevant);

export async function search({ root, params, collection, signal }) {
  if (!collection.images) return void fill(root, noPictures());
  if (!params.image && !params.has && !params.id)
    return void fill(root, invitation(await labelsIfFree()));
  const [image, folders, labels] = await Promise.all([
    params.image && get(["images", params.image]),
    loadFolders(),
    labelsIfFree(),
  ]);
  const [results, summary, grid, tray] = [
    el("div.stack"),
    el("div.stack"),
    cardGrid(),
    el("div.stack"),
  ];
  grid.classList.add("hits");
  const more = el("button.more", { onclick: () => session.refine({ more: true }) }, "Show more");
  const session = new Session(params, signal, { onHits: showHits, onMarks: showMarks });
  fill(
    root,
    el(
      "div.columns",
      {},
      el("aside.panel.stack", {}, queryPanel({ params, image, collection, folders, labels }), tray),
      results,
    ),
  );

  function judge(hit, relevant) {
    session.toggle(hit, relevant).then(() => session.refine());
  }

  function hitCard(hit) {
    const actions = [
      VERDICTS.map(({ relevant, name, label, key }) =>
        iconButton(name, label, {
          "data-key": key,
          "data-verdict": name,
          tabindex: -1,
          onclick: () => judge(hit, relevant),
        }),
      ),
      iconButton("why", "Why this hit", {
        "data-key": "w",
        tabindex: -1,
        onclick: () => openPicture(hit.image_id),
      }),
    ];
    const badge = hit.copy ? `${hit.rank} · ${hit.copy}` : String(hit.rank);
    return card(hit, { badge, actions, onOpen: () => session.open(hit) });
  }

  function showHits() {
    fill(
      summary,
      el(
        "div.heading",
        {},
        el("h1", {}, count(session.hits.length, "hit")),
        el("span.chip", {}, session.method),
        session.hits.length > 0 &&
          session.refinable &&
          el("span.faint.end.roomy", {}, "Mark hits as relevant or not to refine the search"),
      ),
      session.notices.map((notice) => el("p.notice", {}, withCode(notice))),
      !session.hits.length && nothingFound(params, session.method),
    );
    rearrange(grid, session.hits.map(hitCard));
    more.hidden = !session.hasMore;
    showMarks();
  }

  // The buttons of a hit stand on its card, and in the viewer.
  function paintMark(holder) {
    const name = verdictOf(session.marks.get(Number(holder.dataset.id)))?.name;
    holder.dataset.mark = name ?? "";
    for (const button of holder.querySelectorAll("[data-verdict]"))
      button.ariaPressed = button.dataset.verdict === name;
    return holder;
  }

  function showMarks() {
    if (signal.aborted) return;
    [...grid.children, ...document.querySelectorAll(".viewer [data-id]")].forEach(paintMark);
    tray.hidden = !session.marks.size;
    fill(
      tray,
      el(
        "div.heading",
        {},
        el("h2", {}, "Your marks"),
        el("span.faint.end", {}, "Click one to undo it"),
      ),
      el(
        "div.marks",
        {},
        [...session.marks.values()].map((mark) => {
          const { name, label } = verdictOf(mark);
          const attributes = {
            "aria-label": `Undo: ${label.toLowerCase()}`,
            onclick: () => judge(mark, mark.relevant),
          };
          return el(`button.${name}`, attributes, thumbnail(mark.image_id, ""), icon(name));
        }),
      ),
    );
  }

  function sections(hit) {
    const buttons = VERDICTS.map(({ relevant, name, label, key }) =>
      el(
        `button.${name}`,
        { "data-key": key, "data-verdict": name, onclick: () => session.toggle(hit, relevant) },
        icon(name),
        label,
      ),
    );
    return [
      paintMark(el("div.row", { "data-id": hit.image_id }, buttons)),
      el(
        "section.stack.explanation",
        {},
        el(
          "div.heading",
          {},
          el("h2", {}, "Why this hit"),
          el("span.faint.end", {}, `Rank ${hit.rank}, score ${hit.score.toFixed(3)}`),
        ),
        awaited(why(hit.search_id, hit.rank)),
      ),
    ];
  }

  try {
    if (params.has && !params.id) await labelCollection();
    await session.start();
    fill(results, summary, grid, more);
    showHits();
  } catch (error) {
    fill(results, failureState(error));
  }
  // Marks made in the viewer refine the search when it closes, so that its order holds meanwhile.
  return { items: () => session.hits, sections, onClose: () => session.refine() };
}

function invitation(labels) {
  const shown = state(
    "search",
    "Search with a picture",
    "Drop or paste one anywhere on this page, or choose “More like this” on any picture of the collection.",
    el("button.primary", { onclick: () => pickFile() }, icon("upload"), "Pick a picture"),
    el("a.button", { href: link("browse") }, "Browse"),
  );
  if (labels.length) {
    const chips = labels.map(({ label }) =>
      el("a.chip", { href: link("search", { has: label }) }, label),
    );
    shown.append(el("p", {}, "Or search by what you have taught:"), el("div.row", {}, chips));
  }
  return shown;
}

function nothingFound(params, method) {
  if (method === "copies")
    return state("copies", "No copies", "No picture here is a copy or a crop of this one.");
  if (params.folder || params.has)
    return state("search", "Nothing matches", "Try another folder or label.");
  if (method === "paper")
    return state(
      "search",
      "No shape agrees enough",
      "This method needs 60% shape agreement. Try another.",
    );
  return state(
    "search",
    "Nothing else to show",
    "Add pictures with `cbir index FOLDER`, or undo a mark.",
  );
}
