// Groups of copies to review. The page never deletes a file.

import { get, post, runJob } from "../api.js";
import { breakable, el, fill } from "../dom.js";
import { count, facts, folderOf, sentence, size } from "../format.js";
import { card, cardGrid } from "../parts/cards.js";
import { noPictures, progressBar, state } from "../parts/messages.js";
import { awaited } from "../parts/viewer.js";

const GROUPS_A_PAGE = 30;

export async function duplicates({ root, collection, signal, mount }) {
  if (!collection.images) return void fill(root, noPictures());
  const [bar, showProgress] = progressBar("Looking for copies");
  fill(
    root,
    el(
      "div.state",
      {},
      bar,
      el("p", {}, "You can search meanwhile. The work goes on, and is remembered."),
    ),
  );
  mount();
  const groups = (await runJob("duplicates", showProgress, signal)).filter(
    (group) => group.images.length > 1,
  );
  if (!groups.length) {
    return void fill(
      root,
      state(
        "copies",
        "No duplicates",
        `None of the ${count(collection.images, "picture")} is a copy of another.`,
      ),
    );
  }
  const list = el("div.groups");
  const more = el("button.more", { onclick: showMore }, "Show more");

  function showMore() {
    list.append(...groups.slice(list.children.length).slice(0, GROUPS_A_PAGE).map(groupPanel));
    more.hidden = list.children.length === groups.length;
  }

  showMore();
  const freeable = groups.reduce((sum, group) => sum + group.freeable_bytes, 0);
  fill(
    root,
    el(
      "div.stack.narrow",
      {},
      el(
        "div.heading",
        {},
        el("h1", {}, `${count(groups.length, "group")} of copies`),
        el(
          "span.faint",
          {},
          `Keeping only the best of each would free ${size(freeable)}. Nothing is deleted here.`,
        ),
      ),
      list,
      more,
    ),
  );
  const items = groups.flatMap(({ images }) =>
    images.map((image) => ({ ...image, best: images[0] })),
  );
  return { items: () => items, sections: comparison };
}

function groupPanel({ kind, images: [best, ...others], freeable_bytes }) {
  const details = (image) => [
    el("p", {}, facts(image)),
    el("p", {}, breakable(folderOf(image.path))),
  ];
  return el(
    "section.panel.stack.group",
    {},
    el(
      "div.heading",
      {},
      el("h2", {}, kind === "exact" ? "Identical files" : "Edited copies"),
      el("span.faint.end", {}, `${size(freeable_bytes)} to free`),
    ),
    cardGrid([
      card(best, { badge: "Best copy", details: details(best) }),
      others.map((image) => card(image, { details: [details(image), dismissButton(best, image)] })),
    ]),
  );
}

function dismissButton(best, image) {
  let dismissed = false;
  async function onclick() {
    await post(["duplicates", "dismiss"], {
      json: { first: best.image_id, second: image.image_id, undo: dismissed },
    });
    dismissed = !dismissed;
    button.closest(".card").dataset.mark = dismissed ? "no" : "";
    fill(button, dismissed ? "Dismissed. Undo" : "Not a duplicate");
  }
  const button = el("button", { onclick, "data-key": "n" }, "Not a duplicate");
  return button;
}

function comparison({ image_id, best }) {
  if (image_id === best.image_id) return null;
  const verdict = get("compare", { first: best.image_id, second: image_id }).then(
    ({ verdict, reason }) => el("p", {}, el("b", {}, `${sentence(verdict)}. `), sentence(reason)),
  );
  return el("section.stack", {}, el("h2", {}, "Beside the best copy"), awaited(verdict));
}
