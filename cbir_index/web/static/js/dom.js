// Building elements. Strings always become text nodes, so no file name or label can be markup.

/** `tag` may carry classes, as in "div.row.panel". Children that are false, null or "" are dropped. */
export function el(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (value === undefined || value === null) continue;
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key.startsWith("--")) element.style.setProperty(key, value);
    else if (typeof value === "boolean" && !key.startsWith("aria-"))
      element.toggleAttribute(key, value);
    else element.setAttribute(key, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** A path that wraps after its slashes. */
export const breakable = (path) => path.split(/(?<=[/\\])/).map((part) => [part, el("wbr")]);

const KEPT_END = 12; // letters: "_final_2.jpg"

/** One line that gives up its middle when room is short, since names differ at their ends. */
export function clipped(text, title = text) {
  const letters = Array.from(new Intl.Segmenter().segment(text), (each) => each.segment);
  const parts =
    letters.length > KEPT_END + 2
      ? [letters.slice(0, -KEPT_END), letters.slice(-KEPT_END)]
      : [letters];
  return el(
    "span.clipped",
    { title },
    parts.map((part) => el("span", {}, el("bdi", {}, part.join("")))),
  );
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  use.setAttribute("href", `static/icons.svg#${name}`);
  return fill(svg, use);
}

/** A button, or with `href` a link, that shows only an icon. */
export function iconButton(name, label, attributes) {
  const tag = attributes.href ? "a.button.quiet" : "button.quiet";
  const button = el(tag, { "aria-label": label, title: label, ...attributes }, icon(name));
  button.classList.add(name);
  return button;
}

/** A labelled drop-down list of [value, text] pairs. */
export function chooser(label, options, chosen, onChange) {
  const select = el(
    "select",
    { "aria-label": label, onchange: () => onChange(select.value) },
    options.map(([value, text]) => el("option", { value, selected: value === chosen }, text)),
  );
  return el("label.field", {}, el("span", {}, label), select);
}

/** A labelled line of text, which counts once Enter is pressed or the focus leaves it. */
export function textField(label, value, placeholder, onChange) {
  let counted = value ?? "";
  // A moment later, since some browsers also blur a field that is being taken off the page.
  const count = () =>
    setTimeout(() => {
      if (input.isConnected && input.value.trim() !== counted)
        onChange((counted = input.value.trim()));
    });
  const input = el("input", {
    type: "text",
    "aria-label": label,
    value,
    placeholder,
    autocomplete: "off",
    onchange: count,
    // Text that was carried over from the view before is no change to the browser.
    onblur: count,
    onkeydown: (event) => event.key === "Enter" && count(),
  });
  return el("label.field", {}, el("span", {}, label), input);
}

/** Buttons of which one is chosen, from [value, text] pairs. */
export function segments(options, chosen, onChange) {
  const button = ([value, text]) =>
    el("button", { "aria-pressed": value === chosen, onclick: () => onChange(value) }, text);
  return el("div.segments", {}, options.map(button));
}

export function heading(title, ...notes) {
  return el("div.heading", {}, title, notes);
}

export function checkbox(label, checked, onChange) {
  const onchange = () => onChange(input.checked);
  const input = el("input", { type: "checkbox", "data-name": label, checked, onchange });
  return el("label.check", {}, input, label);
}

/** The key of a shortcut, or null while the user types or holds a modifier. */
export function shortcut(event) {
  const typing = event.target.matches?.("input:not([type=checkbox]), select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return null;
  return event.key.length === 1 ? event.key.toLowerCase() : event.key;
}

/** Clicks the control in `scope` whose `data-key` was pressed. */
export function pressShortcut(scope, event) {
  const key = shortcut(event);
  const control = key && scope.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!control) return;
  event.preventDefault();
  if (!event.repeat) control.click();
}

export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** The child of a CSS grid that an arrow key leads to from `child`, if any. */
export function neighbour(child, key) {
  if (!ARROWS[key]) return undefined;
  const [across, down] = ARROWS[key];
  const siblings = [...child.parentElement.children];
  const columns = getComputedStyle(child.parentElement).gridTemplateColumns.split(" ").length;
  return siblings[siblings.indexOf(child) + across + down * columns];
}
