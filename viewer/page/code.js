// Source beside assembly. A line and its instructions share a colour and a number, and pointing at
// either marks both.
import { find } from "./dom.js";
import { classes, make } from "./sketch.js";
import { List } from "./list.js";
import { MarkedSource } from "./syntax.js";

/** @typedef {import("./sketch.js").Sketch} Sketch */
/** @typedef {import("./recording.js").Recording} Recording */
/** @typedef {{ source: number, line: number }} Line */

// Amber and red have meanings of their own.
const lineHues = [210, 110, 280, 170, 310, 245];
const partNames = ["", "prologue", "epilogue"];

/**
 * @param {Line | undefined} first
 * @param {Line | undefined} second
 */
function isSamePlace(first, second) {
  return Boolean(first?.line) && first?.line === second?.line && first?.source === second?.source;
}

export class CodePanels {
  /** For each row of the assembly, an instruction; or for a function's title, -1 - its id. */
  /** @type {number[]} */ #rows = [];
  /** @type {number[]} */ #rowOf = [];

  /** For each source, the lines that have code, with their hue and first instruction. */
  /** @type {Map<number, { hue: number, instruction: number }>[]} */ #coded;
  /** @type {Line | undefined} */ #pointed;
  /** @type {MarkedSource[]} */ #marked = [];
  #file = -1;
  #ran = -1;
  #next = -1;
  #files = find("files", HTMLSelectElement);
  #recording;
  #source;
  #assembly;

  /**
   * @param {Recording} recording
   * @param {(isWanted: (instruction: number) => boolean, isWholeLine: boolean) => void} runTo
   */
  constructor(recording, runTo) {
    const { instructions, routines, sources } = (this.#recording = recording);
    this.#coded = sources.map(() => new Map());
    const start = (/** @type {number} */ id) => Number(instructions[routines[id].first].address);
    const listed = [...routines.keys()].filter((id) => routines[id].count > 0);
    for (const routine of listed.sort((a, b) => start(a) - start(b))) {
      const { first, count } = routines[routine];
      this.#rows.push(-1 - routine);
      for (let id = first; id < first + count; id++) this.#rowOf[id] = this.#rows.push(id) - 1;
    }
    for (const id of instructions.keys()) this.#rowOf[id] ??= this.#rows.push(id) - 1;
    for (const instruction of this.#rows.filter((id) => id >= 0)) {
      const { source, line } = instructions[instruction];
      const lines = this.#coded[source];
      if (!lines || line === 0 || lines.has(line)) continue;
      lines.set(line, { hue: lineHues[lines.size % lineHues.length], instruction });
    }

    this.#source = new List(find("source", HTMLElement), {
      row: (index) => this.#sourceRow(index),
      point: (index) => this.#pointAtLine(index),
      choose: (index) => runTo((id) => isSamePlace(instructions[id], this.#lineAt(index)), true),
    });
    this.#assembly = new List(find("assembly", HTMLElement), {
      row: (index) => this.#assemblyRow(index),
      point: (index) => this.#pointAtInstruction(index),
      choose: (index) => runTo((id) => id >= 0 && id === this.#rows[index], false),
    });
    this.#assembly.count = this.#rows.length;

    sources.forEach(({ path }, id) => {
      const option = new Option(path.slice(path.lastIndexOf("/") + 1), String(id));
      option.title = path;
      if (this.#coded[id].size > 0) this.#files.add(option);
    });
    this.#files.hidden = this.#files.length === 0;
    this.#files.onchange = () => {
      this.#openFile(Number(this.#files.value));
      this.#source.draw();
    };
    this.#openFile(-1);
  }

  /**
   * @param {number} ran An instruction, or -1.
   * @param {number} next
   */
  show(ran, next) {
    this.#ran = ran;
    this.#next = next;
    const main = [next, ran].find((id) => id >= 0) ?? this.#rows[1];
    if (main < this.#rowOf.length) {
      this.#revealLine(this.#recording.instructions[main], this.#recording.instructions[ran]);
      this.#assembly.reveal(this.#rowOf[main], this.#rowOf[ran] ?? -1);
    }
    this.#source.draw();
    this.#assembly.draw();
  }

  /** @param {number} file */
  #openFile(file) {
    const source = this.#recording.sources[file];
    this.#files.value = String((this.#file = file));
    this.#source.count = source?.lines.length ?? 0;
    this.#source.emptyText = source
      ? `The text of ${source.path} is not included.`
      : "There is no source here. Compiling with -g gives it.";
  }

  /**
   * @param {Line} place
   * @param {Line} [also]
   */
  #revealLine({ source, line }, also) {
    if (line === 0) return;
    if (source !== this.#file) this.#openFile(source);
    this.#source.reveal(line - 1, also?.source === source ? also.line - 1 : -1);
  }

  /** @param {number} index */
  #lineAt(index) {
    return { source: this.#file, line: index + 1 };
  }

  /** @param {number} index */
  #pointAtLine(index) {
    const coded = this.#coded[this.#file]?.get(index + 1);
    this.#pointed = coded && this.#lineAt(index);
    if (coded) this.#assembly.reveal(this.#rowOf[coded.instruction]);
    this.#assembly.draw();
    this.#source.draw();
  }

  /** @param {number} index */
  #pointAtInstruction(index) {
    const { instructions } = this.#recording;
    this.#pointed = instructions[this.#rows[index]];
    if (this.#pointed) this.#revealLine(this.#pointed);
    this.#source.draw();
    this.#assembly.draw();
  }

  /**
   * @param {Line} place
   * @param {boolean} ran
   * @param {boolean} next
   * @param {...Sketch} cells
   */
  #codeRow(place, ran, next, ...cells) {
    const hue = this.#coded[place.source]?.get(place.line)?.hue;
    const linked = isSamePlace(place, this.#pointed);
    const row = make(
      "div",
      classes({ row: true, tinted: hue, linked, ran, next }),
      make("span", "mark", next ? "▶" : ran ? "✓" : ""),
      make("span", "number", place.line ? String(place.line) : ""),
      ...cells,
    );
    if (hue) row.attributes.style = `--hue: ${hue}`;
    return row;
  }

  /** @param {number} index */
  #sourceRow(index) {
    const { instructions, sources } = this.#recording;
    const place = this.#lineAt(index);
    const marked = (this.#marked[this.#file] ??= new MarkedSource(sources[this.#file]));
    return this.#codeRow(
      place,
      isSamePlace(place, instructions[this.#ran]),
      isSamePlace(place, instructions[this.#next]),
      make("span", "text", ...marked.line(index)),
    );
  }

  /** @param {number} index */
  #assemblyRow(index) {
    const { instructions, routines } = this.#recording;
    const id = this.#rows[index];
    if (id < 0) return make("div", "row title", `${routines[-1 - id].name}:`);
    const instruction = instructions[id];
    const before = instructions[this.#rows[index - 1]];
    const isReturnSite = before?.isCall;
    const part = partNames[instruction.part];

    // A small screen leaves out the word that says the least.
    const pieces = instruction.text.split(/( ptr)(?= )/);
    const words = pieces.map((piece, odd) => (odd % 2 ? make("span", "ptr", piece) : piece));
    const text = make("span", { class: "text", title: instruction.text }, ...words);
    return this.#codeRow(
      instruction,
      id === this.#ran,
      id === this.#next,
      make("span", "address", `${instruction.address}${isReturnSite ? "↩" : " "}`),
      text,
      make("span", classes({ part, continued: before?.part === instruction.part }), part),
    );
  }
}
