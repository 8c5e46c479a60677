// The stack as frames of labelled slots, with high addresses at the top; then the objects that
// they point to, and the globals.
import { drawArrows } from "./arrows.js";
import { clamp, counted, find, hex } from "./dom.js";
import { classes, make, render, valueButton } from "./sketch.js";
import { Condition, globalFrame } from "./recording.js";

/** @typedef {import("./sketch.js").Sketch} Sketch */
/** @typedef {import("./recording.js").Recording} Recording */
/** @typedef {import("./recording.js").Slot} Slot */

const outermostFrames = 1;
const innermostFrames = 6;
const framesPerClick = 25;
const mostObjects = 24;
const mostGlobals = 64;
const bytesPerLine = 8;
const linesPerClick = 16;
const machineLabels = ["saved register", "canary", "temporary", "padding", "reserved"];

/** @param {Int16Array} bytes */
function dump(bytes) {
  const digits = Array.from(bytes, (byte) =>
    byte < 0 ? "??" : byte.toString(16).padStart(2, "0"),
  );
  const characters = Array.from(bytes, (byte) =>
    byte >= 32 && byte < 127 ? String.fromCharCode(byte) : "·",
  );
  return `${digits.join(" ").padEnd(3 * bytesPerLine)} ${characters.join("")}`;
}

/**
 * Lines then break between a struct's members, and not inside one.
 * @param {string} value
 */
function withMembersWhole(value) {
  return value.startsWith("{") ? value.replaceAll(" = ", "\u00a0=\u00a0") : value;
}

export class StackPanel {
  #element = find("stack", HTMLElement);
  #showsBytes = find("bytes", HTMLInputElement);
  #isSimple = find("simple", HTMLInputElement);
  #extraFrames = 0;
  /** @type {Map<number, number>} */ #extraLines = new Map();
  #step = 0;
  #recording;
  #go;

  /** What is on the screen. */
  /** @type {{ slot: Slot, row: Sketch }[]} */ #shown = [];
  /** @type {Map<number, Sketch>} */ #graves = new Map();
  /** @type {{ name: string, value: number }[]} */ #pointers = [];

