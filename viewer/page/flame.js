// The flame chart: time runs to the right, and a call lies below its caller.
//
// A row's boxes are in order of time, so drawing halves its way to the first one in view and past
// all that share a pixel. Its cost depends on the canvas, and not on the number of calls.
import { clamp, counted, find, freshContext, rem, resolveColour } from "./dom.js";
import { countPassing } from "./history.js";

/** @typedef {import("./recording.js").Recording} Recording */
/** @typedef {import("./recording.js").Span} Span */
/** @typedef {{ title: string, spans: Span[] }} Lane A thread's title, or one of its depths. */

const hueCount = 24;

/**
 * @param {number} amount
 * @param {string} clock
 */
export function amountText(amount, clock, digits = 4) {
  if (clock !== "nanosecond") return counted(Math.round(amount), clock);
  const power = clamp(Math.floor(Math.log10(amount) / 3), 0, 3);
  return `${Number((amount / 1000 ** power).toPrecision(digits))} ${["ns", "µs", "ms", "s"][power]}`;
}

/** @param {Span[]} spans */
function lanesOf(spans) {
  /** @type {Span[][][]} */
  const threads = [];
  for (const span of spans) ((threads[span.thread] ??= [])[span.depth] ??= []).push(span);
  const isAlone = Object.keys(threads).length === 1;
  return threads.flatMap((depths, thread) => [
    ...(isAlone ? [] : [{ title: `Thread ${thread}`, spans: [] }]),
    ...depths.map((row) => ({ title: "", spans: row })),
  ]);
}

export class FlameChart {
  #canvas = find("flame", HTMLCanvasElement);
  #detail = find("flame-detail", HTMLElement);
  /** @type {Lane[]} */ #lanes;
  /** @type {boolean[] | null} */ #matching = null; // By function.
  /** @type {{ lane: number, index: number, start: number }[]} */ #matches = [];
  /** @type {{ lane: number, index: number } | null} */ #chosen = null;
  /** @type {Record<string, string>} */ #colours = {};
  #whole = { start: Infinity, end: 0 };
  #view = { start: 0, length: 1, top: 0 };
  #laneHeight = 0;
  #recording;
  #clock;
  #nameOf;
  #onChoice;

  /**
   * @param {Recording} recording
   * @param {{ spans: Span[], clock: string, nameOf: (span: Span) => string,
   *   onChoice?: (span: Span) => void }} contents
   */
  constructor(recording, { spans, clock, nameOf, onChoice }) {
    this.#recording = recording;
    this.#clock = clock;
    this.#nameOf = nameOf;
    this.#onChoice = onChoice;
    this.#lanes = lanesOf(spans);
    for (const { start, end } of spans) {
      this.#whole = {
        start: Math.min(start, this.#whole.start),
        end: Math.max(end, this.#whole.end),
      };
    }
    if (spans.length === 0) this.#whole.start = 0;
    this.#listen();
    this.repaint();
    this.#look(0, Infinity);
    new ResizeObserver(() => this.repaint()).observe(this.#canvas);
  }

  #listen() {
    const canvas = this.#canvas;
    let dragged = 0;
    canvas.onpointerdown = (event) => {
      dragged = 0;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (event.buttons !== 1) return this.#describe(this.#boxAt(event) ?? this.#chosen);
      dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      this.#pan(-event.movementX, -event.movementY);
    };
    canvas.onclick = (event) => {
      const box = this.#boxAt(event);
      if (dragged > 4 || !box) return;
      this.#chosen = box;
      this.#zoomToChosen();
    };
    canvas.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        if (!event.ctrlKey && !event.metaKey) return this.#pan(event.deltaX, event.deltaY);
        this.#zoom(2 ** clamp(event.deltaY / 50, -1, 1), event.offsetX / canvas.clientWidth);
      },
      { passive: false },
    );

