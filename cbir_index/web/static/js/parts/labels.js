// What has been taught: each label with its examples, any of which can be removed.

import { get, keyedUrl, post } from "../api.js";
import { checkChanges } from "../changes.js";
import { clipped, el, iconButton } from "../dom.js";
import { count, fileName } from "../format.js";
import { link } from "../router.js";
import { once } from "../turns.js";
import { labelCollection, labelColor } from "./findings.js";
import { offerUndo } from "./messages.js";
import { inPages } from "./results.js";
import { place } from "./stage.js";

const EXAMPLES_A_PAGE = 12;

/** @type {(labels: Label[]) => Promise<Child>} */
export async function labelList(labels) {
  const examples = Map.groupBy(await get("examples"), ({ kind, label }) => `${kind} ${label}`);
  const none = "None yet. Labels work best with several examples each, from different pictures.";
  return [
    el("h2", {}, "Labels"),
    labels.length
      ? labels.map((each) =>
          labelBlock(each, labels, examples.get(`${each.kind} ${each.label}`) ?? []),
        )
      : el("p.faint", {}, none),
  ];
}

/** @type {(route: Route, json?: Label) => Promise<void>} */
async function relabel(route, json) {
  await post(route, { json });
  await checkChanges();
  labelCollection();
}

/** @type {(label: Label, labels: Label[], examples: Example[]) => HTMLElement} */
function labelBlock({ kind, label }, labels, examples) {
  const total = count(examples.length, "example");
  const question = `Forget the ${kind} “${label}” and its ${total}?`;
  const onclick = once(() => confirm(question) && relabel("forget", { kind, label }));
  return el(
    "div.stack.taught",
    { role: "group", "aria-label": `${label}, ${kind}` },
    el(
      "div.labels",
      {},
      el(
        "div",
        {},
        el("span.swatch", { "--label": labelColor(labels, label) }),
        el("a", { href: link("search", { has: label }) }, clipped(label, `Search for ${label}`)),
        el("span.faint", {}, `${kind}, ${examples.length}`),
        iconButton("no", `Forget ${label}`, { onclick }),
      ),
    ),
    inPages(
      `${kind} ${label}`,
      el("div.examples"),
      examples.toReversed(),
      example,
      EXAMPLES_A_PAGE,
    ),
  );
}

/**
 * Shows only the part of the picture that was taught.
 * @type {(example: Example) => HTMLElement}
 */
function example({ id, label, source, box }) {
  const remove = once(async () => {
    await relabel(["examples", id, "remove"]);
    offerUndo(`Removed an example of “${label}”`, () => relabel(["examples", id, "restore"]));
  });
  const [x, y, width, height] = box ?? [0, 0, 1, 1];
  const from = source ? `From ${fileName(source)}` : "From an uploaded picture";
  const picture = el("img", {
    src: keyedUrl(["examples", id, "picture"]),
    alt: from,
    loading: "lazy",
    draggable: "false",
  });
  return el(
    "div",
    { "data-id": id, title: from },
    place(picture, [-x, -y, 1, 1], { width, height }),
    iconButton("no", "Remove this example", { onclick: remove }),
  );
}
