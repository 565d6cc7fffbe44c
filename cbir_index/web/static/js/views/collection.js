// Where the collection is, whether it is watched, and what indexing has left undone.

import { get } from "../api.js";
import { activeWork, collection } from "../changes.js";
import { breakable, el, fill } from "../dom.js";
import { keepingPlace } from "../focus.js";
import { count, number, sentence } from "../format.js";
import { notices, withCode } from "../parts/messages.js";
import { inPages } from "../parts/results.js";

const SKIPPED_A_PAGE = 50;

/** @type {View} */
export async function aboutCollection({ root }) {
  async function update() {
    const backlog = await get("backlog");
    const parts = [
      el("h1", {}, "This collection"),
      whereabouts(),
      reading(backlog),
      skipped(backlog),
    ];
    keepingPlace(() => fill(root, el("div.stack.narrow", {}, parts)));
  }
  await update();
  return { update };
}

/** @type {(title: string, ...parts: Child[]) => HTMLElement} */
const section = (title, ...parts) =>
  el("section.panel.stack", { "aria-label": title }, el("h2", {}, title), parts);
/** @type {(text: string) => HTMLElement} */
const paragraph = (text) => el("p", {}, withCode(text));

function whereabouts() {
  const { path, folders, watched, images } = collection;
  /** @type {(name: string, paths: string[]) => Child} */
  const row = (name, paths) =>
    paths.length > 0 && [
      el("dt", {}, name),
      el(
        "dd",
        {},
        paths.map((each) => el("p", {}, breakable(each))),
      ),
    ];
  return section(
    "Where it is",
    el(
      "dl.facts",
      {},
      row("Index and marks", [path]),
      row(count(images, "picture"), folders),
      row("Watched", watched),
    ),
    paragraph(
      watched.length
        ? "New, changed and deleted files in the watched folders show here by themselves."
        : "This server watches no folder. `cbir index` brings the collection up to date, and `cbir index --watch` keeps it so.",
    ),
  );
}

/** @type {(backlog: Backlog) => HTMLElement} */
function reading({ unread, undescribed, notices: texts }) {
  const lines = [
    unread && `${count(unread, "file")} found, and not read yet.`,
    ...Object.entries(undescribed).map(
      ([name, images]) => `${count(images, "picture")} not yet described for ${name}.`,
    ),
  ].filter((line) => line !== 0);
  const idle = lines.length
    ? "`cbir index` goes on with them."
    : "Every file that was found has been read.";
  const { missing } = collection;
  return section(
    "Still to read",
    lines.map(paragraph),
    paragraph(activeWork().length ? "The server is at it now; the bar below shows how far." : idle),
    missing > 0 &&
      paragraph(`${count(missing, "file")} could not be found, as when a drive is away.`),
    notices(texts),
  );
}

/** @type {(backlog: Backlog) => HTMLElement} */
function skipped({ skipped: files }) {
  /** @param {Backlog["skipped"][number]} file */
  const line = ({ path, reason }) =>
    el("div", {}, el("p.path", {}, breakable(path)), el("p.faint", {}, withCode(sentence(reason))));
  return section(
    `Skipped: ${number(files.length)}`,
    files.length
      ? inPages("skipped", el("div.stack"), files, line, SKIPPED_A_PAGE)
      : paragraph("No file was skipped."),
  );
}
