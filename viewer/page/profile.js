// The flame chart with its search; and for a recording of calls, each function's totals.
import { counted, find } from "./dom.js";
import { make, render } from "./sketch.js";
import { FlameChart, amountText } from "./flame.js";
import { List } from "./list.js";

/** @typedef {import("./recording.js").Recording} Recording */

const columns = { total: "Total", self: "Self", calls: "Calls" };

/**
 * @param {Recording} recording
 * @param {FlameChart} chart
 * @param {(matching: boolean[] | null) => number} countCalls
 */
function addSearch(recording, chart, countCalls) {
  const search = find("flame-search", HTMLInputElement);
  search.oninput = () => {
    const words = search.value.trim().toLowerCase();
    const matching = words
      ? recording.routines.map((it) => it.name.toLowerCase().includes(words))
      : null;
    const calls = countCalls(matching);
    find("flame-matches", HTMLElement).textContent = matching ? counted(calls, "call") : "";
    chart.highlight(matching);
  };
  search.onkeydown = (event) => {
    if (event.key === "Enter") chart.goToMatch();
  };
  return search;
}

/**
 * @param {Recording} recording
 * @param {(step: number) => void} go
 */
export function chartOfSteps(recording, go) {
  const { thread, depth, routine, begin, end } = recording.frames;

  // A library call takes no step, and would have no width.
  const spans = begin
    .map((start, frame) => ({
      thread: thread[frame],
      depth: depth[frame] - 1,
      routine: Math.max(0, routine[frame]),
      start,
      end: Math.max(start + 0.5, Math.min(end[frame], recording.last)),
      gathered: 0,
      text: frame,
    }))
    .slice(1);
  const chart = new FlameChart(recording, {
    spans,
    clock: "step",
    nameOf: (span) => recording.callText(span.text, true),
    onChoice: (span) => go(span.start),
  });
  addSearch(recording, chart, (matching) => routine.filter((id) => matching?.[id]).length);
  return chart;
}

/** @param {Recording} recording */
export function chartOfCalls(recording) {
  const { spans, clock, routines, totals } = recording;
  const chart = new FlameChart(recording, {
    spans,
    clock,
    nameOf: (span) => routines[span.routine].name + recording.textAt(span.text),
  });

  let listed = totals;
  const callsOf = (/** @type {typeof totals} */ list) =>
    list.reduce((sum, it) => sum + it.calls, 0);
  const list = new List(find("totals", HTMLElement), {
    row: (index) => {
      const { total, self, calls, routine } = listed[index];
      const amounts = [amountText(total, clock), amountText(self, clock), counted(calls)];
      return make(
        "div",
        "row",
        ...amounts.map((text) => make("span", "amount", text)),
        make("span", "text", routines[routine].name),
      );
    },
    choose: (index) => {
      chart.highlight(routines.map((_, id) => id === listed[index].routine));
      chart.goToMatch();
    },
  });
  const sortBy = (/** @type {keyof typeof columns} */ chosen) => {
    for (const it of [totals, listed]) it.sort((a, b) => b[chosen] - a[chosen]);
    const buttons = /** @type {(typeof chosen)[]} */ (Object.keys(columns)).map((key) => ({
      ...make("button", { class: "amount", "aria-pressed": String(key === chosen) }, columns[key]),
      act: () => sortBy(key),
    }));
    render(find("orders", HTMLElement), ...buttons, make("span", "text", "Function"));
    list.draw();
  };
  list.count = totals.length;
  sortBy("total");
  list.emptyText = "No function matches.";
  addSearch(recording, chart, (matching) => {
    listed = totals.filter((it) => !matching || matching[it.routine]);
    list.count = listed.length;
    list.draw();
    return callsOf(listed);
  });

  const gathered = spans.reduce((sum, span) => sum + span.gathered, 0);
  find("sentence", HTMLElement).textContent =
    `${counted(callsOf(totals), "call")}. ` +
    (gathered === 0
      ? "Each has a box of its own."
      : `The ${counted(gathered)} shortest are summarised in thin boxes marked ≈, each named after ` +
        "the function that took most of its time. To see more of them, make the page with --only.");
  return chart;
}
