// Asking about albums, and adding pictures to one.

import { get, post } from "../api.js";
import { checkChanges } from "../changes.js";
import { clipped, el } from "../dom.js";
import { count, number } from "../format.js";
import { toast } from "./messages.js";

/**
 * A dialog that resolves to the value of the button pressed, or to "" if it is closed.
 * @type {(title: string, ...parts: Child[]) => Promise<string>}
 */
function ask(title, ...parts) {
  const dialog = el(
    "dialog.sheet.asking",
    { "aria-label": title, closedby: "any" },
    el("div.stack", {}, el("h2", {}, title), parts),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue);
    }),
  );
}

/** @type {(tag: string, value: string, ...text: Child[]) => HTMLElement} */
const answer = (tag, value, ...text) =>
  el(tag, { type: "button", onclick: (event) => close(event, value) }, text);

/** @type {(event: Event, value: string) => void} */
function close(event, value) {
  event.preventDefault();
  if (event.target instanceof Element) event.target.closest("dialog")?.close(value);
}

/** @type {(label: string, verb: string, value?: string) => HTMLElement} */
function nameForm(label, verb, value) {
  const limits = { required: true, maxlength: 200, pattern: ".*\\S.*", autocomplete: "off" };
  const named = { "aria-label": label, placeholder: label, value };
  const input = el("input", { type: "text", autofocus: true, ...named, ...limits });
  input.onfocus = () => input.select();
  return el(
    "form.row",
    { onsubmit: (event) => close(event, input.value.trim()) },
    input,
    el("button.primary", {}, verb),
    answer("button", "", "Cancel"),
  );
}

/** @type {(title: string, verb: string, value?: string) => Promise<string>} */
export const askName = (title, verb, value) => ask(title, nameForm("Name", verb, value));

/** @type {(title: string, text: string, verb: string) => Promise<string>} */
export const askWhether = (title, text, verb) =>
  ask(
    title,
    el("p", {}, text),
    el("div.row", {}, answer("button.end", "", "Cancel"), answer("button.primary", verb, verb)),
  );

/** The name of an album, which may be a new one; or "". */
export async function chooseAlbum() {
  const choices = (await get("albums")).map(({ name, images }) =>
    answer("button", name, clipped(name), el("span.faint.end", {}, number(images))),
  );
  const known = choices.length > 0 && el("div.choices", {}, choices);
  return ask("Add to album", nameForm("New album", "Add"), known);
}

/** @type {(name: string, images: number[]) => Promise<void>} */
export async function addToAlbum(name, images) {
  const { album, changed } = await post(["albums", "add"], { json: { album: name, images } });
  const already = images.length - changed.length;
  const others = already ? `; it already had ${number(already)}` : "";
  toast(`Added ${count(changed.length, "picture")} to “${album}”${others}`);
  await checkChanges();
}
