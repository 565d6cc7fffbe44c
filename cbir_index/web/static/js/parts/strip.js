// A row of the collection's pictures to choose one from.

import { get } from "../api.js";
import { collection } from "../changes.js";
import { el } from "../dom.js";
import { fileName } from "../format.js";
import { thumbnail } from "./cards.js";

const PICTURES = 40;

/**
 * Links to pictures from all over a large collection, each leading to `linkTo(id)`.
 * @type {(chosenId: string | undefined, linkTo: (id: number) => string) => Promise<Child>}
 */
export async function stripLinks(chosenId, linkTo) {
  const every = Math.max(1, Math.floor(collection.images / PICTURES));
  const { images } = await get("images", { every, limit: PICTURES });
  return images.map((image) =>
    el(
      "a",
      {
        href: linkTo(image.image_id),
        "data-id": image.image_id,
        "aria-current": String(image.image_id) === chosenId ? "true" : null,
      },
      thumbnail(image, fileName(image.path)),
    ),
  );
}
