// The HTTP API. A failure throws an Error whose message is fit to show.

export function queryString(params) {
  const pairs = Object.entries(params).filter(([, value]) => (value ?? "") !== "");
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

/** `parts` of a path come from the address bar, so none may climb out of its place. */
function address(parts, params = {}) {
  const path = [parts].flat().map((part) => encodeURIComponent(part).replaceAll(".", "_"));
  return `api/${path.join("/")}${queryString(params)}`;
}

async function call(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("the server does not answer; check that `cbir serve` is running");
  });
  const reply = response.status === 204 ? null : await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

export const get = (parts, params) => call(address(parts, params));

export function post(parts, { params, json, file } = {}) {
  const headers = { "content-type": json ? "application/json" : "application/octet-stream" };
  return call(address(parts, params), {
    method: "POST",
    headers,
    body: json ? JSON.stringify(json) : file,
  });
}

export const thumbnailUrl = (imageId, size) => address(["images", imageId, "thumbnail"], { size });

/** Starts long work, reports on it until it ends, and returns its result. */
export async function runJob(parts, onProgress, signal) {
  let job = await post(parts);
  while (job.state === "waiting" || job.state === "running") {
    signal?.throwIfAborted();
    onProgress(job);
    job = await get(["jobs", job.job_id], { wait: 0.4 });
  }
  if (job.state === "failed") throw new Error(job.error);
  return job.result;
}
