// A page's data, indexed. There may be millions of steps, so their records stay as bytes, and only
// what is on the screen is ever decoded.
//
// Step 0 is the state in which the recording starts; step N is the state after N instructions.
import { Changes, countPassing } from "./history.js";
import { Cursor, Tag } from "./records.js";

/**
 * @typedef {{ name: string, role: string, saver: number, isUsed: boolean }} Register
 * @typedef {{ path: string, lines: string[] }} Source
 * @typedef {{ name: string, first: number, count: number }} Routine
 * @typedef {{ address: string, text: string, source: number, line: number, isCall: boolean,
 *   part: number }} Instruction
 * @typedef {{ target: number, frame: number, isDead: boolean, object: number }} Link
 * @typedef {{ id: number, label: string, zone: string, address: number, size: number,
 *   where: string, name: string, type: string, condition: number, value: string, remark: string,
 *   links: Link[], since: number }} Slot
 * @typedef {{ step: number, isFinding: boolean, rule: string, text: string }} Note
 * @typedef {{ thread: number, depth: number, routine: number, start: number, end: number,
 *   gathered: number, text: number }} Span
 * @typedef {{ routine: number, calls: number, self: number, total: number }} Totals
 */

export const Condition = Object.freeze({ set: 0, unset: 1, overwritten: 2, dangling: 3 });
const StoreKind = Object.freeze({ written: 0, seen: 1, lost: 2 });

/** Frame 0 holds the globals, and is the caller of each thread's first frame. */
export const globalFrame = 0;

export const unknownText = "unknown";

/** Later than any step. */
export const never = 2 ** 30 - 1;

/** @returns {number[]} */
const numbers = () => [];

export class Recording {
  title = "";
  shows = "";
  clock = "";
  stackPointer = -1;
  framePointer = -1;
  ending = "";
  endedWell = true;
  /** @type {Register[]} */ registers = [];
  /** @type {Source[]} */ sources = [];
  /** @type {Routine[]} */ routines = [];
  /** @type {Instruction[]} */ instructions = [];
  /** @type {Note[]} */ notes = [];
  /** @type {Span[]} */ spans = [];
  /** @type {Totals[]} */ totals = [];
  /** @type {string[]} */ #slotLabels = [];
  /** @type {string[]} */ #zoneLabels = [];

  last = -1;
  threadCount = 1;
  steps = { thread: numbers(), instruction: numbers(), frame: numbers(), sentence: numbers() };
  frames = {
    caller: [0],
    thread: [0],
    routine: [-1],
    depth: [0],
    begin: [0],
    end: [never],
    call: [0],
    ending: [0],
    isStepped: [true],
  };

  #data;
  #assignments = new Changes(); // By thread and register.
  #frameSlots = new Changes(); // By frame, plus one. Heap objects have none.
  #readings = new Changes(); // By slot.
  #slots = { record: numbers(), end: numbers() };
  #stores = { step: numbers(), address: numbers(), size: numbers(), record: numbers() };
  #outputs = { step: numbers(), record: numbers() };
  #libraryStep = -1; // The latest in which a library ran.

