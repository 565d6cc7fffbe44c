// The collection's folders, as a tree and as a drop-down list.

import { get } from "../api.js";
import { chooser, clipped, el, icon } from "../dom.js";
import { fileName, number } from "../format.js";
import { link } from "../router.js";

/** The folders, each followed by its sub-folders. */
export async function loadFolders() {
  /** @type {Map<string | null, NamedFolder>} */
  const byId = new Map();
  for (const folder of await get("folders")) {
    const parent = byId.get(folder.parent_id);
    const name = parent
      ? folder.path.slice(parent.path.length).replace(/^[/\\](?!\\)/, "")
      : fileName(folder.path) || "All drives";
    byId.set(folder.folder_id, {
      ...folder,
      name,
      trail: [...(parent?.trail ?? []), folder.folder_id],
    });
  }
  return [...byId.values()];
}

/**
 * Only the folders on the way to `chosen` are unfolded.
 * @type {(folders: NamedFolder[], chosen: NamedFolder, params: Params) => HTMLElement}
 */
export function folderTree(folders, chosen, params) {
  const shown = folders.filter((each) => !each.parent_id || chosen.trail.includes(each.parent_id));
  return el(
    "nav.tree",
    { "aria-label": "Folders" },
    shown.map((each) =>
      el(
        "a",
        {
          href: link("browse", { ...params, folder: each.parent_id && each.folder_id }),
          "data-name": each.folder_id,
          "aria-current": each === chosen ? "true" : null,
          // On a narrow screen only the way down to the chosen folder and its children show.
          "data-aside":
            !chosen.trail.includes(each.folder_id) && each.parent_id !== chosen.folder_id,
          "--depth": each.trail.length - 1,
        },
        icon("folder"),
        clipped(each.name, each.path),
        el("span.faint", {}, number(each.images)),
      ),
    ),
  );
}

/**
 * @param {NamedFolder[]} folders
 * @param {string | undefined} chosenId
 * @param {(folderId: string) => void} onChange
 */
export function folderChooser(folders, chosenId, onChange) {
  const options = folders
    .slice(1)
    .map((each) => [each.folder_id, "\u2003".repeat(each.trail.length - 2) + each.name]);
  return chooser("Folder", [["", "All"], ...options], chosenId, onChange);
}
