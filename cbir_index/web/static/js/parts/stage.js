// One picture, whole, with layers over it. Boxes are [x, y, width, height] in the image's pixels.

import { ARROWS, el } from "../dom.js";
import { thumbnail, thumbnailUrl } from "./cards.js";

const LEAST_DRAG = 8; // screen pixels; less is a click
const KEY_STEP = 1 / 20;

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** @type {(image: Picture, alt: string) => HTMLElement} */
export function stage(image, alt) {
  const small = new URL(thumbnailUrl(image), document.baseURI); // shown until the large one comes
  return el(
    "div.stage",
    { "--ratio": image.width / image.height, "--small": image.path && `url("${small}")` },
    thumbnail(image, alt, "large"),
  );
}

/** @type {(element: HTMLElement, box: Box, image: Size) => HTMLElement} */
export function place(element, [x, y, width, height], image) {
  const [across, down] = [image.width, image.height].map(
    (side) => (/** @type {number} */ value) => `${(100 * value) / side}%`,
  );
  Object.assign(element.style, {
    left: across(x),
    top: down(y),
    width: across(width),
    height: down(height),
  });
  return element;
}

/**
 * Lets a pointer or the keyboard draw a box on a stage. `onShow` gets the box, or null, whenever it
 * changes on screen, and `onSettle` when the pointer lifts, or on Enter or Esc. Returns a function
 * that clears the box.
 * @param {HTMLElement} target
 * @param {Size} image
 * @param {Box | null} box
 * @param {{onShow?: (box: Box | null) => void, onSettle?: (box: Box | null) => void}} listeners
 */
export function drawBoxes(target, image, box, { onShow, onSettle }) {
  const outline = el("div.box");
  let settled = box;
  /** @type {PointerEvent | null} */
  let start = null;

  /** @param {Box | null} next */
  function show(next) {
    box = next;
    outline.hidden = !box;
    if (box) place(outline, box, image);
    onShow?.(box);
  }

  function settle() {
    if (String(box) !== String(settled)) onSettle?.((settled = box));
  }

  /** @param {PointerEvent} event */
  function pixelAt(event) {
    const frame = target.getBoundingClientRect();
    return [
      Math.round(image.width * clamp((event.clientX - frame.x) / frame.width, 0, 1)),
      Math.round(image.height * clamp((event.clientY - frame.y) / frame.height, 0, 1)),
    ];
  }

  /** @param {PointerEvent} event */
  function dragTo(event) {
    if (!start) return;
    const [[x, y], [toX, toY]] = [pixelAt(start), pixelAt(event)];
    const dragged = Math.min(
      Math.abs(event.clientX - start.clientX),
      Math.abs(event.clientY - start.clientY),
    );
    const next = [Math.min(x, toX), Math.min(y, toY), Math.abs(x - toX), Math.abs(y - toY)];
    show(dragged >= LEAST_DRAG && next[2] && next[3] ? next : null);
  }

  /** @type {(arrow: number[], resize: boolean) => void} */
  function nudge([across, down], resize) {
    const { width, height } = image;
    if (!box) return show([width / 4, height / 4, width / 2, height / 2].map(Math.ceil));
    const [x, y, w, h] = box;
    const [dx, dy] = [across * Math.ceil(width * KEY_STEP), down * Math.ceil(height * KEY_STEP)];
    if (resize) show([x, y, clamp(w + dx, 1, width - x), clamp(h + dy, 1, height - y)]);
    else show([clamp(x + dx, 0, width - w), clamp(y + dy, 0, height - h), w, h]);
  }

  /** @type {Partial<HTMLElement>} */
  const behaviour = {
    tabIndex: 0,
    role: "application",
    ariaLabel: "Draw a box: drag, or use the arrow keys, Shift to resize, and Enter",
    onpointerdown(event) {
      if (event.button) return;
      start = event;
      target.setPointerCapture(event.pointerId);
    },
    onpointermove: dragTo,
    onpointerup(event) {
      if (!start) return;
      dragTo(event);
      start = null;
      settle();
    },
    onpointercancel() {
      start = null;
      show(settled);
    },
    onkeydown(event) {
      const arrow = ARROWS[event.key];
      if (arrow && !event.altKey) nudge(arrow, event.shiftKey);
      else if (event.key === "Escape") show(null);
      else if (event.key !== "Enter") return;
      event.preventDefault();
      if (!arrow) settle();
    },
  };
  Object.assign(target, behaviour);
  target.classList.add("drawable");
  target.append(outline);
  show(box);
  return () => show((settled = null));
}
