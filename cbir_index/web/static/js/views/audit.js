// Pictures that are probably in the wrong folder, out of place, blurred or blank.

import { runJob } from "../api.js";
import { collection } from "../changes.js";
import { el, fill, heading } from "../dom.js";
import { count, fileName, folderOf } from "../format.js";
import { card, cardGrid, distinct } from "../parts/cards.js";
import { noPictures, notices, state } from "../parts/messages.js";
import { inPages, lastResult, showResult } from "../parts/results.js";
import { listGallery } from "../parts/viewer.js";

const PROBLEMS = {
  misfiled: ["Probably in the wrong folder", "They look like the pictures of another folder."],
  mislabelled: ["Probably mislabelled", "They look like the pictures with another label."],
  outlier: ["Outliers", "They look like nothing else here."],
  blurred: ["Blurred", "Nothing in them is sharp."],
  blank: ["Blank", "They show next to nothing."],
};
const FLAGS_A_PAGE = 30;

/** @type {(flag: Flag) => string} */
const folderName = ({ path }) => fileName(folderOf(path));
/** @type {(flag: Flag) => boolean} */
const byFolder = (flag) => flag.by === "folder";
/** @type {(flag: Flag) => keyof typeof PROBLEMS} */
const problemOf = (flag) =>
  flag.problem === "mislabelled" && byFolder(flag) ? "misfiled" : flag.problem;

/** @type {ReturnType<typeof lastResult<Job<Flag[]>>>} */
const kept = lastResult();

/** @type {View} */
export async function audit(context) {
  if (!collection.images) return void fill(context.root, noPictures());
  /** @type {Flag[]} */
  let items = [];
  const update = await showResult(context, {
    title: "Auditing the collection",
    topics: ["images"],
    load: (onProgress) =>
      kept(collection.revisions.images, () =>
        runJob("audit", { onProgress, signal: context.signal }),
      ),
    render({ result: flags, notices: texts }) {
      items = [...Map.groupBy(flags, problemOf).values()].flatMap((own) =>
        own[0].suggestion ? own : distinct(own),
      );
      if (!flags.length)
        return el(
          "div",
          {},
          notices(texts),
          state(
            "yes",
            "Nothing stands out",
            "No picture seems to be in the wrong folder, out of place, blurred or blank.",
          ),
        );
      return el(
        "div.stack",
        {},
        heading(
          el("h1", {}, `${count(items.length, "picture")} to look at`),
          el("span.faint", {}, "The surest come first."),
        ),
        notices(texts),
        [...Map.groupBy(items, problemOf)].map(section),
      );
    },
  });
  return { update, gallery: listGallery(() => items, { actions: verdict }) };
}

/** @type {(flagged: [keyof typeof PROBLEMS, Flag[]]) => HTMLElement} */
function section([problem, flags]) {
  const [title, meaning] = PROBLEMS[problem];
  /** @param {Flag} flag */
  const flagCard = (flag) =>
    card(flag, {
      details: [
        el(
          "p",
          {},
          flag.label && !byFolder(flag) ? `Labelled ${flag.label}` : `In ${folderName(flag)}`,
        ),
        flag.suggestion && el("p.relation", {}, `Looks like ${flag.suggestion}`),
      ],
    });
  return el(
    "section.panel.stack",
    { "aria-label": title },
    heading(el("h2", {}, `${title}: ${flags.length}`), el("span.faint", {}, meaning)),
    inPages(problem, cardGrid(), flags, flagCard, FLAGS_A_PAGE),
  );
}

/** @type {(flag: Flag) => HTMLElement} */
function verdict(flag) {
  const [title] = PROBLEMS[problemOf(flag)];
  const text = flag.problem === "outlier" ? "An outlier" : title;
  return el("p.notice", {}, text, flag.suggestion && `: it looks like ${flag.suggestion}`);
}