    /** @type {Record<string, () => void>} */
    const keys = {
      ArrowLeft: () => this.#moveChoice(0, -1),
      ArrowRight: () => this.#moveChoice(0, 1),
      ArrowUp: () => this.#moveChoice(-1, 0),
      ArrowDown: () => this.#moveChoice(1, 0),
      Enter: () => this.#zoomToChosen(),
      0: () => this.#look(0, Infinity),
      "+": () => this.#zoom(0.5),
      "=": () => this.#zoom(0.5),
      "-": () => this.#zoom(2),
    };
    canvas.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
      event.preventDefault();
      keys[event.key]();
    };
    find("zoom-in", HTMLElement).onclick = keys["+"];
    find("zoom-out", HTMLElement).onclick = keys["-"];
    find("zoom-reset", HTMLElement).onclick = keys["0"];
  }

  /** @param {boolean[] | null} matching Whether each function is searched for. */
  highlight(matching) {
    this.#matching = matching;
    this.#matches = this.#lanes
      .flatMap(({ spans }, lane) =>
        spans.flatMap(({ routine, start }, index) =>
          matching?.[routine] ? [{ lane, index, start }] : [],
        ),
      )
      .sort((a, b) => a.start - b.start);
    this.#draw();
  }

  /** Zooms to the first match that starts after the chosen box. */
  goToMatch() {
    const after = this.#spanOf(this.#chosen)?.start ?? -1;
    const boxes = this.#matches;
    this.#chosen = boxes.find((box) => box.start > after) ?? boxes[0] ?? null;
    if (!this.#chosen) this.#detail.textContent = "No call that matches has a box of its own.";
    this.#zoomToChosen();
  }

  /** @param {{ lane: number, index: number } | null} box */
  #spanOf(box) {
    return box && this.#lanes[box.lane].spans[box.index];
  }

  /** @param {MouseEvent} event */
  #boxAt({ offsetX, offsetY }) {
    const { start, length, top } = this.#view;
    const pixel = length / this.#canvas.clientWidth;
    const time = start + offsetX * pixel;
    const lane = Math.floor((offsetY + top) / this.#laneHeight) - 1;
    const spans = offsetY < this.#laneHeight ? [] : (this.#lanes[lane]?.spans ?? []);
    const index = countPassing(spans.length, (it) => spans[it].end < time - pixel / 2);
    return spans[index]?.start <= time + pixel ? { lane, index } : null;
  }

  /**
   * @param {number} down
   * @param {number} right
   */
  #moveChoice(down, right) {
    const from = this.#spanOf(this.#chosen);
    const direction = this.#chosen ? down : 1;
    let lane = (this.#chosen?.lane ?? -1) + direction;
    while (this.#lanes[lane]?.title) lane += direction;
    const spans = this.#lanes[lane]?.spans;
    if (!spans) return;
    const index =
      this.#chosen && down === 0
        ? this.#chosen.index + right
        : countPassing(spans.length, (it) => spans[it].end <= (from?.start ?? 0));
    this.#chosen = { lane, index: clamp(index, 0, spans.length - 1) };
    const { start, end } = spans[this.#chosen.index];
    const view = this.#view;
    this.#revealChosen();
    this.#look(
      end < view.start || start > view.start + view.length ? start : view.start,
      view.length,
    );
  }

  #revealChosen() {
    if (!this.#chosen) return;
    const top = this.#chosen.lane * this.#laneHeight;
    const room = this.#canvas.clientHeight - 2 * this.#laneHeight;
    this.#view.top = clamp(this.#view.top, top - room, top);
    this.#describe(this.#chosen);
  }

  #zoomToChosen() {
    const span = this.#spanOf(this.#chosen);
    if (!span) return;
    const length = span.end - span.start;
    this.#revealChosen();
    this.#look(span.start - 0.03 * length, 1.06 * length);
    this.#onChoice?.(span);
  }

  /** @param {number} factor */
  #zoom(factor, anchor = 0.5) {
    const { start, length } = this.#view;
    this.#look(start + anchor * length * (1 - factor), length * factor);
  }

  /**
   * @param {number} right In pixels.
   * @param {number} down
   */
  #pan(right, down) {
    const { start, length } = this.#view;
    this.#view.top += down;
    this.#look(start + (right * length) / this.#canvas.clientWidth, length);
  }

  /**
   * @param {number} start
   * @param {number} length
   */
  #look(start, length) {
    const view = this.#view;
    const whole = this.#whole;
    const height = (this.#lanes.length + 1) * this.#laneHeight;
    view.length = clamp(length, 4, whole.end - whole.start);
    view.start = clamp(start, whole.start, whole.end - view.length);
    view.top = clamp(view.top, 0, height - this.#canvas.clientHeight);
    this.#draw();
  }

  /** @param {Span} span */
  #label(span) {
    if (span.gathered === 0) return this.#nameOf(span);
    return `≈ ${this.#recording.routines[span.routine].name}: ${counted(span.gathered, "short call")}`;
  }

  /** @param {{ lane: number, index: number } | null} box */
  #describe(box) {
    const span = this.#spanOf(box);
    const amount = (/** @type {number} */ it) => amountText(it, this.#clock);
    this.#detail.textContent = span
      ? `${amount(span.end - span.start)}, after ${amount(span.start)}: ${this.#label(span)}`
      : "";
  }

  /** Draws after the theme or the size has changed. */
  repaint() {
    this.#laneHeight = Math.round(1.55 * rem());
    for (const name of ["ink", "faint", "ran", "panel", "shade", "next"]) {
      this.#colours[name] = resolveColour(`var(--${name})`);
    }
    for (let index = 0; index < hueCount; index++) {
      const hue = (210 + index * 105) % 360;
      this.#colours[index] = resolveColour(`light-dark(hsl(${hue} 65% 80%), hsl(${hue} 38% 32%))`);
    }
    this.#draw();
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    if (width === 0) return;
    const context = freshContext(this.#canvas, width, height);
    const laneHeight = this.#laneHeight;
    const first = Math.floor(this.#view.top / laneHeight);
    context.font = `${0.92 * rem()}px monospace`;
    context.textBaseline = "middle";
    for (
      let lane = first;
      lane < Math.min(this.#lanes.length, first + height / laneHeight);
      lane++
    ) {
      this.#drawLane(context, lane, (lane + 1) * laneHeight - this.#view.top, width);
    }
    this.#drawScale(context, width, height);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} lane
   * @param {number} y
   * @param {number} width
   */
  #drawLane(context, lane, y, width) {
    const { title, spans } = this.#lanes[lane];
    const { start, length } = this.#view;
    const colours = this.#colours;
    const height = this.#laneHeight - 1;
    const scale = width / length;
    const letter = context.measureText("m").width;
    context.fillStyle = colours.ink;
    context.fillText(title, 4, y + height / 2);

    const firstAfter = (/** @type {number} */ time) =>
      countPassing(spans.length, (it) => spans[it].end < time);
    for (let index = firstAfter(start); spans[index]?.start <= start + length; ) {
      const span = spans[index];
      const left = Math.max(0, (span.start - start) * scale);
      const size = Math.max(1, Math.min(width, (span.end - start) * scale) - left - 0.5);
      const next = Math.max(index + 1, firstAfter(start + (left + size) / scale));

      // A match must not hide behind others in its pixel.
      const matching = this.#matching;
      let isMatch = matching?.[span.routine];
      for (let other = index; matching && !isMatch && other < next; other++) {
        isMatch = matching[spans[other].routine];
      }
      context.fillStyle = matching && !isMatch ? colours.shade : colours[span.routine % hueCount];
      const inset = span.gathered > 0 ? 3 : 0;
      context.fillRect(left, y + inset, size, height - 2 * inset);
      context.fillStyle = matching && !isMatch ? colours.faint : colours.ink;
      if (isMatch) context.fillRect(left, y + height - 2, size, 2);
      const room = Math.floor((size - 6) / letter);
      if (room >= 3) {
        const label = this.#label(span);
        context.fillText(
          label.length > room ? `${label.slice(0, room - 1)}…` : label,
          left + 3,
          y + height / 2,
        );
      }
      if (this.#chosen?.lane === lane && this.#chosen.index >= index && this.#chosen.index < next) {
        context.strokeStyle = colours.next;
        context.lineWidth = 2;
        context.strokeRect(left + 1, y + 1, size - 2, height - 2);
      }
      index = next;
    }
  }

  /**
   * Times along the top, with a mark where a match starts at any depth; and a bar on each of two
   * edges for the share of the chart that is in view.
   * @param {CanvasRenderingContext2D} context
   * @param {number} width
   * @param {number} height
   */
  #drawScale(context, width, height) {
    const { start, length, top } = this.#view;
    const laneHeight = this.#laneHeight;
    context.fillStyle = this.#colours.panel;
    context.fillRect(0, 0, width, laneHeight);
    const least = Math.max(1, (length * 140) / width);
    const power = 10 ** Math.floor(Math.log10(least));
    const interval = power * ([1, 2, 5].find((it) => it * power >= least) ?? 10);
    context.fillStyle = this.#colours.faint;
    for (let tick = 0; tick <= length / interval; tick++) {
      const time = (Math.ceil(start / interval) + tick) * interval;
      const x = ((time - start) / length) * width;
      context.fillRect(x, 4, 1, laneHeight - 5);
      context.fillText(amountText(time, this.#clock, 12), x + 4, laneHeight / 2 + 1);
    }
    context.fillStyle = this.#colours.ran;
    const matches = this.#matches;
    const startingBy = (/** @type {number} */ x) =>
      countPassing(matches.length, (it) => matches[it].start < start + (x / width) * length);
    for (let x = 0; x < width; x += 4) {
      if (startingBy(x + 4) > startingBy(x)) context.fillRect(x, laneHeight - 6, 4, 6);
    }
    const whole = this.#whole.end - this.#whole.start;
    const tall = (this.#lanes.length + 1) * laneHeight;
    context.fillStyle = this.#colours.next;
    context.fillRect(
      ((start - this.#whole.start) / whole) * (width - 3),
      0,
      Math.max(3, (length / whole) * width),
      3,
    );
    if (tall > height)
      context.fillRect(width - 4, (top / tall) * height, 4, Math.max(8, (height * height) / tall));
  }
}