  /** @param {Uint8Array} data */
  constructor(data) {
    this.#data = data;
    const cursor = new Cursor(data);
    while (cursor.offset < data.length) {
      const tag = cursor.number();
      if (tag >= Tag.step && tag <= Tag.note) this.#indexEvent(tag, cursor);
      else this.#readFact(tag, cursor);
    }
    for (const changes of [this.#assignments, this.#frameSlots, this.#readings]) changes.seal();
  }

  /**
   * @param {number} tag
   * @param {Cursor} cursor
   */
  #readFact(tag, cursor) {
    switch (tag) {
      case Tag.about:
        this.title = cursor.text();
        this.shows = ["listing", "steps", "calls"][cursor.number()];
        this.clock = ["nanosecond", "step", "call"][cursor.number()];
        this.stackPointer = cursor.optional();
        this.framePointer = cursor.optional();
        this.ending = cursor.text().trimEnd();
        this.endedWell = cursor.flag();
        return;
      case Tag.registerInfo:
        return this.registers.push({
          name: cursor.text(),
          role: cursor.text(),
          saver: cursor.number(),
          isUsed: false,
        });
      case Tag.source: {
        const path = cursor.text();
        const text = cursor.text().replace(/\r?\n$/, "");
        return this.sources.push({ path, lines: text ? text.split(/\r\n|\r|\n/) : [] });
      }
      case Tag.function:
        return this.routines.push({
          name: cursor.text(),
          first: cursor.number(),
          count: cursor.number(),
        });
      case Tag.instruction:
        return this.instructions.push({
          address: cursor.text(),
          text: cursor.text(),
          source: cursor.optional(),
          line: cursor.number(),
          isCall: cursor.flag(),
          part: cursor.number(),
        });
      case Tag.slotLabel:
        return this.#slotLabels.push(cursor.text());
      case Tag.zoneLabel:
        return this.#zoneLabels.push(cursor.text());
      case Tag.span:
        return this.spans.push({
          thread: cursor.number(),
          depth: cursor.number(),
          routine: cursor.number(),
          start: cursor.number(),
          end: cursor.number(),
          gathered: cursor.number(),
          text: cursor.skipText(),
        });
      case Tag.totals:
        return this.totals.push({
          routine: cursor.number(),
          calls: cursor.number(),
          self: cursor.number(),
          total: cursor.number(),
        });
      default:
        throw new Error("its data is damaged");
    }
  }

  /**
   * @param {number} tag
   * @param {Cursor} cursor
   */
  #indexEvent(tag, cursor) {
    const { steps, frames, last: step } = this;
    switch (tag) {
      case Tag.step:
        this.last++;
        steps.thread.push(cursor.number());
        steps.instruction.push(cursor.optional());
        steps.frame.push(cursor.number());
        steps.sentence.push(cursor.skipText());
        break;
      case Tag.assignment: {
        const thread = cursor.number();
        const id = cursor.number();
        this.#assignments.add(thread * this.registers.length + id, step, cursor.skipText());
        if (step > 0 && step !== this.#libraryStep) this.registers[id].isUsed = true;
        break;
      }
      case Tag.frameBegins: {
        const caller = cursor.number();
        const thread = cursor.number();
        this.threadCount = Math.max(this.threadCount, thread);
        frames.caller.push(caller);
        frames.thread.push(thread);
        frames.depth.push(frames.depth[caller] + 1);
        frames.routine.push(cursor.optional());
        frames.isStepped.push(cursor.flag());
        frames.call.push(cursor.skipText());
        frames.begin.push(step);
        frames.end.push(never);
        frames.ending.push(0);
        if (!frames.isStepped.at(-1) || !frames.isStepped[caller]) this.#libraryStep = step;
        break;
      }
      case Tag.frameEnds: {
        const frame = cursor.number();
        frames.end[frame] = step;
        frames.ending[frame] = cursor.offset;
        cursor.flag();
        cursor.skipText();
        if (!frames.isStepped[frame]) this.#libraryStep = step;
        break;
      }
      default:
        this.#indexMemory(tag, cursor);
    }
  }

  /**
   * @param {number} tag
   * @param {Cursor} cursor
   */
  #indexMemory(tag, cursor) {
    const step = this.last;
    const slots = this.#slots;
    switch (tag) {
      case Tag.slotBegins:
        this.#frameSlots.add(cursor.number(), step, slots.end.length);
        slots.record.push(cursor.offset);
        slots.end.push(never);
        for (let field = 0; field < 4; field++) cursor.number();
        for (let field = 0; field < 3; field++) cursor.skipText();
        break;
      case Tag.slotReading:
        this.#readings.add(slots.end.length - cursor.number(), step, cursor.offset);
        cursor.number();
        cursor.skipText();
        cursor.skipText();
        for (let fields = 4 * cursor.number(); fields > 0; fields--) cursor.number();
        break;
      case Tag.slotEnds:
        slots.end[slots.end.length - cursor.number()] = step;
        break;
      case Tag.store:
        this.#stores.step.push(step);
        this.#stores.address.push(cursor.number());
        this.#stores.size.push(cursor.number());
        this.#stores.record.push(cursor.offset);
        cursor.number();
        cursor.skipText();
        break;
      case Tag.output:
        this.#outputs.step.push(step);
        this.#outputs.record.push(cursor.skipText());
        break;
      default:
        this.notes.push({
          step,
          isFinding: cursor.flag(),
          rule: cursor.text(),
          text: cursor.text(),
        });
    }
  }

