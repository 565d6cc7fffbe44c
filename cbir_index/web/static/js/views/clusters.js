// The collection in groups of like pictures, and the pictures of one group.

import { runJob } from "../api.js";
import { collection } from "../changes.js";
import { chooser, clipped, el, fill, heading, icon } from "../dom.js";
import { count, number, sentence } from "../format.js";
import { distinct, thumbnail } from "../parts/cards.js";
import { noPictures, notices } from "../parts/messages.js";
import { inPages, lastResult, showResult } from "../parts/results.js";
import { aspectRatio } from "../parts/rows.js";
import { Wall } from "../parts/wall.js";
import { go, link } from "../router.js";

const SIZES = [5, 10, 20, 50, 100, 200];
const COVER_PICTURES = 4;
const CLUSTERS_A_PAGE = 60;

/** @type {ReturnType<typeof lastResult<Job<Cluster[]>>>} */
const kept = lastResult();
/** @type {(group: Cluster) => string} */
const titleOf = ({ name, cluster }) => (name ? sentence(name) : `Group ${cluster}`);

/** @type {View} */
export async function clusters(context) {
  const { root, params, signal } = context;
  if (!collection.images) return void fill(root, noPictures());
  const { n } = params;
  /** @type {ImageFile[]} */
  let images = [];
  const wall = new Wall({
    signal,
    load: async (offset, limit) => images.slice(offset, offset + limit),
    indexOf: (imageId) => images.findIndex((each) => String(each.image_id) === String(imageId)),
  });
  const update = await showResult(context, {
    title: "Grouping the collection",
    topics: ["images"],
    load: (onProgress) =>
      kept(`${collection.revisions.images} ${n}`, () =>
        runJob("clusters", { params: { n }, onProgress, signal }),
      ),
    render({ result: groups, notices: texts }) {
      const chosen = groups.find(({ cluster }) => String(cluster) === params.cluster);
      if (!chosen) return overview(groups, n, texts);
      images = distinct(chosen.images);
      const plan = { sections: [{ images: images.length }], ratios: images.map(aspectRatio) };
      if (wall.element.isConnected) wall.update(plan);
      else wall.replace(plan);
      const back = el(
        "a.button.end",
        { href: link("clusters", { n }) },
        icon("left"),
        "All groups",
      );
      const total = el("span.faint", {}, count(chosen.images.length, "picture"));
      return el("div.stack", {}, heading(el("h1", {}, titleOf(chosen)), total, back), wall.element);
    },
  });
  await wall.ready();
  return { update, gallery: wall.gallery };
}

/** @type {(groups: Cluster[], n: string | undefined, texts: string[]) => HTMLElement} */
function overview(groups, n, texts) {
  const sizes = new Set([
    ...SIZES.filter((size) => size <= collection.images).map(String),
    n ?? "",
  ]);
  const options = [["", "Automatic"], ...[...sizes].filter(Boolean).map((size) => [size, size])];
  /** @param {Cluster} group */
  const cover = (group) =>
    el(
      "a.cover",
      { href: link("clusters", { n, cluster: group.cluster }) },
      el(
        "div",
        {},
        group.images.slice(0, COVER_PICTURES).map((image) => thumbnail(image, "")),
      ),
      el("p", {}, clipped(titleOf(group)), el("span.faint", {}, number(group.images.length))),
    );
  return el(
    "div.stack",
    {},
    heading(
      el("h1", {}, `${count(groups.length, "group")} of like pictures`),
      el(
        "div.end.inline",
        {},
        chooser("Groups", options, n, (size) => go("clusters", { n: size })),
      ),
    ),
    notices(texts),
    inPages("clusters", el("div.grid.covers"), groups, cover, CLUSTERS_A_PAGE),
  );
}
