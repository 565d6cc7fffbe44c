// Numbers and paths as the page shows them.

export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 3 });
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const fileName = (path) => path.slice(path.lastIndexOf("/") + 1) || path;
export const folderOf = (path) => path.slice(0, path.lastIndexOf("/")) || "/";
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function size(bytes) {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} KB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export function facts(image) {
  const parts = [
    `${image.width} × ${image.height}`,
    size(image.bytes),
    image.taken_at?.slice(0, 10),
  ];
  return parts.filter(Boolean).join(" · ");
}
