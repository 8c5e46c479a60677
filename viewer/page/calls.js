// Every call as a tree, which a search narrows. A result shows once its call has returned.
import { counted, find } from "./dom.js";
import { classes, make } from "./sketch.js";
import { countPassing } from "./history.js";
import { List } from "./list.js";
import { globalFrame } from "./recording.js";

/** @typedef {import("./recording.js").Recording} Recording */

export class CallPanel {
  /** The frames that are listed, by thread and then by time. */
  /** @type {number[]} */ #listed = [];
  /** @type {string[] | undefined} */ #searchable;
  #search = find("search", HTMLInputElement);
  #step = 0;
  #recording;
  #list;

  /**
   * @param {Recording} recording
   * @param {(step: number) => void} go
   */
  constructor(recording, go) {
    const { begin } = (this.#recording = recording).frames;
    this.#list = new List(find("calls", HTMLElement), {
      row: (index) => this.#row(this.#listed[index]),
      choose: (index) => go(begin[this.#listed[index]]),
    });
    this.#list.emptyText = "No call matches.";
    this.#search.oninput = () => {
      this.#narrow();
      this.show(this.#step);
    };
    this.#search.onkeydown = (event) => {
      const frame = this.#listed.find((it) => begin[it] > this.#step) ?? this.#listed[0];
      if (event.key === "Enter" && frame !== undefined) go(begin[frame]);
    };
    this.#narrow();
  }

  #narrow() {
    const recording = this.#recording;
    const { thread } = recording.frames;
    const words = this.#search.value.trim().toLowerCase();
    if (words) {
      this.#searchable ??= thread.map((_, frame) => recording.callText(frame, true).toLowerCase());
    }
    this.#listed = [];
    for (let frame = globalFrame + 1; frame < thread.length; frame++) {
      if (!words || this.#searchable?.[frame].includes(words)) this.#listed.push(frame);
    }
    if (recording.threadCount > 1) this.#listed.sort((a, b) => thread[a] - thread[b]);
    this.#list.count = this.#listed.length;
    find("matches", HTMLElement).textContent = counted(this.#listed.length, "call");
  }

  /** @param {number} step */
  show(step) {
    const { steps, frames } = this.#recording;
    const { thread, begin } = frames;
    const active = steps.frame[(this.#step = step)];
    const listed = this.#listed;
    const lastWhere = (/** @type {(frame: number) => boolean} */ isEarly) =>
      countPassing(listed.length, (index) => {
        const order = thread[listed[index]] - thread[active];
        return order < 0 || (order === 0 && isEarly(listed[index]));
      }) - 1;
    if (active !== globalFrame) {
      const latest = lastWhere((frame) => begin[frame] <= step);
      this.#list.reveal(
        Math.max(0, latest),
        lastWhere((frame) => frame <= active),
      );
    }
    this.#list.draw();
  }

  /** @param {number} frame */
  #row(frame) {
    const deepestDrawn = 8;
    const recording = this.#recording;
    const { begin, end, depth, thread } = recording.frames;
    const next = recording.steps.frame[this.#step] === frame;
    const ran = end[frame] === this.#step;
    const future = begin[frame] > this.#step;
    const open = !future && end[frame] > this.#step;
    const level = depth[frame] - 1;
    const lead =
      (level > deepestDrawn ? `depth ${depth[frame]} │ ` : "│ ".repeat(level)) +
      (level === 0 && recording.threadCount > 1 ? `thread ${thread[frame]}: ` : "");
    const hasResult = end[frame] <= this.#step || this.#search.value !== "";
    return make(
      "div",
      classes({ row: true, next, ran, future, open }),
      make("span", "mark", next ? "▶" : open || future ? "" : "✓"),
      make("span", "text", make("span", "address", lead), recording.callText(frame, hasResult)),
    );
  }
}
