// Plays a video from the matched second. What the browser cannot play comes converted, in parts.

import { keyedUrl } from "../api.js";
import { ARROWS, el } from "../dom.js";
import { coalesced } from "../turns.js";
import { thumbnailUrl } from "./cards.js";
import { toast } from "./messages.js";
import { originalUrl } from "./originals.js";

const PART_SECONDS = 3; // as in exporting/webm.py
const PARTS_AHEAD = 3; // Nothing further is converted, so a paused video costs nothing.
const PART_TYPE = 'video/webm; codecs="vp8,opus"';

/**
 * It lies over the still picture, which shows again if the video cannot be played at all.
 * @type {(image: Picture) => Child}
 */
export function player(image) {
  if (!image.duration || !image.path || image.missing) return null;
  const start = image.at ?? 0;
  const video = el("video.layer", {
    src: `${originalUrl(image)}#t=${start}`,
    poster: thumbnailUrl(image, "large"),
    controls: true,
    autoplay: true,
    playsinline: true,
    onkeydown: (event) => ARROWS[event.key] && event.stopPropagation(), // They seek.
  });
  /** @param {Error} error */
  function giveUp({ message }) {
    if (!video.isConnected) return;
    video.remove();
    toast(`This video cannot be played: ${message}`, { failed: true });
  }
  function convert() {
    if (!video.isConnected) return;
    video.onloadedmetadata = null;
    video.onerror = () => giveUp(new Error("save the original to watch it"));
    playConverted(video, image, video.currentTime || start, giveUp).catch(giveUp);
  }
  video.onerror = convert;
  // A browser that knows only the sound's codec plays that, and reports no error.
  video.onloadedmetadata = () => video.videoWidth || convert();
  // A video that has left the page would hold one of the browser's few connections.
  const watcher = new ResizeObserver(() => {
    if (video.isConnected) return;
    watcher.disconnect();
    video.removeAttribute("src");
    video.load();
  });
  watcher.observe(video);
  return video;
}

/** @type {(target: EventTarget, name: string) => Promise<unknown>} */
const next = (target, name) =>
  new Promise((resolve) => target.addEventListener(name, resolve, { once: true }));

/**
 * @param {HTMLVideoElement} video
 * @param {Picture} image
 * @param {number} start
 * @param {(error: Error) => void} onFailure
 */
async function playConverted(video, { image_id, duration }, start, onFailure) {
  if (!globalThis.MediaSource?.isTypeSupported(PART_TYPE))
    throw new Error("this browser lacks its codec; save the original to watch it");
  const source = new MediaSource();
  video.src = URL.createObjectURL(source);
  await next(source, "sourceopen");
  URL.revokeObjectURL(video.src);
  source.duration = Number(duration);
  video.currentTime = start;
  const buffer = source.addSourceBuffer(PART_TYPE);
  let count = Math.ceil(source.duration / PART_SECONDS);
  /** @type {Set<number>} */
  const fetched = new Set(); // since the last seek; before it, the browser may have dropped some

  function wantedPart() {
    const { buffered, currentTime } = video;
    const first = Math.min(Math.floor(currentTime / PART_SECONDS), count - 1);
    const ranges = Array.from({ length: buffered.length }, (_, place) => place);
    /** @type {(from: number, to: number) => boolean} */
    const holds = (from, to) =>
      ranges.some((place) => buffered.start(place) <= from && buffered.end(place) >= to);
    return Array.from({ length: Math.min(PARTS_AHEAD, count - first) }, (_, step) => first + step)
      .filter((part) => !fetched.has(part))
      .find((part) => !holds((part + 0.05) * PART_SECONDS, (part + 0.95) * PART_SECONDS));
  }

  const feed = coalesced(async () => {
    for (let part; video.isConnected && (part = wantedPart()) !== undefined;) {
      fetched.add(part);
      const reply = await fetch(keyedUrl(["images", image_id, "video"], { part }));
      if (reply.status === 404 && part > 0 && part === count - 1)
        count = part; // by rounding
      else if (!reply.ok) throw new Error((await reply.json()).error);
      else {
        buffer.timestampOffset = part * PART_SECONDS;
        buffer.appendBuffer(await reply.arrayBuffer());
        await next(buffer, "updateend");
      }
    }
    if (fetched.has(count - 1) && source.readyState === "open") source.endOfStream();
  });
  video.ontimeupdate = () => feed().catch(onFailure);
  video.onseeking = () => {
    fetched.clear();
    return feed().catch(onFailure);
  };
  await feed();
}
