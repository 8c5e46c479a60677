// Panels describe what they want to show as sketches, and `render` changes only what differs from
// the last one. Making the elements afresh at each step costs the browser three times as much.
//
// Text only ever becomes a text node or an attribute's value, so it is never taken for markup.

/**
 * @typedef {object} Sketch
 * @property {string} tag
 * @property {Record<string, string>} attributes
 * @property {(Sketch | string)[]} children
 * @property {() => void} [act] What a click does.
 * @property {HTMLElement} [element] Once it is rendered.
 */

const svgTags = ["svg", "g", "path", "circle"];

/** @type {WeakMap<Element, (Sketch | string)[]>} */
const rendered = new WeakMap();

/**
 * @param {string} tag
 * @param {string | Record<string, string>} attributes Or just the class.
 * @param {...(Sketch | string)} children
 * @returns {Sketch}
 */
export function make(tag, attributes, ...children) {
  return {
    tag,
    attributes: typeof attributes === "string" ? { class: attributes } : attributes,
    children,
  };
}

/** @param {Record<string, unknown>} wanted */
export function classes(wanted) {
  return Object.keys(wanted)
    .filter((name) => wanted[name])
    .join(" ");
}

/**
 * A value that leads somewhere.
 * @param {string} text
 * @param {() => void} act
 * @returns {Sketch}
 */
export function valueButton(text, act, title = "Go to the step that wrote this") {
  return { ...make("button", { class: "value", title }, text), act };
}

/**
 * @param {Node | null} node
 * @param {Sketch | string | undefined} old What `node` shows now.
 * @param {Sketch | string} wanted
 */
function update(node, old, wanted) {
  if (typeof wanted === "string") {
    if (!node || typeof old !== "string") return document.createTextNode(wanted);
    if (old !== wanted) node.nodeValue = wanted;
    return node;
  }
  const kept = typeof old === "object" && old.tag === wanted.tag ? old : undefined;
  const space = svgTags.includes(wanted.tag) ? "2000/svg" : "1999/xhtml";
  const element = /** @type {HTMLElement} */ (
    kept ? node : document.createElementNS(`http://www.w3.org/${space}`, wanted.tag)
  );
  updateAttributes(element, kept?.attributes ?? {}, wanted.attributes);
  if (wanted.act || kept?.act) element.onclick = wanted.act ?? null;
  updateChildren(element, kept?.children ?? [], wanted.children);
  return (wanted.element = element);
}

/**
 * @param {Element} element
 * @param {Record<string, string>} old
 * @param {Record<string, string>} wanted
 */
function updateAttributes(element, old, wanted) {
  for (const name in old) {
    if (!(name in wanted)) element.removeAttribute(name);
  }
  for (const name in wanted) {
    if (wanted[name] !== (old[name] ?? "")) element.setAttribute(name, wanted[name]);
  }
}

/**
 * @param {Element} parent
 * @param {(Sketch | string)[]} old
 * @param {(Sketch | string)[]} wanted
 */
function updateChildren(parent, old, wanted) {
  let node = parent.firstChild;
  wanted.forEach((sketch, index) => {
    const next = node?.nextSibling ?? null;
    const updated = update(node, old[index], sketch);
    if (!node) parent.append(updated);
    else if (updated !== node) node.replaceWith(updated);
    node = next;
  });
  for (let surplus = old.length - wanted.length; surplus > 0; surplus--) parent.lastChild?.remove();
}

/**
 * @param {Element} parent Nothing else may change its children.
 * @param {...(Sketch | string)} sketches
 */
export function render(parent, ...sketches) {
  const hadFocus = parent.contains(document.activeElement);
  if (!rendered.has(parent)) parent.replaceChildren();
  updateChildren(parent, rendered.get(parent) ?? [], sketches);
  rendered.set(parent, sketches);

  // The keyboard must not lose its place along with a button that has gone.
  if (hadFocus && !parent.contains(document.activeElement)) {
    /** @type {HTMLElement | null} */ (parent.closest("[tabindex]"))?.focus({
      preventScroll: true,
    });
  }
}
