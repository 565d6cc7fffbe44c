// What narrows a search: the controls, and chips that make plain which of them are in force.

import { checkbox, chooser, clipped, el, icon, textField } from "../dom.js";
import { current } from "../router.js";
import { stars } from "./details.js";
import { folderChooser } from "./folders.js";

/**
 * Each filter by its name in the address and in the API, with the words for its chip.
 * @type {Record<string, (value: string, folders: NamedFolder[]) => string>}
 */
const FILTERS = {
  folder: (id, folders) =>
    `Only in ${folders.find((each) => each.folder_id === id)?.name ?? "a folder"}`,
  has: (label) => `Has ${label}`,
  after: (date) => `From ${date}`,
  before: (date) => `Before ${date}`,
  album: (name) => `In “${name}”`,
  camera: (camera) => camera,
  rating: (rating) => `${stars(Number(rating))} or more`,
  near: (near) =>
    `${radiusOf(near) ? `Within ${radiusOf(near)} km of` : "Near"} ${placeOf(near).replace(/, ?/g, ", ")}`,
  min_similarity: (least) => `Similarity ${least} or more`,
  only_likely: () => "Only likely",
  companions: () => "With RAW files and clips",
  diverse: () => "No two alike",
  sort: () => "Newest first",
};
/**
 * What else can be in force, and has no control or one that may be folded away.
 * @type {typeof FILTERS}
 */
const OPTIONS = {
  not_text: (words) => `Without ${words}`,
  shape: (rule) => `Shape: ${rule}`,
  min_shape: (least) => `Shape agreement ${least} or more`,
  exhaustive: (on) => (on === "true" ? "Exhaustive" : ""),
  feedback: (on) => (on === "false" ? "Marks ignored" : ""),
};
const RADII = ["0.2", "1", "5", "25", "100"];

// A position or a name, and then perhaps kilometres.
const NEAR = /^([-+\d.\s]+,[-+\d.\s]+|.*?)(?:,\s*([\d.]+)\s*(?:km)?)?$/s;

/** @type {(near: string) => string} */
const placeOf = (near) => NEAR.exec(near)?.[1] ?? near;
/** @type {(near: string) => string} */
const radiusOf = (near) => NEAR.exec(near)?.[2] ?? (/\p{L}/u.test(near) ? "" : "5");

let unfolded = matchMedia("(width > 54rem)").matches;

/** @type {(params: Params) => Record<string, string>} */
export const filtersOf = (params) =>
  Object.fromEntries(
    Object.entries(params).flatMap(([name, value]) =>
      Object.hasOwn(FILTERS, name) && value ? [[name, value]] : [],
    ),
  );

/** What a new query takes over from the search on screen, if there is one. */
export function filtersOnScreen() {
  const { view, params } = current();
  const { only_likely, min_similarity, ...others } = params; // These judged the earlier query.
  return view === "search" ? { ...filtersOf(others), method: params.method } : {};
}

/**
 * `change` gets new values by name.
 * @type {(params: Params, choices: FilterChoices, change: (changes: Query) => void) => HTMLElement}
 */
export function filterControls(params, { folders, labels, cameras, albums }, change) {
  const { near } = params;
  /** @type {(name: string) => (value: string) => void} */
  const set = (name) => (value) => change({ [name]: value });
  /**
   * @type {(label: string, name: string, values: string[], text?: (x: string) => string) => Child}
   */
  const oneOf = (label, name, values, text = (value) => value) => {
    const all = new Set([...values, params[name] ?? ""].filter(Boolean));
    const options = [...all].map((value) => [value, text(value)]);
    return all.size > 0 && chooser(label, [["", "Any"], ...options], params[name], set(name));
  };
  const shown = el(
    "details.filters",
    { open: unfolded, ontoggle: () => (unfolded = shown.open) },
    el("summary", {}, "Filters", el("span.cramped", {}, " and options")),
    el(
      "div.stack",
      {},
      folderChooser(folders, params.folder, set("folder")),
      oneOf("Album", "album", albums),
      oneOf(
        "Label",
        "has",
        labels.map((each) => each.label),
      ),
      el(
        "div.pair",
        {},
        textField("From", params.after, "2021-06", set("after")),
        textField("Before", params.before, "2022", set("before")),
      ),
      el(
        "div.pair",
        {},
        oneOf("Camera", "camera", cameras),
        oneOf(
          "Rating",
          "rating",
          ["1", "2", "3", "4", "5"],
          (least) => `${"★".repeat(Number(least))}${least !== "5" ? " or more" : ""}`,
        ),
      ),
      el(
        "div.pair",
        {},
        checkbox("No two alike", Boolean(params.diverse), (on) => set("diverse")(on ? "true" : "")),
        checkbox("Newest first", Boolean(params.sort), (on) => set("sort")(on ? "date" : "")),
      ),
      textField("Near", near && placeOf(near), "Rome", set("near")),
      near &&
        chooser(
          "Distance",
          [...new Set([...RADII, radiusOf(near)])].map((km) => [
            km,
            km ? `Within ${km} km` : "In or around it",
          ]),
          radiusOf(near),
          (km) => change({ near: [placeOf(near), km].filter(Boolean).join(",") }),
        ),
    ),
  );
  return shown;
}

/** @type {(params: Params, folders: NamedFolder[], change: (changes: Query) => void) => Child} */
export function filterChips(params, folders, change) {
  return Object.entries({ ...FILTERS, ...OPTIONS }).map(([name, describe]) => {
    const text = params[name] && describe(params[name], folders);
    if (!text) return null;
    const attributes = { title: "Remove this filter", onclick: () => change({ [name]: null }) };
    return el("button.chip", attributes, clipped(text), icon("no"));
  });
}
