// Marks the comments, strings and keywords of C, C++ and assembly sources.
import { make } from "./sketch.js";

const longestLine = 2000;
const keywords =
  "auto bool break case catch char class const constexpr continue default delete do double else " +
  "enum extern false float for goto if inline int long namespace new nullptr operator private " +
  "protected public return short signed sizeof static struct switch template this throw true try " +
  "typedef typename union unsigned using virtual void volatile while";
const quoted = /"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'/.source;
const blockComment = /\/\*[^]*?(?:\*\/|$)/.source;

/** A pattern's groups match these, in order. */
const kinds = ["comment", "string", "keyword"];

/** @param {string} path */
function patternFor(path) {
  const [comment, keyword] = /\.(s|asm)$/i.test(path)
    ? ["#.*", /(?<![\w.])\.[a-z]+\b|[\w.$]+:/.source]
    : ["//.*", `#[ \\t]*[a-z]+|\\b(?:${keywords.replaceAll(" ", "|")})\\b`];
  return new RegExp(`(${comment}|${blockComment})|(${quoted})|(${keyword})`, "g");
}

export class MarkedSource {
  /** For each line, its pieces with their kinds. */
  /** @type {[string, string][][]} */ #lines = [[]];

  /** @param {import("./recording.js").Source} source */
  constructor({ path, lines }) {
    const text = lines.map((line) => line.slice(0, longestLine)).join("\n");
    let end = 0;
    for (const match of text.matchAll(patternFor(path))) {
      this.#add(text.slice(end, match.index), "");
      this.#add(match[0], kinds[match.slice(1).findIndex(Boolean)]);
      end = match.index + match[0].length;
    }
    this.#add(text.slice(end), "");
  }

  /**
   * @param {string} text
   * @param {string} kind
   */
  #add(text, kind) {
    text.split("\n").forEach((piece, index) => {
      if (index > 0) this.#lines.push([]);
      if (piece) this.#lines.at(-1)?.push([piece, kind]);
    });
  }

  /** @param {number} index */
  line(index) {
    return this.#lines[index].map(([text, kind]) => (kind ? make("span", kind, text) : text));
  }
}
