// Hears of every change to the collection, whoever made it, and of work in the background.

import { get } from "./api.js";
import { coalesced } from "./turns.js";

const POLL_MS = 1500;

/**
 * What `GET /api/collection` says, and a `revisions` value for each topic. Always current.
 * @type {CollectionInfo & GetReplies["changes"]}
 */
export const collection = {
  revisions: {},
  work: [],
  watched: [],
  option: "",
  folders: [],
  skipped: 0,
  missing: 0,
  path: "",
  images: 0,
  methods: [],
  default_method: "",
  words: null,
  ocr: null,
  max_upload_bytes: Infinity,
};

/** The jobs that the server is at now. */
export const activeWork = () => collection.work.filter((job) => !job.error);

let listener = () => {};

export const checkChanges = coalesced(async () => {
  const { revisions, work, watched } = await get("changes");
  if (revisions.images !== collection.revisions.images)
    Object.assign(collection, await get("collection"));
  revisions.work = work.map(({ job_id, error }) => [job_id, error]).join();
  Object.assign(collection, { revisions, work, watched });
  listener();
});

/** @type {(earlier: Revisions) => string[]} */
export const changedSince = (earlier) =>
  Object.keys(collection.revisions).filter(
    (topic) => collection.revisions[topic] !== earlier[topic],
  );

/**
 * `onCheck` is called whenever the server has answered, and `onLost` when it has not.
 * @type {(onCheck: () => void, onLost: (error: Error) => void) => void}
 */
export function watchChanges(onCheck, onLost) {
  listener = onCheck;
  const poll = () => document.hidden || checkChanges().catch(onLost);
  setInterval(poll, POLL_MS);
  document.addEventListener("visibilitychange", poll);
}
