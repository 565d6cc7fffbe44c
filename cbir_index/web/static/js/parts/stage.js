// One picture, whole, with layers over it. Boxes are [x, y, width, height] in the image's pixels.

import { ARROWS, el } from "../dom.js";
import { thumbnail, thumbnailUrl } from "./cards.js";

const LEAST_DRAG = 8; // screen pixels; less is a click
const KEY_STEP = 1 / 20;

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export function stage(image, alt) {
  const small = new URL(thumbnailUrl(image), document.baseURI); // shown until the large one comes
  return el(
    "div.stage",
    { "--ratio": image.width / image.height, "--small": image.path && `url("${small}")` },
    thumbnail(image, alt, "large"),
  );
}

export function place(element, [x, y, width, height], image) {
  const [across, down] = [image.width, image.height].map(
    (side) => (value) => `${(100 * value) / side}%`,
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
 */
export function drawBoxes(target, image, box, { onShow, onSettle }) {
  const outline = el("div.box");
  let settled = box;
  let start = null;

  function show(next) {
    box = next;
    outline.hidden = !box;
    if (box) place(outline, box, image);
    onShow?.(box);
  }

  function settle() {
    if (String(box) !== String(settled)) onSettle?.((settled = box));
  }

  function pixelAt(event) {
    const frame = target.getBoundingClientRect();
    return [
      Math.round(image.width * clamp((event.clientX - frame.x) / frame.width, 0, 1)),
      Math.round(image.height * clamp((event.clientY - frame.y) / frame.height, 0, 1)),
    ];
  }

  function dragTo(event) {
    const [[x, y], [toX, toY]] = [pixelAt(start), pixelAt(event)];
    const dragged = Math.min(
      Math.abs(event.clientX - start.clientX),
      Math.abs(event.clientY - start.clientY),
    );
    const next = [Math.min(x, toX), Math.min(y, toY), Math.abs(x - toX), Math.abs(y - toY)];
    show(dragged >= LEAST_DRAG && next[2] && next[3] ? next : null);
  }

  function nudge([across, down], resize) {
    const { width, height } = image;
    if (!box) return show([width / 4, height / 4, width / 2, height / 2].map(Math.ceil));
    const [x, y, w, h] = box;
    const [dx, dy] = [across * Math.ceil(width * KEY_STEP), down * Math.ceil(height * KEY_STEP)];
    if (resize) show([x, y, clamp(w + dx, 1, width - x), clamp(h + dy, 1, height - y)]);
    else show([clamp(x + dx, 0, width - w), clamp(y + dy, 0, height - h), w, h]);
  }

  Object.assign(target, {
    tabIndex: 0,
    role: "application",
    ariaLabel: "Draw a box: drag, or use the arrow keys, Shift to resize, and Enter",
    onpointerdown(event) {
      if (event.button) return;
      start = event;
      target.setPointerCapture(event.pointerId);
    },
    onpointermove: (event) => start && dragTo(event),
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
      if (ARROWS[event.key] && !event.altKey) nudge(ARROWS[event.key], event.shiftKey);
      else if (event.key === "Escape") show(null);
      else if (event.key !== "Enter") return;
      event.preventDefault();
      if (!ARROWS[event.key]) settle();
    },
  });
  target.classList.add("drawable");
  target.append(outline);
  show(box);
  return () => show((settled = null));
}
