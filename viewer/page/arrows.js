// Pointers as arrows, in the margin to the right of the slots. Each runs in the innermost lane that
// is free, and short ones choose first, so arrows nest and seldom cross.
import { make } from "./sketch.js";

/** @typedef {{ from: number, to: number, kind: string }} Arrow Heights, in pixels. */

/**
 * @param {Arrow[]} arrows
 * @param {number} left Where the margin starts.
 * @param {number} width
 */
export function drawArrows(arrows, left, width) {
  const laneCount = 5;
  const head = 7;
  const length = (/** @type {Arrow} */ arrow) => Math.abs(arrow.to - arrow.from);

  /** @type {{ top: number, bottom: number, lane: number }[]} */
  const drawn = [];
  return [...arrows]
    .sort((a, b) => length(a) - length(b))
    .map(({ from, to, kind }) => {
      const [top, bottom] = [Math.min(from, to), Math.max(from, to)];
      const taken = drawn.filter((it) => it.top < bottom && top < it.bottom).map((it) => it.lane);
      let lane = 0;
      while (taken.includes(lane) && lane < laneCount - 1) lane++;
      drawn.push({ top, bottom, lane });

      const x = left + head + 4 + (lane * (width - head - 6)) / laneCount;
      const bend = Math.sign(to - from) * Math.min(4, (bottom - top) / 2);
      const line = `M${left} ${from}H${x - 4}q4 0 4 ${bend}V${to - bend}q0 ${bend} -4 ${bend}H${left + head}`;
      return make(
        "g",
        kind,
        make("path", { class: "line", d: line }),
        make("circle", { cx: `${left}`, cy: `${from}`, r: "1.8" }),
        make("path", { d: `M${left + 1} ${to}l${head - 1} -3v6z` }),
      );
    });
}
