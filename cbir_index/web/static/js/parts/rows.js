// Justified rows: whole pictures side by side, each row as high as makes it fill the width.

// A picture outside these aspect ratios gets a margin, so that its card stays usable.
const [NARROWEST, WIDEST] = [0.56, 3];
const USUAL_RATIO = 1.5;
const MOST_GROWTH = 1.8; // of a row that a panorama has cut short; pictures.css has the same

export const GAP = 6; // pixels; pictures.css has the same

/** @type {(size: Partial<Size>) => number} */
export const aspectRatio = ({ width, height }) => (width && height ? width / height : USUAL_RATIO);

/**
 * The aspect ratio of the card for a picture.
 * @type {(ratio: number | undefined) => number}
 */
export const cardRatio = (ratio) => Math.min(Math.max(ratio || USUAL_RATIO, NARROWEST), WIDEST);

/**
 * Breaks the cards from `start` up to `end` into rows, as `.rows` does in CSS for those on screen.
 * @type {(ratios: number[], start: number, end: number, width: number) => Row[]}
 */
export function justify(ratios, start, end, width) {
  const least = Math.min(Math.max(width / 5, 96), 160);
  const rows = [];
  while (start < end) {
    let [size, sum] = [1, ratios[start]];
    while (start + size < end && (sum + ratios[start + size]) * least + size * GAP <= width)
      sum += ratios[start + size++];
    const filling = (width - (size - 1) * GAP) / sum;
    const growth = start + size < end ? MOST_GROWTH : 1.25; // The last row may stay short.
    rows.push({ start, size, height: Math.min(filling, growth * least) });
    start += size;
  }
  return rows;
}
