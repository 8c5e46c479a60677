// Plays a recording of steps: it owns the present step, and tells each panel about it.
import { CallPanel } from "./calls.js";
import { CodePanels } from "./code.js";
import { clamp, counted, find, make } from "./dom.js";
import { Route } from "./moves.js";
import { RegisterPanel, showOutput } from "./registers.js";
import { StackPanel } from "./stack.js";
import { Timeline } from "./timeline.js";

/** @typedef {import("./recording.js").Recording} Recording */

/** @type {Record<string, string>} */
const keyNames = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };

/** @param {string} key */
function nameOfKey(key) {
  if (key.length > 1) return keyNames[key] ?? key;
  return key === key.toUpperCase() ? `Shift+${key}` : key.toUpperCase();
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
  /** @type {{ button: HTMLElement, direction: number }[]} */ #buttons = [];
  #position = find("position", HTMLInputElement);
  #linkTimer = 0;
  #start;
  #recording;
  #route;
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
    for (const move of route.moves()) this.#addMove(move);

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

  /** @param {import("./moves.js").Move} move */
  #addMove({ name, meaning, keys, from }) {
    const buttons = [-1, 1].map((direction, index) => {
      const button = make("button", "", direction < 0 ? "◀" : `${name} ▶`);
      button.ariaLabel = `${name}: ${direction < 0 ? "back" : "forward"}`;
      button.title = `${direction < 0 ? "Back" : "Forward"} ${meaning} (${nameOfKey(keys[index])})`;
      button.onclick = this.keys[keys[index]] = () => this.go(from(this.step, direction));
      this.#buttons.push({ button, direction });
      return button;
    });
    find("moves", HTMLElement).append(make("span", "move", ...buttons));
    const cells = keys.map((key) => make("td", "", make("kbd", "", nameOfKey(key))));
    find("keys", HTMLElement).append(make("tr", "", ...cells, make("td", "", meaning)));
  }

  /** @param {number} wanted */
  go(wanted) {
    const recording = this.#recording;
    const step = (this.step = clamp(Math.floor(wanted) || 0, 0, recording.last));
    this.#position.value = String(step);
    for (const { button, direction } of this.#buttons) {
      button.ariaDisabled = String(step === (direction < 0 ? 0 : recording.last));
    }
    this.#tell(step);
    this.#code.show(recording.steps.instruction[step], this.#route.next[step]);
    showOutput(recording, step);
    for (const panel of this.#panels) panel.show(step);

    // Browsers refuse a page that changes its address very often.
    clearTimeout(this.#linkTimer);
    this.#linkTimer = setTimeout(() => history.replaceState(null, "", `#step=${step}`), 80);
  }

  /** @param {number} step */
  #tell(step) {
    const recording = this.#recording;
    const sentence = recording.textAt(recording.steps.sentence[step]);
    const [, mnemonic, rest] = /^`([^`]*)`(.*)$/s.exec(sentence) ?? ["", "", sentence];
    const hint =
      step === this.#start ? " Press → to run one instruction, or ↓ to run one line." : "";
    find("sentence", HTMLElement).replaceChildren(make("code", "", mnemonic), rest, hint);

    const notes = recording.notes
      .filter((note) => note.step === step)
      .map(({ rule, text, isFinding }) =>
        noteBox(rule && !text.includes(rule) ? `${text.trimEnd()} [${rule}]` : text, isFinding),
      );
    if (step === recording.last) {
      notes.push(noteBox(recording.ending || "The program ended normally.", !recording.endedWell));
    }
    find("notes", HTMLElement).replaceChildren(...notes);
  }
}