  /**
   * @param {Recording} recording
   * @param {(step: number) => void} go
   */
  constructor(recording, go) {
    this.#recording = recording;
    this.#go = go;
    this.#showsBytes.onchange = this.#isSimple.onchange = () => this.show(this.#step);
    new ResizeObserver(() => this.show(this.#step)).observe(this.#element, { box: "border-box" });
  }

  /** @param {number} step */
  show(step, follows = true) {
    const recording = this.#recording;
    if (step !== this.#step) this.#extraFrames = Math.min(this.#extraFrames, framesPerClick);
    this.#step = step;
    this.#shown = [];
    this.#graves.clear();
    this.#pointers = [recording.framePointer, recording.stackPointer]
      .filter((id) => id >= 0)
      .map((id) => ({
        name: recording.registers[id].name,
        value: Number(recording.register(id, step).text),
      }));
    find("thread", HTMLElement).textContent =
      recording.threadCount > 1 ? `of thread ${recording.steps.thread[step]}` : "";

    const frames = this.#frames();
    const otherThreads = this.#framesOfOtherThreads();
    const globals = this.#globals();
    const objects = this.#objects();
    const isNarrow = this.#shown.every(({ slot }) => slot.address < 2 ** 32);
    render(
      find("frames", HTMLElement),
      make("div", classes({ narrow: isNarrow }), ...frames, ...this.#deadFrames()),
      make(
        "div",
        classes({ beside: true, narrow: isNarrow }),
        ...otherThreads,
        ...objects,
        ...globals,
      ),
    );
    if (follows) this.#scrollTo(frames[frames.length - 1]);
    this.#addArrows();
  }

  #frames() {
    const { frames, steps } = this.#recording;
    const active = steps.frame[this.#step];
    if (active === globalFrame) return [make("p", "empty", "No call is open.")];
    const depth = frames.depth[active];
    const wanted = innermostFrames + this.#extraFrames;
    const hidden = depth > wanted + outermostFrames + 1 ? depth - wanted - outermostFrames : 0;
    const boxes = [];
    for (let frame = active; frame !== globalFrame; frame = frames.caller[frame]) {
      const level = frames.depth[frame];
      if (level <= outermostFrames || level > outermostFrames + hidden) {
        boxes.push(this.#frame(frame, frame === active));
      } else if (level === outermostFrames + 1) {
        boxes.push(
          this.#more(`${counted(hidden)} more frames`, () => {
            this.#extraFrames += framesPerClick;
          }),
        );
      }
    }
    return boxes.reverse();
  }

  /** Those that this thread points into. */
  #framesOfOtherThreads() {
    const mostFrames = 4;
    const { frames, steps } = this.#recording;
    const reached = this.#shown
      .flatMap(({ slot }) => slot.links)
      .filter(({ frame, isDead }) => frame !== globalFrame && !isDead)
      .map(({ frame }) => frame)
      .filter((frame) => frames.thread[frame] !== steps.thread[this.#step]);
    return [...new Set(reached)]
      .slice(0, mostFrames)
      .flatMap((frame) => [
        make("h3", "", `In thread ${frames.thread[frame]}`),
        this.#frame(frame, false),
      ]);
  }

  /**
   * @param {string} text
   * @param {() => void} widen
   */
  #more(text, widen) {
    const button = valueButton(
      `… ${text} …`,
      () => {
        widen();
        this.show(this.#step, false);
      },
      "Show more",
    );
    button.attributes.class = "more";
    return button;
  }

  /**
   * @param {number} frame
   * @param {boolean} isActive
   */
  #frame(frame, isActive) {
    const recording = this.#recording;
    const { begin, isStepped, depth } = recording.frames;
    const isWanted = (/** @type {Slot} */ { label, condition }) =>
      !this.#isSimple.checked ||
      !machineLabels.includes(label) ||
      condition === Condition.overwritten;
    const slots = recording
      .slotsOf(frame, this.#step)
      .map((id) => recording.slot(id, this.#step))
      .filter(isWanted)
      .sort((a, b) => b.address - a.address);
    const call = valueButton(
      recording.callText(frame),
      () => this.#go(begin[frame]),
      "Go to this call",
    );
    const state = [
      isActive && "active",
      !isStepped[frame] && "not stepped",
      `depth ${depth[frame]}`,
    ];
    const caption = make(
      "div",
      "caption",
      call,
      make("small", "", state.filter(Boolean).join(" · ")),
    );
    const rows = slots.flatMap((slot, index) => {
      const row = this.#slot(slot, this.#position(slot, isActive ? slots : []));
      return slot.zone && slot.zone !== slots[index - 1]?.zone
        ? [make("div", "zone", `↓ ${slot.zone}`), row]
        : row;
    });
    return make("div", classes({ frame: true, active: isActive }), caption, ...rows);
  }

  /**
   * The registers that point at a slot. Failing that, in the active frame, how its code reaches it.
   * @param {Slot} slot
   * @param {Slot[]} activeSlots
   */
  #position({ address, size }, activeSlots) {
    if (address === 0) return make("span", "offset");
    const here = this.#pointers.filter(({ value }) => value >= address && value < address + size);
    if (here.length > 0)
      return make("span", "pointers", `◀ ${here.map((it) => it.name).join(" ")}`);
    const base = this.#pointers.find(({ value }) =>
      activeSlots.some((it) => value >= it.address && value <= it.address + it.size),
    );
    const distance = Math.abs(address - (base?.value ?? 0));
    if (!base || distance >= 2 ** 28) return make("span", "offset");
    const sign = address < base.value ? "-" : "+";
    const isRiscV = this.#pointers.at(-1)?.name === "sp";
    return make(
      "span",
      "offset",
      isRiscV
        ? `${address - base.value}(${base.name})`
        : base.name + sign + (distance < 10 ? distance : hex(distance)),
    );
  }

  #globals() {
    const recording = this.#recording;
    const slots = recording
      .slotsOf(globalFrame, this.#step)
      .map((id) => recording.slot(id, this.#step));
    const isCut = slots.length > mostGlobals;
    if (isCut) slots.sort((a, b) => b.since - a.since).splice(mostGlobals);
    const title = isCut ? `Globals: the ${mostGlobals} that changed last` : "Globals";
    return this.#section(
      title,
      slots.sort((a, b) => b.address - a.address),
    );
  }

  /** Those that the slots on the screen lead to, nearest first. */
  #objects() {
    /** @type {Map<number, Slot>} */
    const objects = new Map();
    const queue = this.#shown.map(({ slot }) => slot);
    for (const { links } of queue) {
      for (const { object } of links) {
        if (object < 0 || objects.has(object) || objects.size >= mostObjects) continue;
        const slot = this.#recording.slot(object, this.#step);
        objects.set(object, slot);
        queue.push(slot);
      }
    }
    const all = [...objects.values()].sort((a, b) => b.address - a.address);
    const heap = all.filter(({ label }) => label === "heap");
    const rest = all.filter((it) => it.label !== "heap" && it.condition !== Condition.unset);
    const bound = objects.size < mostObjects ? "" : `: the nearest ${mostObjects} objects`;
    return [...this.#section(`Heap${bound}`, heap), ...this.#section(`Elsewhere${bound}`, rest)];
  }

  /**
   * @param {string} title
   * @param {Slot[]} slots
   */
  #section(title, slots) {
    if (slots.length === 0) return [];
    const rows = slots.map((slot) => this.#slot(slot, make("span", "")));
    const boxes = slots[0].label === "heap" ? rows.map((row) => [row]) : [rows];
    return [make("h3", "", title), ...boxes.map((box) => make("div", "frame", ...box))];
  }

  /** Frames that have ended, and that something still points into. */
  #deadFrames() {
    const recording = this.#recording;
    for (const { frame, isDead } of this.#shown.flatMap(({ slot }) => slot.links)) {
      if (!isDead || frame === globalFrame || this.#graves.has(frame)) continue;
      const end = recording.frames.end[frame];
      const call = valueButton(
        recording.callText(frame),
        () => this.#go(end),
        "Go to the end of this call",
      );
      const caption = make(
        "div",
        "caption",
        call,
        make("small", "", `dead since step ${counted(end)}`),
      );
      this.#graves.set(frame, make("div", "frame dead", caption));
    }
    return this.#graves.values();
  }

  /**
   * @param {Slot} slot
   * @param {Sketch} position
   */
  #slot(slot, position) {
    const step = this.#step;
    const recording = this.#recording;
    const unset = slot.condition === Condition.unset;
    const isWritten = slot.address
      ? recording.lastWrite(slot, step, step) >= 0
      : slot.since === step;
    const value = unset
      ? make("span", "value", slot.value)
      : valueButton(withMembersWhole(slot.value), () =>
          this.#goToWrite(slot, slot.since, slot.links.length > 0 && !slot.value.startsWith("0x")),
        );
    const isObject = slot.label === "heap" || slot.label === "pointed to";
    const isBare = !slot.name && !slot.value && !isObject;
    const label =
      (this.#isSimple.checked && slot.name && slot.type.replaceAll("std::", "")) || slot.label;
    const title = [
      make("span", "name", isObject ? slot.type : slot.name),
      " ",
      make("span", "label", isBare ? `${slot.label}, ${counted(slot.size, "byte")}` : label),
    ];
    const kind = slot.label.replace(/\W+/g, "-");
    const wrong = slot.condition >= Condition.overwritten;
    const row = make(
      "div",
      classes({ slot: true, [kind]: true, unset, wrong, changed: step > 0 && isWritten }),
      make("span", "address", slot.where || hex(slot.address)),
      make("span", "", ...(slot.label === "saved register" ? title.reverse() : title)),
      make(
        "span",
        classes({ long: slot.value.length > 64 }),
        value,
        " ",
        make("span", "remark", slot.remark),
      ),
      position,
    );
    row.attributes.title = `${slot.type && `${slot.type}, `}${counted(slot.size, "byte")}`;
    if (this.#showsBytes.checked && slot.address) row.children.push(this.#bytes(slot));
    this.#shown.push({ slot, row });
    return row;
  }

  /**
   * @param {{ address: number, size: number }} range
   * @param {number} changed When its text last did, which may have been by a write elsewhere.
   */
  #goToWrite(range, changed, showsOtherMemory = false) {
    const written = range.address ? this.#recording.lastWrite(range, this.#step) : -1;
    this.#go(written < 0 || (showsOtherMemory && changed > written) ? changed : written);
  }

  /** @param {Slot} slot */
  #bytes(slot) {
    const wanted = bytesPerLine * (linesPerClick / 4 + (this.#extraLines.get(slot.id) ?? 0));
    const size = Math.min(slot.size, wanted);
    const bytes = this.#recording.bytes({ address: slot.address, size }, this.#step);
    const lines = [];
    for (let offset = 0; offset < size; offset += bytesPerLine) {
      const line = { address: slot.address + offset, size: Math.min(bytesPerLine, size - offset) };
      const text = `${`+${offset}`.padStart(13)}  ${dump(bytes.subarray(offset, offset + line.size))}`;
      lines.push(valueButton(text, () => this.#goToWrite(line, this.#step)));
    }
    if (size < slot.size) {
      lines.push(
        this.#more(`${counted(slot.size - size)} more bytes`, () => {
          this.#extraLines.set(slot.id, (this.#extraLines.get(slot.id) ?? 0) + linesPerClick);
        }),
      );
    }
    return make("div", "bytes", ...lines);
  }

  /**
   * Keeps the active frame in view; and if there is room, a slot that has just changed, and what
   * the frame points to.
   * @param {Sketch} active
   */
  #scrollTo(active) {
    const panel = this.#element;
    const margin = 8;
    const changed = this.#shown.findLast(({ row }) => row.attributes.class.includes("changed"));
    let top = panel.scrollTop;
    const reached = this.#shown
      .filter(({ row }) => active.children.includes(row))
      .flatMap(({ slot }) => slot.links.flatMap((link) => this.#targetOf(link) ?? []))
      .filter((row) => !row.attributes.class.includes("pointed-to"));
    for (const { element } of [
      ...reached,
      ...this.#graves.values(),
      changed?.row ?? active,
      active,
    ]) {
      const { offsetTop, offsetHeight } = element ?? panel;
      const lowest = offsetTop + offsetHeight + margin - panel.clientHeight;
      top = clamp(top, Math.min(lowest, offsetTop - margin), Math.max(lowest, offsetTop - margin));
    }
    panel.scrollTop = top;
  }

  /** @param {import("./recording.js").Link} link */
  #targetOf({ isDead, frame, object, target }) {
    if (object >= 0) return this.#shown.find(({ slot }) => slot.id === object)?.row;
    if (isDead) return this.#graves.get(frame);
    return this.#shown.find(
      ({ slot: { address, size, value } }) => value && target >= address && target < address + size,
    )?.row;
  }

  #addArrows() {
    const mostArrows = 60;
    const memory = find("memory", HTMLElement);
    const place = (/** @type {Sketch} */ { element = memory }) => ({
      left: element.offsetLeft,
      right: element.offsetLeft + element.offsetWidth,
      middle: element.offsetTop + Math.min(element.offsetHeight, 24) / 2,
    });
    const arrows = this.#shown.flatMap(({ slot, row }) =>
      slot.links.flatMap((link) => {
        const target = this.#targetOf(link);
        const alive = slot.label === "saved register" ? "chain" : "pointer";
        const kind = link.isDead ? "dangling" : alive;
        return target ? [{ from: place(row), to: place(target), kind }] : [];
      }),
    );
    const margin = parseFloat(getComputedStyle(memory).paddingRight);
    render(find("arrows", Element), ...drawArrows(arrows.slice(0, mostArrows), margin));
  }
}
