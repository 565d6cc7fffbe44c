// A search by words, a picture, a sketch or filters. Marks refine its hits in place.

import { get, statusOf } from "../api.js";
import { activeWork, collection } from "../changes.js";
import { clipped, el, fill, heading, icon } from "../dom.js";
import { keepingPlace } from "../focus.js";
import { count } from "../format.js";
import { filterChips, filterControls, filtersOf } from "../parts/filters.js";
import { labelCollection } from "../parts/findings.js";
import { loadFolders } from "../parts/folders.js";
import { Hits } from "../parts/hits.js";
import { failureState, noPictures, notices, state, toast } from "../parts/messages.js";
import { NO_PICTURE, queryControls } from "../parts/query.js";
import { Session } from "../parts/session.js";
import { openSketchPad } from "../parts/sketch.js";
import { understoodChips } from "../parts/understood.js";
import { pickFile } from "../parts/uploads.js";
import { offerWords, showWords } from "../parts/words.js";
import { offerReading } from "../parts/writing.js";
import { amend, current, link, revise } from "../router.js";
import { once } from "../turns.js";

/** @type {(params: Params) => boolean} */
const hasQuery = (params) =>
  ["image", "sketch", "text", "id"].some((name) => params[name]) ||
  Object.keys(filtersOf(params)).length > 0;

/** @type {View} */
export async function search({ root, params, signal }) {
  if (!collection.images) return void fill(root, noPictures());
  const recorded = await loggedSearch(params);
  signal.throwIfAborted();
  if (recorded && !hasQuery({ ...params, id: undefined })) {
    amend(recorded.options);
    params = current().params;
    showWords();
  }
  if (!collection.words && !recorded && params.sketch) return offerWords(root);

  /** @param {Query} changes */
  const change = (changes) => revise("search", { ...changes, id: null });
  let image = await queryImage(params, recorded);
  signal.throwIfAborted();
  if (!image && !recorded && (params.image || params.sketch)) {
    toast("The server no longer has the picture, so it is left out");
    amend(NO_PICTURE);
    params = current().params;
    showWords();
  }
  const [query, filters, results] = [el("div.controls"), el("div"), el("div.stack")];
  /** @type {FilterChoices} */
  let choices = { folders: [], labels: [], cameras: [], albums: [] };
  async function showFilters() {
    const [folders, labels, cameras, albums] = await Promise.all([
      loadFolders(),
      get("labels"),
      get("cameras"),
      get("albums").then((all) => all.map(({ name }) => name)),
    ]);
    if (
      filters.firstChild &&
      JSON.stringify({ folders, labels, cameras, albums }) === JSON.stringify(choices)
    )
      return;
    choices = { folders, labels, cameras, albums };
    keepingPlace(() => fill(filters, filterControls(params, choices, change)));
  }
  await showFilters();
  const lost = !image && (params.image || params.sketch);
  const panel = el(
    "aside.panel.stack",
    {},
    lost
      ? lostPicture(recorded, change)
      : [fill(query, queryControls(params, image, change)), filters],
  );
  fill(root, el("div.columns", {}, panel, results));
  if (!hasQuery(params))
    return void fill(
      results,
      heading(filterChips(params, choices.folders, change)),
      invitation(choices.labels),
    );

  const session = new Session(params, signal, showResults);
  const [hits, summary] = [new Hits(session), el("div.stack")];
  const more = el("button.more", { onclick: once(() => session.showMore()) }, "Show more");
  const again = el("a", { href: link("search", { ...params, id: null }) }, "Search again");
  const offer = el("div");
  const lacksModel = () => Boolean(params.text) && !collection.words;
  const showOffer = async () =>
    lacksModel() ? offerWords(offer, { briefly: true }) : void fill(offer);

  function showResults() {
    if (signal.aborted) return;
    hits.show();
    const found =
      session.total ?? hits.shown.reduce((sum, hit) => sum + 1 + (hit.identical?.length ?? 0), 0);
    keepingPlace(() => {
      more.hidden = !session.hasMore;
      fill(
        summary,
        heading(
          el("h1", {}, count(found, "hit")),
          el("span.chip.method", {}, session.method),
          !lost && understoodChips(session.understood, params, change),
          !lost && filterChips(params, choices.folders, change),
          found > 0 &&
            session.markable &&
            el("span.faint.end.roomy", {}, "Mark hits as relevant or not to refine the search"),
        ),
        session.fromLog &&
          el("p.notice", {}, "These are the hits as they were logged. ", !lost && again),
        notices(session.notices.filter((text) => !(lacksModel() && text.includes("--words")))),
        params.text && !hits.shown.some((hit) => hit.likely) && offerReading(),
        !found && nothingFound(params, session.method),
      );
    });
  }

  try {
    if (params.has && !recorded) await labelCollection();
    await session.start(recorded);
  } catch (error) {
    fill(
      results,
      heading(filterChips(params, choices.folders, change)),
      notReady(error) ? stillReading() : failureState(error),
    );
    return undefined;
  }
  if (session.markable) panel.append(hits.tray);
  await showOffer();
  fill(results, summary, offer, hits.grid, more);
  showResults();
  session.refine();
  return {
    gallery: hits.gallery,
    async update(topics) {
      if (topics.includes("images") && image?.path) {
        const now = { ...(await get(["images", image.image_id])), at: image.at };
        signal.throwIfAborted();
        if (now.path !== image.path || now.content_hash !== image.content_hash) {
          image = now;
          keepingPlace(() => fill(query, queryControls(params, now, change)));
          session.forgetQuery();
        }
      }
      if (["images", "examples", "albums"].some((each) => topics.includes(each)))
        await showFilters();
      await showOffer();
      await session.follow(topics);
      // Marks made in the viewer refine the search when it closes.
      if (!current().open) await session.refine();
    },
  };
}

