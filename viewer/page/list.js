// A list of any length, of which only the rows in view exist. It works as a listbox: the arrow keys
// move a cursor, and Enter or a click chooses a row.
import { clamp, rem } from "./dom.js";
import { make, render } from "./sketch.js";

/** @typedef {import("./sketch.js").Sketch} Sketch */
/**
 * @typedef {object} ListOwner
 * @property {(index: number) => Sketch} row
 * @property {(index: number) => void} choose
 * @property {(index: number) => void} [point] Told -1 when nothing is pointed at.
 */

export class List {
  count = 0;
  emptyText = "";
  #cursor = 0;
  #pointed = -1;
  #drawnFrom = 0;

  // Measured only when they change, so that drawing never waits for a layout.
  #rowHeight = 1.5 * rem();
  #height = 0;
  #top = 0;

  #rows = Object.assign(document.createElement("div"), { className: "rows" });
  /** @type {[number, number] | null} */ #revealed = null;
  #element;
  #owner;

  /**
   * @param {HTMLElement} element
   * @param {ListOwner} owner
   */
  constructor(element, owner) {
    this.#element = element;
    this.#owner = owner;
    this.#height = element.clientHeight;
    element.tabIndex = 0;
    element.role = "listbox";
    element.append(this.#rows);
    element.onscroll = () => {
      if (Math.abs(element.scrollTop - this.#top) < 1) return;
      this.#top = element.scrollTop;
      this.draw();
    };
    element.onmousemove = (event) => this.#point(this.#indexOf(event));
    element.onmouseleave = element.onblur = () => this.#point(-1);
    element.onkeydown = (event) => this.#press(event);
    element.onclick = (event) => {
      const index = this.#indexOf(event);
      if (index < 0 || !getSelection()?.isCollapsed) return;
      owner.choose((this.#cursor = index));

      // Someone who clicks expects the arrow keys to go on stepping.
      element.blur();
    };
    new ResizeObserver(() => {
      this.#rowHeight = 1.5 * rem();
      this.#height = element.clientHeight;
      if (this.#revealed) this.reveal(...this.#revealed);
      this.draw();
    }).observe(element);
  }

  /** @param {Event} event */
  #indexOf(event) {
    const row = event.target instanceof Element ? event.target.closest(".row") : null;
    return row ? this.#drawnFrom + [...this.#rows.children].indexOf(row) : -1;
  }

  /** @param {number} index */
  #point(index) {
    if (index !== this.#pointed) this.#owner.point?.((this.#pointed = index));
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const page = Math.floor(this.#height / this.#rowHeight);
    const distance = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page }[event.key];
    if (this.count === 0 || (distance === undefined && event.key !== "Enter")) return;
    event.preventDefault();
    this.#cursor = clamp(this.#cursor + (distance ?? 0), 0, this.count - 1);
    if (distance === undefined) return this.#owner.choose(this.#cursor);
    this.reveal(this.#cursor);
    this.#point(this.#cursor);
    this.draw();
  }

  /**
   * Scrolls to a row, at the next `draw`; and to a second one, if both fit.
   * @param {number} index
   */
  reveal(index, also = index) {
    const room = this.#height / this.#rowHeight;
    const margin = room > 8 ? 1 : 0;
    const both = also >= 0 && Math.abs(index - also) + 1 + 2 * margin <= room ? also : index;
    const from = Math.min(index, both) - margin;
    const to = Math.max(index, both) + 1 + margin;
    const first = this.#top / this.#rowHeight;
    this.#cursor = index;
    this.#revealed = [index, also];
    if (from < first || to > first + room) this.#top = ((from + to - room) / 2) * this.#rowHeight;
  }

  draw() {
    const height = this.#rowHeight;
    this.#top = clamp(this.#top, 0, this.count * height - this.#height);
    const from = (this.#drawnFrom = Math.max(0, Math.floor(this.#top / height) - 2));
    const to = Math.min(this.count, from + Math.ceil(this.#height / height) + 5);
    const rows = [];
    for (let index = from; index < to; index++) {
      const row = this.#owner.row(index);
      row.attributes.role = "option";
      row.attributes.id = `${this.#element.id}-${index}`;
      if (index === this.#cursor) row.attributes.class += " cursor";
      rows.push(row);
    }
    this.#rows.style.padding = `${from * height}px 0 ${(this.count - to) * height}px`;
    render(this.#rows, ...(this.count > 0 ? rows : [make("p", "empty", this.emptyText)]));
    this.#element.setAttribute("aria-activedescendant", `${this.#element.id}-${this.#cursor}`);
    queueMicrotask(() => {
      if (Math.abs(this.#element.scrollTop - this.#top) >= 1) this.#element.scrollTop = this.#top;
    });
  }
}
