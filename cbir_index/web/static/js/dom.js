// Building elements. Strings always become text nodes, so no file name or label can be markup.

/**
 * `tag` may carry classes, as in "div.row.panel". Children that are false, null or "" are dropped.
 * @template {string} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (value === undefined || value === null) continue;
    if (key.startsWith("on"))
      element.addEventListener(key.slice(2), /** @type {EventListener} */ (value));
    else if (key.startsWith("--")) element.style.setProperty(key, String(value));
    else if (typeof value === "boolean" && !key.startsWith("aria-"))
      element.toggleAttribute(key, value);
    else element.setAttribute(key, String(value));
  }
  return /** @type {ElementOf<Tag>} */ (fill(element, children));
}

/** @type {(child: Child) => (Node | string)[]} */
const nodesOf = (child) => (Array.isArray(child) ? child.flatMap(nodesOf) : child ? [child] : []);

/** @type {<E extends Element>(element: E, ...children: Child[]) => E} */
export function fill(element, ...children) {
  element.replaceChildren(...nodesOf(children));
  return element;
}

/**
 * An element that must be there, such as one of index.html.
 * @type {<S extends string>(selector: S, scope?: ParentNode) => ElementOf<S>}
 */
export function find(selector, scope = document) {
  const found = scope.querySelector(selector);
  if (!found) throw new Error(`the page has no ${selector}; reload it`);
  return found;
}

/**
 * The element that an event is aimed at. A key can also be pressed on the document itself.
 * @type {(event: Event) => Element}
 */
export const targetOf = ({ target }) => (target instanceof Element ? target : document.body);

/** @type {(canvas: HTMLCanvasElement) => CanvasRenderingContext2D} */
export function penOf(canvas) {
  const pen = canvas.getContext("2d");
  if (!pen) throw new Error("this browser does not let the page draw");
  return pen;
}

/**
 * A path that wraps after its slashes.
 * @type {(path: string) => Child}
 */
export const breakable = (path) => path.split(/(?<=[/\\])/).map((part) => [part, el("wbr")]);

const KEPT_END = 12; // letters: "_final_2.jpg"

/**
 * One line that gives up its middle when room is short, since names differ at their ends.
 * @type {(text: string, title?: string) => HTMLElement}
 */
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

/** @type {(name: string) => SVGElement} */
export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  use.setAttribute("href", `static/icons.svg#${name}`);
  return fill(svg, use);
}

/**
 * A button, or with `href` a link, that shows only an icon.
 * @type {(name: string, label: string, attributes: Attributes) => HTMLElement}
 */
export function iconButton(name, label, attributes) {
  const tag = attributes.href ? "a.button.quiet" : "button.quiet";
  const button = el(tag, { "aria-label": label, title: label, ...attributes }, icon(name));
  button.classList.add(name);
  return button;
}

/**
 * A labelled drop-down list of [value, text] pairs.
 * @param {string} label
 * @param {Choice[]} options
 * @param {string | undefined} chosen
 * @param {(value: string) => void} onChange
 */
export function chooser(label, options, chosen, onChange) {
  const select = el(
    "select",
    { "aria-label": label, onchange: () => onChange(select.value) },
    options.map(([value, text]) => el("option", { value, selected: value === chosen }, text)),
  );
  return el("label.field", {}, el("span", {}, label), select);
}

/**
 * A labelled line of text, which counts once Enter is pressed or the focus leaves it.
 * @param {string} label
 * @param {string | undefined} value
 * @param {string} placeholder
 * @param {(value: string) => void} onChange
 */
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

/**
 * Buttons of which one is chosen, from [value, text] pairs.
 * @type {(options: Choice[], chosen: string, onChange: (value: string) => void) => HTMLElement}
 */
export function segments(options, chosen, onChange) {
  /** @param {Choice} choice */
  const button = ([value, text]) =>
    el("button", { "aria-pressed": value === chosen, onclick: () => onChange(value) }, text);
  return el("div.segments", {}, options.map(button));
}

/** @type {(title: Child, ...notes: Child[]) => HTMLElement} */
export function heading(title, ...notes) {
  return el("div.heading", {}, title, notes);
}

/**
 * @type {(label: string, checked: boolean, onChange: (checked: boolean) => void) => HTMLElement}
 */
export function checkbox(label, checked, onChange) {
  const onchange = () => onChange(input.checked);
  const input = el("input", { type: "checkbox", "data-name": label, checked, onchange });
  return el("label.check", {}, input, label);
}

/**
 * The key of a shortcut, or "" while the user types or holds a modifier.
 * @type {(event: KeyboardEvent) => string}
 */
export function shortcut(event) {
  const typing = targetOf(event).matches("input:not([type=checkbox]), select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return "";
  return event.key.length === 1 ? event.key.toLowerCase() : event.key;
}

/**
 * Clicks the control in `scope` whose `data-key` was pressed.
 * @type {(scope: Element | null, event: KeyboardEvent) => void}
 */
export function pressShortcut(scope, event) {
  const key = shortcut(event);
  const control = key && scope?.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!control) return;
  event.preventDefault();
  if (!event.repeat) control.click();
}

/** @type {Record<string, number[] | undefined>} */
export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/**
 * The child of a CSS grid that an arrow key leads to from `child`, if any.
 * @type {(child: Element, key: string) => HTMLElement | undefined}
 */
export function neighbour(child, key) {
  const grid = child.parentElement;
  if (!ARROWS[key] || !grid) return undefined;
  const [across, down] = ARROWS[key];
  const siblings = [...grid.querySelectorAll(":scope > *")];
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  return siblings[siblings.findIndex((each) => each === child) + across + down * columns];
}
