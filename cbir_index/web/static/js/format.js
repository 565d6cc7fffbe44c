// Numbers and paths as the page shows them.

export const number = (value) =>
  value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 3 : 1 });
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
const lastSeparator = (path) => path.lastIndexOf(/^([A-Z]:|\\)\\/i.test(path) ? "\\" : "/");
export const fileName = (path) => path.slice(lastSeparator(path) + 1) || path;
export const folderOf = (path) => path.slice(0, lastSeparator(path)) || "/";
export const nameOf = (image) => (image.path ? fileName(image.path) : "Uploaded picture");
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function size(bytes) {
  if (bytes >= 1e9) return `${(bytes / 1e9).toFixed(1)} GB`;
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} KB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** Seconds as 0:07 or 1:02:03. */
export function clock(seconds) {
  return new Date(1000 * seconds)
    .toISOString()
    .slice(11, 19)
    .replace(/^0(0:0?)?/, "");
}

/** "2021-06" as "June 2021", or as `parts` of that. */
export function monthName(month, parts = { month: "long", year: "numeric" }) {
  return new Date(`${month}-15`).toLocaleDateString("en", parts);
}

export function facts(image) {
  const parts = [
    `${image.width} × ${image.height}`,
    size(image.bytes),
    image.taken_at?.slice(0, 10),
  ];
  return parts.filter(Boolean).join(" · ");
}
