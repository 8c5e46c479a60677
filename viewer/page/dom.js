// Making elements. Text from a recording only ever becomes a text node, so it is never markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 */
export function find(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no ${id}`);
  return element;
}

/**
 * A value that leads somewhere.
 * @param {string} text
 * @param {string} key Tells it from the others when its panel is drawn again.
 * @param {() => void} act
 */
export function valueButton(text, key, act, title = "Go to the step that wrote this") {
  const button = make("button", "value", text);
  button.dataset.key = key;
  button.title = title;
  button.onclick = act;
  return button;
}

/**
 * Replaces a panel's contents, and keeps the keyboard's place in it.
 * @param {HTMLElement} panel
 * @param {Node} contents
 */
export function refill(panel, contents) {
  const focused = document.activeElement;
  const key = focused instanceof HTMLElement && panel.contains(focused) && focused.dataset.key;
  panel.replaceChildren(contents);
  if (!key) return;
  const same = panel.querySelector(`[data-key="${key}"]`);
  (same instanceof HTMLElement ? same : panel).focus({ preventScroll: true });
}

/** @param {Record<string, unknown>} wanted */
export function classes(wanted) {
  return Object.keys(wanted)
    .filter((name) => wanted[name])
    .join(" ");
}

/** @param {number} address */
export function hex(address) {
  return `0x${address.toString(16)}`;
}

const grouped = new Intl.NumberFormat("en");

/**
 * "1,024 calls".
 * @param {number} count
 */
export function counted(count, noun = "") {
  return grouped.format(count) + (noun && ` ${noun}${count === 1 ? "" : "s"}`);
}

/**
 * @param {number} value
 * @param {number} lowest
 * @param {number} highest
 */
export function clamp(value, lowest, highest) {
  return Math.max(lowest, Math.min(value, highest));
}

/** The size of the page's text, in pixels. */
export function rem() {
  return parseFloat(getComputedStyle(document.documentElement).fontSize);
}

/**
 * The theme's value for a CSS colour, which a canvas cannot work out itself.
 * @param {string} colour
 */
export function resolveColour(colour) {
  const probe = document.body.appendChild(make("i", ""));
  probe.style.cssText = `display: none; color: ${colour}`;
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

/**
 * Clears a canvas, and sizes it so that a unit is a CSS pixel.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshContext(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}
