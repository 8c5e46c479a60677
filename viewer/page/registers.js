// The registers, each with its role and who must save it; and the program's output.
import { find } from "./dom.js";
import { classes, make, render, valueButton } from "./sketch.js";
import { unknownText } from "./recording.js";

/** @typedef {import("./recording.js").Recording} Recording */

const saverNames = ["caller", "callee", "nobody"];

export class RegisterPanel {
  #element = find("registers", HTMLElement);
  #showsAll = find("all-registers", HTMLInputElement);
  #step = 0;
  #recording;
  #go;

  /**
   * @param {Recording} recording
   * @param {(step: number) => void} go
   */
  constructor(recording, go) {
    this.#recording = recording;
    this.#go = go;
    this.#showsAll.onchange = () => this.show(this.#step);
  }

  /** @param {number} step */
  show(step) {
    this.#step = step;
    const rows = this.#recording.registers.flatMap(({ name, role, saver, isUsed }, id) => {
      if (!isUsed && !this.#showsAll.checked) return [];
      const { text, since } = this.#recording.register(id, step);
      const isKnown = text !== unknownText;
      const value = valueButton(text, () => this.#go(since));
      const state = classes({ changed: step > 0 && since === step && isKnown, unset: !isKnown });
      const facts = [saverNames[saver], role].map((fact) =>
        make("td", { class: "role", title: fact }, fact),
      );
      return make("tr", state, make("th", "", name), make("td", "", value), ...facts);
    });
    const headings = ["", "Value", "Saved by", "Role"].map((text) => make("th", "", text));
    render(
      this.#element,
      make("table", "", make("thead", "", make("tr", "", ...headings)), make("tbody", "", ...rows)),
    );
    const changed = rows.find((row) => row.attributes.class === "changed")?.element;
    queueMicrotask(() => {
      const panel = this.#element;
      if (!changed) return;
      const above = changed.offsetTop - changed.offsetHeight - panel.scrollTop;
      const below = above + 2 * changed.offsetHeight - panel.clientHeight;
      if (above < 0 || below > 0) panel.scrollTop += above < 0 ? above : below;
    });
  }
}

/**
 * @param {Recording} recording
 * @param {number} step
 */
export function showOutput(recording, step) {
  const mostBytes = 8 << 10;
  const { isCut, old, fresh } = recording.output(step, mostBytes);
  const element = find("output", HTMLElement);
  const before = (isCut ? "[earlier output is at earlier steps]\n" : "") + old;
  const was = element.textContent;
  render(element, before, make("mark", "", fresh));
  if (was === before + fresh) return;
  queueMicrotask(() => {
    element.scrollTop = element.scrollHeight;
  });
}
