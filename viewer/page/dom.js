// Small helpers for the document, for numbers and for canvases.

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
  const probe = document.body.appendChild(document.createElement("i"));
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
