// Pointers as arrows. Within a column of slots, each runs in the innermost free lane of the margin
// to the right, and short ones choose first, so arrows nest and seldom cross.
import { make } from "./sketch.js";

/**
 * @typedef {{ left: number, right: number, middle: number }} Row In pixels.
 * @typedef {{ from: Row, to: Row, kind: string }} Arrow
 */

const laneCount = 5;
const head = 7;

/**
 * @param {string} kind
 * @param {[number, number]} start
 * @param {string} route Which ends at the back of the head.
 * @param {[number, number]} tip
 * @param {number} direction 1 for a head that points right, and -1 for left.
 */
function shape(kind, [x, y], route, tip, direction) {
  return make(
    "g",
    kind,
    make("path", { class: "line", d: `M${x} ${y}${route}` }),
    make("circle", { cx: `${x}`, cy: `${y}`, r: "1.8" }),
    make("path", { d: `M${tip.join(" ")}l${-direction * head} -3v6z` }),
  );
}

/** @param {Arrow} arrow */
function acrossColumns({ from, to, kind }) {
  const direction = Math.sign(to.left - from.left);
  const [start, tip] = direction > 0 ? [from.right, to.left] : [from.left, to.right];
  const between = (start + tip) / 2;
  const route = `C${between} ${from.middle} ${between} ${to.middle} ${tip - direction * head} ${to.middle}`;
  return shape(kind, [start, from.middle], route, [tip, to.middle], direction);
}

/**
 * @param {Arrow[]} arrows
 * @param {number} margin Its width.
 */
export function drawArrows(arrows, margin) {
  const length = (/** @type {Arrow} */ { from, to }) => Math.abs(to.middle - from.middle);

  /** @type {{ edge: number, top: number, bottom: number, lane: number }[]} */
  const drawn = [];
  return [...arrows]
    .sort((a, b) => length(a) - length(b))
    .map((arrow) => {
      const edge = arrow.from.right;
      if (Math.abs(arrow.to.right - edge) > margin) return acrossColumns(arrow);
      const [from, to] = [arrow.from.middle + 3, arrow.to.middle - 3];
      const [top, bottom] = [Math.min(from, to), Math.max(from, to)];
      const beside = drawn.filter(
        (it) => Math.abs(it.edge - edge) < margin && it.top <= bottom && top <= it.bottom,
      );
      let lane = 0;
      while (lane < laneCount - 1 && beside.some((it) => it.lane === lane)) lane++;
      drawn.push({ edge, top, bottom, lane });

      const x = edge + head + 5 + (lane * (margin - head - 7)) / laneCount;
      const bend = Math.sign(to - from) * Math.min(4, (bottom - top) / 2);
      const route = `H${x - 4}q4 0 4 ${bend}V${to - bend}q0 ${bend} -4 ${bend}H${edge + head}`;
      return shape(arrow.kind, [edge, from], route, [edge + 1, to], -1);
    });
}
