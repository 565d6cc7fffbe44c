// What a picture's file says about it. Each fact that can be searched for is a link.

import { breakable, el } from "../dom.js";
import { clock, folderOf, size } from "../format.js";
import { link } from "../router.js";

const NEAR_KM = 5;

/** @type {(rating: number) => string} */
export const stars = (rating) => (rating < 0 ? "Rejected" : "★".repeat(rating).padEnd(5, "☆"));

/** @type {(value: number | null | undefined) => value is number} */
const known = (value) => value !== null && value !== undefined;
/** @type {(day: string) => string} */
const dayAfter = (day) => new Date(Date.parse(day) + 86_400_000).toISOString().slice(0, 10);

/** @type {(image: Picture) => HTMLElement} */
export function details(image) {
  const { path, taken_at, camera, latitude, longitude, rating, duration, at } = image;
  /** @type {(filters: Query, text: string) => HTMLElement} */
  const search = (filters, text) => el("a", { href: link("search", filters) }, text);
  const day = taken_at?.slice(0, 10);
  const place =
    known(latitude) && known(longitude) && [latitude, longitude].map((each) => each.toFixed(5));
  const rows = {
    Missing: image.missing && "The file is not there now.",
    Title: image.title,
    Caption: image.caption,
    People: image.people?.join(", "),
    Taken: day && [
      search({ after: day, before: dayAfter(day) }, day),
      ` ${taken_at?.slice(11, 19)}`,
    ],
    Place: [...new Set([image.city, image.region, image.country])].filter(Boolean).join(", "),
    Position: place && [
      `${place.join(", ")} `,
      search({ near: [...place, NEAR_KM].join(",") }, "Taken near this"),
    ],
    Camera: camera && search({ camera }, camera),
    Lens: image.lens,
    Rating:
      known(rating) && el("span", { role: "img", "aria-label": `${rating} of 5` }, stars(rating)),
    Keywords: image.keywords?.join(", "),
    Video: known(duration) && [clock(duration), known(at) && `; this frame is at ${clock(at)}`],
    Size: `${image.width} × ${image.height} · ${size(image.bytes)}`,
    Folder:
      path &&
      el("a", { href: link("browse", { folder: image.folder_id }) }, breakable(folderOf(path))),
  };
  return el(
    "section",
    { "aria-label": "Details" },
    el(
      "dl.facts",
      {},
      Object.entries(rows).map(
        ([name, value]) => value && [el("dt", {}, name), el("dd", {}, value)],
      ),
    ),
  );
}
