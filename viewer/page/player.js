// Plays a recording of steps: it owns the present step, and tells each panel about it.
import { CallPanel } from "./calls.js";
import { CodePanels } from "./code.js";
import { clamp, counted, find } from "./dom.js";
import { make, render } from "./sketch.js";
import { Route } from "./moves.js";
import { RegisterPanel, showOutput } from "./registers.js";
import { StackPanel } from "./stack.js";
import { Timeline } from "./timeline.js";

/** @typedef {import("./recording.js").Recording} Recording */
/** @typedef {import("./moves.js").Move} Move */

/** @type {Record<string, string>} */
const keyNames = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };

/** @param {string} key */
function nameOfKey(key) {
  if (key.length > 1) return keyNames[key] ?? key;
  return key === key.toUpperCase() ? `Shift+${key}` : key.toUpperCase();
}

/** @param {Move} move */
function keyRow({ keys, meaning }) {
  const cells = keys.map((key) => make("td", "", make("kbd", "", nameOfKey(key))));
  return make("tr", "", ...cells, make("td", "", meaning));
}

/**
 * @param {string} text
 * @param {boolean} isWrong
 */
export function noteBox(text, isWrong) {
  return make("pre", isWrong ? "finding" : "", isWrong ? `⚠ ${text}` : text);
}

export class Player {
  step = 0;

  /** @type {Record<string, () => void>} */ keys = {};
  #position = find("position", HTMLInputElement);
  #linkTimer = 0;
  #start;
  #recording;
  #route;
  #moves;
  #code;
  #panels;

  /** @param {Recording} recording */
  constructor(recording) {
    const go = (/** @type {number} */ step) => this.go(step);
    const route = (this.#route = new Route((this.#recording = recording)));
    this.#code = new CodePanels(recording, (isWanted, isWholeLine) =>
      go(
        route.searchRound(
          this.step,
          (step) => (!isWholeLine || route.startsLine[step]) && isWanted(route.next[step]),
        ),
      ),
    );
    this.timeline = new Timeline(recording, go);

    // The stack comes last, as it measures what it has drawn.
    this.#panels = [
      new CallPanel(recording, go),
      new RegisterPanel(recording, go),
      this.timeline,
      new StackPanel(recording, go),
    ];
    this.#moves = route.moves();
    for (const move of this.#moves) this.#addMove(move);
    render(find("keys", HTMLElement), ...this.#moves.map(keyRow));

    find("last", HTMLElement).textContent = `of ${counted(recording.last)}`;
    this.#position.max = String(recording.last);
    this.#position.onchange = () => go(Number(this.#position.value));

    // A C++ program's first steps are its static initialisers, which nobody came to see.
    const { routine, begin } = recording.frames;
    this.#start = begin[routine.findIndex((id) => recording.routines[id]?.name === "main")] ?? 0;
    const followLink = () => go(Number(/^#step=(\d+)$/.exec(location.hash)?.[1] ?? this.#start));
    addEventListener("hashchange", followLink);
    followLink();
  }

  /** @param {Move} move */
  #addMove({ keys, from }) {
    this.keys[keys[0]] = () => this.go(from(this.step, -1));
    this.keys[keys[1]] = () => this.go(from(this.step, 1));
  }

  /** @param {Move} move */
  #buttons({ name, meaning, keys }) {
    const buttons = ["Back", "Forward"].map((way, index) => {
      const attributes = {
        title: `${way} ${meaning} (${nameOfKey(keys[index])})`,
        "aria-label": `${name}: ${way.toLowerCase()}`,
        "aria-disabled": String(this.step === index * this.#recording.last),
      };
      return {
        ...make("button", attributes, index === 0 ? "◀" : `${name} ▶`),
        act: this.keys[keys[index]],
      };
    });
    return make("span", "move", ...buttons);
  }

  /** @param {number} wanted */
  go(wanted) {
    const recording = this.#recording;
    const step = (this.step = clamp(Math.floor(wanted) || 0, 0, recording.last));
    this.#position.value = String(step);
    render(find("moves", HTMLElement), ...this.#moves.map((move) => this.#buttons(move)));
    this.#tell(step);
    this.#code.show(recording.steps.instruction[step], this.#route.next[step]);
    showOutput(recording, step);
    for (const panel of this.#panels) panel.show(step);

    // Browsers refuse a page that changes its address very often.
    clearTimeout(this.#linkTimer);
    this.#linkTimer = setTimeout(() => history.replaceState(null, "", `#step=${step}`), 80);
  }

  #firstHint() {
    const { notes, endedWell } = this.#recording;
    const keys = " Press → to run one instruction, or ↓ to run one line.";
    if (notes.some((note) => note.isFinding)) return `${keys} Something goes wrong: W goes there.`;
    return endedWell ? keys : `${keys} This run does not end normally: End shows how.`;
  }

  /** @param {number} step */
  #tell(step) {
    const recording = this.#recording;
    const sentence = recording.textAt(recording.steps.sentence[step]);
    const [, mnemonic, rest] = /^`([^`]*)`(.*)$/s.exec(sentence) ?? ["", "", sentence];
    const hint = step === this.#start ? this.#firstHint() : "";
    render(find("sentence", HTMLElement), make("code", "", mnemonic), rest, hint);

    const notes = recording.notes
      .filter((note) => note.step === step)
      .map(({ rule, text, isFinding }) =>
        noteBox(rule && !text.includes(rule) ? `${text.trimEnd()} [${rule}]` : text, isFinding),
      );
    if (step === recording.last) {
      notes.push(noteBox(recording.ending || "The program ended normally.", !recording.endedWell));
    }
    render(find("notes", HTMLElement), ...notes);
  }
}
