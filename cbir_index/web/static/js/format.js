// Numbers and paths as the page shows them.

/** @type {(value: number) => string} */
export const number = (value) =>
  value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 3 : 1 });

/** @type {(value: number, noun: string) => string} */
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @type {(share: number) => string} */
export const percent = (share) => `${Math.round(100 * share)}%`;

/** @type {(path: string) => number} */
const lastSeparator = (path) => path.lastIndexOf(/^([A-Z]:|\\)\\/i.test(path) ? "\\" : "/");

/** @type {(path: string) => string} */
export const fileName = (path) => path.slice(lastSeparator(path) + 1) || path;

/** @type {(path: string) => string} */
export const folderOf = (path) => path.slice(0, lastSeparator(path)) || "/";

/** @type {(image: Picture) => string} */
export const nameOf = (image) => (image.path ? fileName(image.path) : "Uploaded picture");

/** @type {(text: string) => string} */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @type {(bytes: number) => string} */
export function size(bytes) {
  if (bytes >= 1e9) return `${(bytes / 1e9).toFixed(1)} GB`;
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} KB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/**
 * Seconds as 0:07 or 1:02:03.
 * @type {(seconds: number) => string}
 */
export function clock(seconds) {
  return new Date(1000 * seconds)
    .toISOString()
    .slice(11, 19)
    .replace(/^0(0:0?)?/, "");
}

/**
 * "2021-06" as "June 2021", or as `parts` of that.
 * @param {string} month
 * @param {Intl.DateTimeFormatOptions} parts
 */
export function monthName(month, parts = { month: "long", year: "numeric" }) {
  return new Date(`${month}-15`).toLocaleDateString("en", parts);
}

/** @type {(image: Picture) => string} */
export function facts(image) {
  const parts = [
    `${image.width} × ${image.height}`,
    size(image.bytes),
    image.taken_at?.slice(0, 10),
  ];
  return parts.filter(Boolean).join(" · ");
}