  /** @param {number} offset */
  textAt(offset) {
    return new Cursor(this.#data, offset).text();
  }

  /**
   * "fact(n=5)", and with `hasResult` "fact(n=5) = 120".
   * @param {number} frame
   */
  callText(frame, hasResult = false) {
    const call = this.textAt(this.frames.call[frame]);
    if (!hasResult || this.frames.end[frame] === never) return call;
    const cursor = new Cursor(this.#data, this.frames.ending[frame]);
    if (!cursor.flag()) return `${call} left without returning`;
    const result = cursor.text();
    return result ? `${call} = ${result}` : call;
  }

  /**
   * A register of the thread that took the step.
   * @param {number} id
   * @param {number} step
   */
  register(id, step) {
    const key = this.steps.thread[step] * this.registers.length + id;
    const change = id < 0 ? null : this.#assignments.latest(key, step);
    return change
      ? { text: this.textAt(change.detail), since: change.step }
      : { text: unknownText, since: 0 };
  }

  /**
   * The ids of a frame's slots.
   * @param {number} frame
   * @param {number} step
   */
  slotsOf(frame, step) {
    const ids = [];
    for (const change of this.#frameSlots.upTo(frame + 1, step)) {
      const id = this.#frameSlots.details[change];
      if (this.#slots.end[id] > step) ids.push(id);
    }
    return ids;
  }

  /**
   * @param {number} id
   * @param {number} step
   * @returns {Slot}
   */
  slot(id, step) {
    const shape = new Cursor(this.#data, this.#slots.record[id]);
    const change = /** @type {{ step: number, detail: number }} */ (
      this.#readings.latest(id, step)
    );
    const reading = new Cursor(this.#data, change.detail);
    return {
      id,
      label: this.#slotLabels[shape.number()],
      zone: this.#zoneLabels[shape.number()],
      address: shape.number(),
      size: shape.number(),
      where: shape.text(),
      name: shape.text(),
      type: shape.text(),
      condition: reading.number(),
      value: reading.text(),
      remark: reading.text(),
      links: Array.from({ length: reading.number() }, () => ({
        target: reading.number(),
        frame: reading.number(),
        isDead: reading.flag(),
        object: reading.optional(),
      })),
      since: change.step,
    };
  }

  /**
   * Visits the stores that touch some bytes, from `step` back to `earliest`, until told to stop.
   * @param {{ address: number, size: number }} range
   * @param {number} step
   * @param {number} earliest
   * @param {(step: number, kind: number, address: number, size: number, bytes: Uint8Array) => boolean} visit
   */
  #storesBack({ address, size }, step, earliest, visit) {
    const stores = this.#stores;
    let index = countPassing(stores.step.length, (it) => stores.step[it] <= step) - 1;
    for (; index >= 0 && stores.step[index] >= earliest; index--) {
      const start = stores.address[index];
      if (start >= address + size || start + stores.size[index] <= address) continue;
      const cursor = new Cursor(this.#data, stores.record[index]);
      if (!visit(stores.step[index], cursor.number(), start, stores.size[index], cursor.bytes()))
        return;
    }
  }

  /**
   * The latest step, from `earliest` to `step`, that wrote any of the bytes; or -1.
   * @param {{ address: number, size: number }} range
   * @param {number} step
   */
  lastWrite(range, step, earliest = 0) {
    let found = -1;
    this.#storesBack(range, step, earliest, (at, kind) => {
      if (kind !== StoreKind.seen) found = at;
      return found < 0;
    });
    return found;
  }

  /**
   * The bytes as they were at a step, with -1 for each that is unknown.
   * @param {{ address: number, size: number }} range
   * @param {number} step
   */
  bytes(range, step) {
    const unfound = -2;
    const bytes = new Int16Array(range.size).fill(unfound);
    let missing = range.size;
    this.#storesBack(range, step, 0, (_, kind, address, size, stored) => {
      const shift = range.address - address;
      for (let index = Math.max(0, -shift); index < Math.min(range.size, size - shift); index++) {
        if (bytes[index] !== unfound) continue;
        bytes[index] = kind === StoreKind.lost ? -1 : stored[index + shift];
        missing--;
      }
      return missing > 0;
    });
    return bytes.map((byte) => Math.max(byte, -1));
  }

  /**
   * The end of the output up to a step, with what that step wrote apart.
   * @param {number} step
   * @param {number} limit In bytes.
   */
  output(step, limit) {
    const { step: steps, record } = this.#outputs;
    const bytes = new Uint8Array(limit);
    let start = limit;
    let fresh = limit;
    let index = countPassing(steps.length, (it) => steps[it] <= step) - 1;
    for (; index >= 0 && start > 0; index--) {
      const piece = new Cursor(this.#data, record[index]).bytes().subarray(-start);
      bytes.set(piece, (start -= piece.length));
      if (steps[index] === step) fresh = start;
    }
    const decoder = new TextDecoder();
    return {
      isCut: start === 0,
      old: decoder.decode(bytes.subarray(start, fresh), { stream: true }),
      fresh: decoder.decode(bytes.subarray(fresh), { stream: true }),
    };
  }
}
