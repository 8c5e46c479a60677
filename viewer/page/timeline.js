// The depth of the stack over the whole recording, as a slider.
import { clamp, find, freshContext, resolveColour } from "./dom.js";

/** @typedef {import("./recording.js").Recording} Recording */

export class Timeline {
  #canvas = find("timeline", HTMLCanvasElement);
  #backdrop = document.createElement("canvas");
  #colour = "";
  #step = 0;
  #recording;

  /**
   * @param {Recording} recording
   * @param {(step: number) => void} go
   */
  constructor(recording, go) {
    const canvas = this.#canvas;
    this.#recording = recording;
    canvas.ariaValueMax = String(recording.last);
    canvas.onpointermove = canvas.onpointerdown = (event) => {
      if (event.buttons !== 1) return;
      canvas.setPointerCapture(event.pointerId);
      go(Math.floor((event.offsetX / canvas.clientWidth) * (recording.last + 1)));
    };
    canvas.onkeydown = (event) => {
      const direction = { PageUp: -1, PageDown: 1 }[event.key];
      if (direction) go(this.#step + direction * Math.ceil(recording.last / 20));
    };
    new ResizeObserver(() => this.repaint()).observe(canvas);
  }

  /** Draws what is the same at every step. */
  repaint() {
    const { steps, frames, notes, last, endedWell } = this.#recording;
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    if (width === 0) return;
    freshContext(this.#canvas, width, height);
    const context = freshContext(this.#backdrop, width, height);
    const deepest = frames.depth.reduce((most, depth) => Math.max(most, depth), 1);
    const stepsPerPixel = (last + 1) / width;
    context.fillStyle = resolveColour("color-mix(in srgb, var(--next) 40%, var(--panel))");
    for (let x = 0; x < width; x++) {
      let depth = 0;
      for (let step = Math.floor(x * stepsPerPixel); step < (x + 1) * stepsPerPixel; step++) {
        depth = Math.max(depth, frames.depth[steps.frame[step]] ?? 0);
      }
      context.fillRect(x, 0, 1, (depth / deepest) * (height - 4));
    }

    context.fillStyle = resolveColour("var(--wrong)");
    context.font = "bold 16px sans-serif";
    context.textAlign = "center";
    const wrong = notes.filter((note) => note.isFinding).map((note) => note.step);
    for (const step of endedWell ? wrong : [...wrong, last]) {
      context.fillText("⚠", clamp((step + 0.5) / stepsPerPixel, 8, width - 8), height - 4);
    }
    this.#colour = resolveColour("var(--ink)");
    this.show(this.#step);
  }

  /** @param {number} step */
  show(step) {
    const canvas = this.#canvas;
    canvas.ariaValueNow = String((this.#step = step));
    const context = canvas.getContext("2d");
    if (!context || !this.#colour) return;
    const { width, height } = canvas;
    const thickness = 3 * devicePixelRatio;
    const x = ((step + 0.5) / (this.#recording.last + 1)) * width - thickness / 2;
    context.resetTransform();
    context.clearRect(0, 0, width, height);
    context.drawImage(this.#backdrop, 0, 0);
    context.fillStyle = this.#colour;
    context.fillRect(clamp(x, 0, width - thickness), 0, thickness, height);
  }
}
