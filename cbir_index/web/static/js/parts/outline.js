// The box around what a search found in a picture.

import { el } from "../dom.js";
import { place } from "./stage.js";

/**
 * For a holder that has exactly the picture's shape. Nothing, if there is no box.
 * @type {(box: Box | null | undefined, image: Partial<Size>) => Child}
 */
export const outline = (box, { width, height }) =>
  box && width && height ? place(el("span.outline"), box, { width, height }) : null;