/**
 * An address that also has the query still works when the log has lost its search.
 * @type {(params: Params) => Promise<RecordedSearch | null>}
 */
async function loggedSearch(params) {
  if (!params.id) return null;
  try {
    return await get(["searches", params.id]);
  } catch (error) {
    if (statusOf(error) === 404 && hasQuery({ ...params, id: undefined })) return null;
    throw error;
  }
}

/**
 * A picture that has gone is no failure in a logged search, beside words, or if it was an upload.
 * @type {(params: Params, recorded: RecordedSearch | null) => Promise<Picture | null>}
 */
async function queryImage({ image, sketch, at, text }, recorded) {
  const imageId = image || sketch;
  if (!imageId) return null;
  try {
    return { ...(await get(["images", imageId])), at: at ? Number(at) : null };
  } catch (error) {
    if (statusOf(error) === 404 && (recorded || text || imageId.startsWith("upload-"))) return null;
    throw error;
  }
}

/** @type {(recorded: RecordedSearch | null, change: (changes: Query) => void) => Child} */
function lostPicture(recorded, change) {
  const text =
    "The server does not hold this picture. Marks still refine the search; to change it, send the picture again.";
  return [
    el("h2", {}, recorded?.query.images[0]?.path ?? "Uploaded picture"),
    el("p.faint", {}, text),
    el("button", { onclick: () => change(NO_PICTURE) }, "Search without the picture"),
  ];
}

/**
 * Whether the search failed for want of what the server is making.
 * @type {(error: unknown) => boolean}
 */
const notReady = (error) => statusOf(error) === 409 && activeWork().length > 0;

function stillReading() {
  const text = "This search starts by itself as soon as some are done.";
  return state("search", "The pictures are still being read", text);
}

/** @type {(labels: Label[]) => HTMLElement} */
function invitation(labels) {
  const shown = state(
    "search",
    "Search with words, a picture or a sketch",
    "Type in the box above, drop or paste a picture anywhere, or choose “More like this” on any picture of the collection. A filter alone works too.",
    el("button.primary", { onclick: () => pickFile() }, icon("upload"), "Pick a picture"),
    el("button", { onclick: openSketchPad }, icon("pen"), "Draw a sketch"),
  );
  if (labels.length) {
    const chips = labels.map(({ label }) =>
      el("a.chip", { href: link("search", { has: label }) }, clipped(label)),
    );
    shown.append(el("p", {}, "Or search by what you have taught:"), el("div.row", {}, chips));
  }
  return shown;
}

/** @type {(params: Params, method: string) => HTMLElement} */
function nothingFound(params, method) {
  if (method === "copies")
    return state("copies", "No copies", "No picture here is a copy or a crop of this one.");
  if (Object.keys(filtersOf(params)).length)
    return state("search", "Nothing matches", "Remove a filter, or try another.");
  if (method === "hybrid") return state("search", "Nothing matches", "Try fewer words, or others.");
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
