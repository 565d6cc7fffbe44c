// The albums, and the pictures of one.

import { get, post } from "../api.js";
import { checkChanges } from "../changes.js";
import { el, fill, heading, icon } from "../dom.js";
import { keepingPlace } from "../focus.js";
import { count } from "../format.js";
import { askName, askWhether } from "../parts/albums.js";
import { thumbnail } from "../parts/cards.js";
import { state } from "../parts/messages.js";
import { downloadZip } from "../parts/originals.js";
import { aspectRatio } from "../parts/rows.js";
import { Wall } from "../parts/wall.js";
import { go, link } from "../router.js";
import { once } from "../turns.js";

const PAGE = 1000;
const HOW = "Tick pictures in any view, or press Space on one, and choose “Add to album”.";

/** @type {(topics: string[]) => boolean} */
const concernsAlbums = (topics) => ["albums", "images", "heirs"].some((x) => topics.includes(x));

/** @type {View} */
export async function albums(context) {
  if (context.params.album) return oneAlbum(context.params.album, context);
  async function show() {
    const all = await get("albums");
    const browse = el("a.button", { href: link("browse") }, "Browse");
    const shown = all.length
      ? el("div.stack", {}, heading(el("h1", {}, "Albums")), el("div.grid", {}, all.map(cover)))
      : state("album", "No albums yet", HOW, browse);
    keepingPlace(() => fill(context.root, shown));
  }
  await show();
  return { update: async (topics) => void (concernsAlbums(topics) && (await show())) };
}

/** @type {(album: Album) => HTMLElement} */
const cover = ({ name, images, cover: image_id }) =>
  el(
    "a.album",
    { href: link("albums", { album: name }), "data-name": name },
    image_id ? thumbnail({ image_id }, "") : el("span.thumb.missing", {}, icon("album")),
    el("b", {}, name),
    el("span.faint", {}, count(images, "picture")),
  );

/** @type {(album: string, context: ViewContext) => Promise<ShownView>} */
async function oneAlbum(album, { root, signal, mount }) {
  /** @type {IndexedImage[]} */
  let images = [];
  const top = el("div.stack");
  const wall = new Wall({
    signal,
    load: async (offset, limit) => images.slice(offset, offset + limit),
    indexOf: (imageId) => images.findIndex((each) => String(each.image_id) === String(imageId)),
  });

  /** Shows all but the pictures, and returns the wall's plan. */
  async function showFrame() {
    /** @type {IndexedImage[]} */
    const loaded = [];
    for (let total = 1; loaded.length < total;) {
      const page = await get(["albums", "images"], { album, offset: loaded.length, limit: PAGE });
      loaded.push(...page.images);
      total = page.total;
    }
    const absent = (await get("albums")).find(({ name }) => name === album)?.absent ?? 0;
    signal.throwIfAborted();
    images = loaded;
    const away = `Not in the collection now, and so not shown: ${count(absent, "picture")}.`;
    keepingPlace(() =>
      fill(
        top,
        heading(
          el("h1", {}, album),
          el("span.faint", {}, count(images.length, "picture")),
          el(
            "div.row.end",
            {},
            images.length > 0 && uses(album),
            changes(album, images.length + absent),
          ),
        ),
        absent > 0 && el("p.notice", {}, away),
        !images.length && state("album", "This album is empty", HOW),
      ),
    );
    return { sections: [{ images: images.length }], ratios: images.map(aspectRatio) };
  }

  wall.replace(await showFrame());
  fill(root, el("div.stack", {}, top, wall.element));
  mount();
  await wall.ready();
  return {
    gallery: wall.gallery,
    async update(topics) {
      if (concernsAlbums(topics)) await wall.update(await showFrame());
    },
  };
}

/** @type {(album: string) => Child} */
const uses = (album) => [
  el("a.button", { href: link("search", { album }) }, icon("search"), "Search in it"),
  el("button", { onclick: once(() => downloadZip({ album })) }, icon("download"), "Download all"),
];

/** @type {(album: string, held: number) => Child} */
function changes(album, held) {
  const kept = "The pictures stay in the collection, and no file is touched.";
  async function rename() {
    const name = await askName("Rename the album", "Rename", album);
    if (!name) return;
    await post(["albums", "rename"], { json: { album, name } });
    go("albums", { album: name });
  }
  async function empty() {
    if (!(await askWhether(`Take ${count(held, "picture")} out of “${album}”?`, kept, "Empty")))
      return;
    await post(["albums", "empty"], { json: { album } });
    await checkChanges();
  }
  async function remove() {
    if (!(await askWhether(`Delete the album “${album}”?`, kept, "Delete"))) return;
    await post(["albums", "delete"], { json: { album } });
    go("albums");
  }
  return [
    el("button", { onclick: once(rename) }, "Rename"),
    held > 0 && el("button", { onclick: once(empty) }, "Empty"),
    el("button", { onclick: once(remove) }, "Delete"),
  ];
}
