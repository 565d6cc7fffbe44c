// A row of the collection's pictures to choose one from.

import { get } from "../api.js";
import { el } from "../dom.js";
import { fileName } from "../format.js";
import { thumbnail } from "./cards.js";

const PICTURES = 40;

/** Pictures from all over a large collection, each linking to `linkTo(id)`. */
export async function strip(total, chosenId, linkTo) {
  const every = Math.max(1, Math.floor(total / PICTURES));
  const { images } = await get("images", { every, limit: PICTURES });
  return el(
    "nav.strip",
    { "aria-label": "Other pictures" },
    images.map(({ image_id, path }) =>
      el(
        "a",
        { href: linkTo(image_id), "aria-current": String(image_id) === chosenId ? "true" : null },
        thumbnail(image_id, fileName(path)),
      ),
    ),
  );
}
