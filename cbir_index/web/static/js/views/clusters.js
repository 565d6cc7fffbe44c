// The collection in groups of like pictures, and the pictures of one group.

import { runJob } from "../api.js";
import { collection } from "../changes.js";
import { chooser, el, fill, heading, icon } from "../dom.js";
import { count, number, sentence } from "../format.js";
import { distinct, thumbnail } from "../parts/cards.js";
import { noPictures, notices } from "../parts/messages.js";
import { inPages, lastResult, showResult } from "../parts/results.js";
import { aspectRatio } from "../parts/rows.js";
import { Wall } from "../parts/wall.js";
import { amend, go, link, recall, remember } from "../router.js";

const SIZES = [5, 10, 20, 50, 100, 200];
const COVER_PICTURES = 4;
const CLUSTERS_A_PAGE = 60;
const MEMBERS_REMEMBERED = 200; // the most typical, for a reload or the back button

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
  // Groups are numbered by size, so the open one is known by the pictures that it had.
  let members = new Set(recall("members"));
  let title = "";
  /** @param {Cluster[]} groups */
  const numbered = (groups) => groups.find(({ cluster }) => String(cluster) === params.cluster);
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
      const chosen = members.size ? successor(groups, members) : numbered(groups);
      if (!chosen) return overview(groups, n, texts);
      if (!title)
        [title, members] = [titleOf(chosen), new Set(chosen.images.map((each) => each.image_id))];
      amend({ cluster: String(chosen.cluster) });
      remember("members", [...members].slice(0, MEMBERS_REMEMBERED));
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
      return el("div.stack", {}, heading(el("h1", {}, title), total, back), wall.element);
    },
  });
  await wall.ready();
  return { update, gallery: wall.gallery };
}

/**
 * The group that has most of these pictures now, if any has one.
 * @type {(groups: Cluster[], members: Set<number>) => Cluster | undefined}
 */
function successor(groups, members) {
  const shares = groups.map(({ images }) => images.filter((x) => members.has(x.image_id)).length);
  return groups[shares.indexOf(Math.max(1, ...shares))];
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
      el(
        "p",
        {},
        el("span", {}, titleOf(group)),
        el("span.faint", {}, number(group.images.length)),
      ),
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
