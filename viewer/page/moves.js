// Where each way of moving leads. All but the single instruction stay in the present thread.
import { never } from "./recording.js";

/** @typedef {import("./recording.js").Recording} Recording */

/**
 * @typedef {object} Move
 * @property {string} name
 * @property {string} meaning
 * @property {[string, string]} keys Back and forward, as KeyboardEvent.key has them.
 * @property {(step: number, direction: number) => number} from
 */

export class Route {
  /** @param {Recording} recording */
  constructor(recording) {
    this.recording = recording;
    const { steps, frames, last } = recording;

    /** The instruction that each step's thread runs next, or -1. */
    this.next = new Int32Array(last + 1);
    const coming = new Int32Array(recording.threadCount + 1).fill(-1);
    for (let step = last; step >= 0; step--) {
      this.next[step] = coming[steps.thread[step]];
      coming[steps.thread[step]] = steps.instruction[step];
    }

    this.hasTransfer = new Uint8Array(last + 1);
    for (const step of frames.begin) this.hasTransfer[step] = 1;
    for (const step of frames.end) if (step !== never) this.hasTransfer[step] = 1;

    /** Whether the next instruction's line is not the one that its frame was in. */
    this.startsLine = new Uint8Array(last + 1);
    const latest = new Int32Array(frames.begin.length).fill(-1);
    for (let step = 0; step <= last; step++) {
      const frame = steps.frame[step];
      this.startsLine[step] = this.isSameLine(latest[frame], this.next[step]) ? 0 : 1;
      latest[frame] = this.next[step];
    }
  }

  /**
   * @param {number} first An instruction, or -1.
   * @param {number} second
   */
  isSameLine(first, second) {
    if (first < 0 || second < 0) return false;
    const { source, line } = this.recording.instructions[first];
    const other = this.recording.instructions[second];
    return line !== 0 && line === other.line && source === other.source;
  }

  /**
   * The nearest step of the same thread that is wanted, or else the end of the recording.
   * @param {number} start
   * @param {number} direction
   * @param {(step: number) => unknown} isWanted
   */
  search(start, direction, isWanted) {
    const {
      steps: { thread },
      last,
    } = this.recording;
    for (let step = start + direction; step >= 0 && step <= last; step += direction) {
      if (thread[step] === thread[start] && isWanted(step)) return step;
    }
    return direction > 0 ? last : 0;
  }

  /**
   * The next step that is wanted, going round from the end to the start; or `start`.
   * @param {number} start
   * @param {(step: number) => unknown} isWanted
   */
  searchRound(start, isWanted) {
    const count = this.recording.last + 1;
    for (let distance = 1; distance < count; distance++) {
      if (isWanted((start + distance) % count)) return (start + distance) % count;
    }
    return start;
  }

  /** @returns {Move[]} */
  moves() {
    const { steps, frames, notes, last } = this.recording;
    const { startsLine, hasTransfer } = this;
    const depthAt = (/** @type {number} */ step) => frames.depth[steps.frame[step]];
    const changesFrame = (/** @type {number} */ step) =>
      hasTransfer[step] && steps.frame[step] !== steps.frame[step - 1];

    /** @type {Move[]} */
    const moves = [
      {
        name: "Instruction",
        meaning: "one instruction",
        keys: ["ArrowLeft", "ArrowRight"],
        from: (step, direction) => step + direction,
      },
      {
        name: "Line",
        meaning: "one line, into any call",
        keys: ["ArrowUp", "ArrowDown"],
        from: (step, direction) =>
          this.search(step, direction, (it) => startsLine[it] || changesFrame(it)),
      },
      {
        name: "Over",
        meaning: "one line, over any call",
        keys: ["O", "o"],
        from: (step, direction) =>
          this.search(
            step,
            direction,
            (it) =>
              depthAt(it) < depthAt(step) || (depthAt(it) === depthAt(step) && startsLine[it]),
          ),
      },
      {
        name: "Out",
        meaning: "out of this function",
        keys: ["U", "u"],
        from: (step, direction) =>
          direction > 0 ? frames.end[steps.frame[step]] : frames.begin[steps.frame[step]] - 1,
      },
      {
        name: "Call",
        meaning: "to a call or a return",
        keys: ["C", "c"],
        from: (step, direction) => this.search(step, direction, (it) => hasTransfer[it]),
      },
      {
        name: "End",
        meaning: "to the start, or the end",
        keys: ["Home", "End"],
        from: (_, direction) => (direction > 0 ? last : 0),
      },
    ];
    const findings = notes.filter((note) => note.isFinding).map((note) => note.step);
    if (findings.length === 0) return moves;
    return [
      ...moves,
      {
        name: "⚠ Finding",
        meaning: "to something that went wrong",
        keys: ["W", "w"],
        from: (step, direction) =>
          (direction > 0
            ? findings.find((it) => it > step)
            : findings.findLast((it) => it < step)) ?? step,
      },
    ];
  }
}
