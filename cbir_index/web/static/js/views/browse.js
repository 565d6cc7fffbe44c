// The collection by folder and name, or by date.

import { get } from "../api.js";
import { activeWork, collection } from "../changes.js";
import { el, fill, find, heading, icon, segments } from "../dom.js";
import { keepingPlace } from "../focus.js";
import { count, monthName, number } from "../format.js";
import { folderTree, loadFolders } from "../parts/folders.js";
import { noPictures } from "../parts/messages.js";
import { Wall } from "../parts/wall.js";
import { go, link } from "../router.js";

const ORDERS = [
  ["name", "By folder"],
  ["date", "By date"],
];

/** @type {View} */
export async function browse({ root, params, signal, mount }) {
  if (!collection.images) return void fill(root, noPictures());
  const { folder } = params;
  const by = params.by === "date" ? "date" : "name";
  /** @param {Query} options */
  const page = (options) => get("images", { folder, by, ...options });
  const wall = new Wall({
    signal,
    load: async (offset, limit) => (await page({ offset, limit })).images,
    async indexOf(imageId) {
      if (!/^\d+$/.test(String(imageId))) return -1;
      const { offset, images } = await page({ start_at: imageId, limit: 1 });
      return images[0]?.image_id === Number(imageId) ? offset : -1;
    },
  });
  const [side, top] = [el("aside.stack"), el("div")];

  /** Shows all but the pictures, and returns the wall's plan. */
  async function showFrame() {
    const [folders, months, ratios] = await Promise.all([
      loadFolders(),
      by === "date" && get("timeline", { folder }),
      get("aspect-ratios", { folder, by }),
    ]);
    signal.throwIfAborted();
    const chosen = folder ? folders.find((each) => each.folder_id === folder) : folders[0];
    if (!chosen) throw new Error("that folder has moved or left the collection");
    /** @param {string} value */
    const order = (value) => go("browse", { folder, by: value === "date" ? value : null });
    const filter = el(
      "a.button.end",
      { href: link("search", { folder }) },
      icon("filter"),
      "Filter",
    );
    keepingPlace(() => {
      const scroll = side.scrollTop;
      fill(
        side,
        segments(ORDERS, by, order),
        months ? timeline(months, wall) : folderTree(folders, chosen, params),
      );
      fill(
        top,
        heading(
          el("h1", {}, chosen.name),
          el("span.faint", {}, count(chosen.images, "picture")),
          months && folder && everyFolder(),
          filter,
        ),
        status(),
      );
      side.scrollTop = scroll;
    });
    if (!months) return { sections: [{ images: chosen.images }], ratios };
    const sections = months.map(({ month, images }) => ({
      images,
      id: idOf(month),
      title: month ? monthName(month) : "No date",
    }));
    return { sections, ratios };
  }

  wall.replace(await showFrame());
  fill(root, el("div.columns.browse", {}, side, el("div.stack", {}, top, wall.element)));
  mount();
  const chosen = side.querySelector("[aria-current]");
  if (chosen) side.scrollTop = chosen.offsetTop - side.offsetHeight / 2;
  await wall.ready();
  return {
    gallery: wall.gallery,
    async update(topics) {
      if (topics.includes("images")) await wall.update(await showFrame());
      else if (topics.includes("work")) await showFrame();
    },
  };
}

/** @type {(month: string | null) => string} */
const idOf = (month) => `month-${month ?? "none"}`;
const everyFolder = () => el("a", { href: link("browse", { by: "date" }) }, "All folders");

/** One line that leads to the view of the collection. */
function status() {
  const { watched, skipped } = collection;
  const parts = [
    watched.length ? "Watched" : "Not watched",
    skipped && `${count(skipped, "file")} skipped`,
    activeWork().length && "still being read",
  ];
  const attributes = { href: link("collection"), "data-name": "status" };
  return el(
    "p.faint.status",
    {},
    el("a", attributes, parts.filter(Boolean).join(" · ")),
    el("span.roomy", {}, ` · index in ${collection.path}`),
  );
}

/**
 * Years and their months, each of which moves the focus to its first picture.
 * @type {(months: Month[], wall: Wall) => HTMLElement}
 */
function timeline(months, wall) {
  /** @type {(month: string | null, text: Child, title: string) => HTMLElement} */
  function jump(month, text, title) {
    function onclick() {
      const earlier = months.slice(
        0,
        months.findIndex((each) => each.month === month),
      );
      find(`#${idOf(month)}`).scrollIntoView();
      return wall.focus(earlier.reduce((sum, { images }) => sum + images, 0));
    }
    return el("button.quiet", { onclick, "aria-label": title, title }, text);
  }
  const years = Map.groupBy(months, ({ month }) => month?.slice(0, 4) ?? "No date");
  return el(
    "nav.timeline",
    { "aria-label": "Dates" },
    [...years].map(([year, own]) => {
      const total = el("span.faint", {}, number(own.reduce((sum, each) => sum + each.images, 0)));
      /** @param {Month} month */
      const short = ({ month }) =>
        month && jump(month, monthName(month, { month: "short" }), monthName(month));
      return [jump(own[0].month, [el("b", {}, year), total], year), el("div", {}, own.map(short))];
    }),
  );
}
