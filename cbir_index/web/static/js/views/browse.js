// The collection by folder. More thumbnails load as the end comes near.

import { get } from "../api.js";
import { el, fill } from "../dom.js";
import { count } from "../format.js";
import { card, cardGrid } from "../parts/cards.js";
import { folderTree, loadFolders } from "../parts/folders.js";
import { noPictures } from "../parts/messages.js";

const PAGE = 120;

export async function browse({ root, params, collection, signal, scroll, mount }) {
  if (!collection.images) return void fill(root, noPictures());
  const images = [];
  const grid = cardGrid();
  const end = el("div");
  let total = Infinity;

  async function loadMore() {
    const page = await get("images", { folder: params.folder, offset: images.length, limit: PAGE });
    signal.throwIfAborted();
    total = page.total;
    images.push(...page.images);
    grid.append(...page.images.map((each) => card(each)));
  }

  const [folders] = await Promise.all([loadFolders(), loadMore()]);
  const chosen = folders.find((each) => each.folder_id === params.folder) ?? folders[0];
  const hint = el("span.faint.end.roomy", {}, "Drop or paste a picture anywhere to search for it");
  fill(
    root,
    el(
      "div.columns.browse",
      {},
      el("aside", {}, folderTree(folders, chosen)),
      el(
        "div.stack",
        {},
        el(
          "div.heading",
          {},
          el("h1", {}, chosen.name),
          el("span.faint", {}, count(total, "picture")),
          hint,
        ),
        grid,
        end,
      ),
    ),
  );
  mount();
  root.querySelector("[aria-current]").scrollIntoView({ block: "nearest", inline: "nearest" });
  while (images.length < total && root.offsetHeight < scroll + innerHeight) await loadMore();

  const watcher = new IntersectionObserver(
    async ([{ isIntersecting }]) => {
      if (!isIntersecting || images.length >= total) return;
      watcher.unobserve(end);
      await loadMore();
      watcher.observe(end);
    },
    { rootMargin: "100% 0px" },
  );
  watcher.observe(end);
  signal.addEventListener("abort", () => watcher.disconnect());
  return { items: () => images };
}
