// The HTTP API. A failure throws an Error whose message is fit to show.

const RETRY_MS = [200, 1000];

// The half of the credentials that other ports of this host never see; web/access.py has the rest.
const KEY_NAME = `key ${location.pathname}`;
const givenKey = new URLSearchParams(location.search).get("key");
if (givenKey) {
  localStorage.setItem(KEY_NAME, givenKey);
  history.replaceState(history.state, "", location.pathname + location.hash);
}
const key = () => localStorage.getItem(KEY_NAME) ?? "";

/** @type {(ms: number) => Promise<void>} */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @type {(params: Query) => string} */
export function queryString(params) {
  const pairs = Object.entries(params)
    .map(([name, value]) => [name, String(value ?? "")])
    .filter(([, value]) => value);
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

/**
 * `parts` of a path come from the address bar, so none may climb out of its place.
 * @type {(parts: Route, params?: Query) => string}
 */
function address(parts, params = {}) {
  const path = [parts].flat().map((part) => encodeURIComponent(part).replaceAll(".", "_"));
  return `api/${path.join("/")}${queryString(params)}`;
}

/**
 * An address for the browser to load by itself, as it does a picture's.
 * @type {(parts: Route, params?: Query) => string}
 */
export const keyedUrl = (parts, params) => address(parts, { ...params, key: key() });

class RequestError extends Error {
  /** @param {number} status @param {{error?: string} | null} reply */
  constructor(status, reply) {
    super(
      status
        ? (reply?.error ?? `a proxy or the server answered with status ${status}`)
        : "the server does not answer; check that `cbir serve` is running",
    );
    this.status = status;
    this.transient = !reply?.error || status >= 500;
  }
}

/**
 * Whether the request that failed may well work in a moment.
 * @type {(error: unknown) => boolean}
 */
export const isTransient = (error) => error instanceof RequestError && error.transient;

/** @type {(error: unknown) => number | undefined} */
export const statusOf = (error) => (error instanceof RequestError ? error.status : undefined);

/** @typedef {{json?: object, file?: Blob, onSent?: (bytes: number) => void}} Body */

/**
 * Not `fetch`, which cannot tell how much of a file has been sent.
 * @type {<Reply>(method: string, url: string, body?: Body) => Promise<Reply>}
 */
function call(method, url, { json, file, onSent } = {}) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.onloadend = () => {
      const { status, response } = request;
      if (status >= 200 && status < 300) resolve(response);
      else reject(new RequestError(status, response));
    };
    if (onSent) request.upload.onprogress = ({ loaded }) => onSent(loaded);
    request.open(method, url);
    request.setRequestHeader("x-cbir-key", key());
    request.setRequestHeader("content-type", `application/${json ? "json" : "octet-stream"}`);
    request.send(json ? JSON.stringify(json) : file);
  });
}

/** @type {<const R extends Route>(parts: R, params?: Query) => Promise<GetReply<R>>} */
export async function get(parts, params) {
  for (let tries = 0; ; tries++) {
    try {
      return await call("GET", address(parts, params));
    } catch (error) {
      if (!isTransient(error) || tries === RETRY_MS.length) throw error;
      await pause(RETRY_MS[tries]);
    }
  }
}

/**
 * @type {<const R extends Route>(parts: R, given?: Body & {params?: Query}) => Promise<PostReply<R>>}
 */
export const post = (parts, { params, ...body } = {}) => call("POST", address(parts, params), body);

/**
 * Starts long work, reports on it until it ends, and returns the job, with `result` and `notices`.
 * @template {keyof JobResults} Kind
 * @param {Kind} kind
 * @param {{params?: Query, onProgress?: OnProgress, signal?: AbortSignal}} options
 */
export async function runJob(kind, { params, onProgress, signal } = {}) {
  /** @type {Job} */
  let job = await post(kind, { params });
  while (job.state === "waiting" || job.state === "running") {
    signal?.throwIfAborted();
    onProgress?.(job);
    job = await get(["jobs", job.job_id], { wait: 0.4 });
  }
  signal?.throwIfAborted();
  if (job.state === "failed") throw new Error(String(job.error));
  return /** @type {Job<JobResults[Kind]>} */ (job);
}
