// The exports, as their real readers take them; and the flame chart.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { cairn, folder, launch, open, root } from "./browser.js";

const browser = await launch();
after(() => browser.close());

writeFileSync(
  join(folder, "calls.cpp"),
  `
  template <typename T> T twice(T value, const char*) { return value + value; }
  int fib(int n) { return n < 2 ? twice(n, "a \\"quote\\"; \\n") : fib(n - 1) + fib(n - 2); }
  int main(int count, char**) { return fib(count == 1 ? 6 : 25) < 0; }
`,
);
cairn("trace", "-o", "steps.cairn", "calls.cpp");
cairn("trace", "--calls", "-o", "calls.cairn", "calls.cpp");
cairn("trace", "--calls", "-o", "many.cairn", "calls.cpp", "--", "many");

function view(trace, format) {
  const { status, stdout, stderr } = cairn("view", trace, "--format", format);
  assert.equal(status, 0, stderr);
  return stdout;
}

function drawFlameGraph(trace) {
  const input = view(trace, "folded");
  return String(execFileSync("perl", ["/usr/share/perl5/Devel/NYTProf/flamegraph.pl"], { input }));
}

test("flamegraph.pl reads the folded stacks, and finds the summary's totals", () => {
  const picture = drawFlameGraph("steps.cairn");
  const [, total] = /^ *(\d+) .* main$/m.exec(view("steps.cairn", "summary"));
  assert.equal(/<title>main \(([\d,]+) samples/.exec(picture)[1].replace(",", ""), total);
  assert.match(picture, /<title>twice\(int\) \(/);
});

/** Opens a file in speedscope, and returns the rows of its table of functions. */
async function readWithSpeedscope(name, contents) {
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  const application = join(root, "viewer/node_modules/speedscope/dist/release/index.html");
  await page.goto(pathToFileURL(application).href);
  const alerted = page.waitForEvent("dialog").then((dialog) => assert.fail(dialog.message()));
  await page.setInputFiles("input[type=file]", {
    name,
    mimeType: "text/plain",
    buffer: Buffer.from(contents),
  });
  await Promise.race([page.getByText("Sandwich").first().click(), alerted]);
  await page.locator("tr:has(td)").first().waitFor();
  const rows = await page.locator("tr:has(td)").allInnerTexts();
  await page.close();
  return rows.map((row) => row.trim().split(/\s*[\t\n]\s*/));
}

for (const format of ["speedscope", "perfetto"]) {
  test(`speedscope reads the ${format} export`, async () => {
    const rows = await readWithSpeedscope(`run.${format}.json`, view("steps.cairn", format));
    const [, total, self] = /^ *(\d+) +(\d+) .* fib$/m.exec(view("steps.cairn", "summary"));

    // From Trace Event JSON, speedscope makes a row for each list of arguments.
    const own = rows.filter((cells) => /^fib\b/.test(cells.at(-1)));
    const column = (index) => own.map((cells) => parseFloat(cells[index]));
    assert.deepEqual(
      [Math.max(...column(0)), column(1).reduce((sum, it) => sum + it)],
      [total, self].map(Number),
    );
  });
}

test("both readers take a recording of calls, and find the time that main took", async () => {
  const lines = view("calls.cairn", "jsonl")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const [start, end] = lines.filter((it) => it.function === "main").map((it) => it.time);
  const [, samples] = /<title>main \(([\d,]+) samples/.exec(drawFlameGraph("calls.cairn"));
  assert.equal(Number(samples.replaceAll(",", "")), end - start);
  const rows = await readWithSpeedscope("run.speedscope.json", view("calls.cairn", "speedscope"));
  const [, amount, unit] = /^([\d.]+)(\S+)/.exec(rows.find((cells) => cells.at(-1) === "main")[0]);
  const shown = amount * { ns: 1, µs: 1e3, ms: 1e6, s: 1e9 }[unit];
  assert.ok(Math.abs(shown / (end - start) - 1) < 0.01, `${amount}${unit}`);
});

test("the exports with times hold the events that the JSON lines do", () => {
  const lines = view("calls.cairn", "jsonl")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const expected = lines
    .filter((it) => it.function)
    .map((it) => [it.event === "call", it.function, it.time]);
  const { traceEvents } = JSON.parse(view("calls.cairn", "perfetto"));
  const { shared, profiles } = JSON.parse(view("calls.cairn", "speedscope"));
  assert.equal(expected.filter(([, name]) => name === "fib").length, 2 * 25);
  assert.deepEqual(
    traceEvents
      .filter((it) => it.ph !== "M")
      .map((it) => [it.ph === "B", it.name, Math.round(1000 * it.ts)]),
    expected,
  );
  assert.deepEqual(
    profiles[0].events.map((it) => [it.type === "O", shared.frames[it.frame].name, it.at]),
    expected,
  );
});

test("the flame chart stays small, says what it summarises, zooms and searches", async () => {
  cairn("view", "many.cairn", "-o", "many.html");
  assert.ok(readFileSync(join(folder, "many.html")).length < 3e6);
  const page = await open(browser, join(folder, "many.html"));
  assert.match(
    await page.textContent("#sentence"),
    /^364,1\d\d calls\. The [\d,]+ shortest are summarised/,
  );
  const picture = () => page.$eval("#flame", (canvas) => canvas.toDataURL());
  await page.click("#flame", { position: { x: 600, y: 30 } });
  await page.keyboard.press("ArrowDown");
  assert.match(await page.textContent("#flame-detail"), /fib\(n=25\)$/);
  await page.keyboard.press("0");
  const whole = await picture();
  await page.keyboard.press("+");
  assert.notEqual(await picture(), whole);
  await page.keyboard.press("0");
  assert.equal(await picture(), whole);
  await page.getByRole("button", { name: "Calls" }).click();
  assert.match(await page.textContent("#totals-0"), /242,785fib$/);
  await page.fill("#flame-search", "FIB");
  assert.equal(await page.textContent("#flame-matches"), "242,785 calls");
  assert.equal(await page.locator("#totals .row").count(), 1);
  assert.deepEqual(page.troubles, []);
});

test("a call that makes no sense is refused, with the reason", () => {
  for (const [words, status, reason] of [
    [["calls.cairn", "--format", "steps"], 1, /has calls but no steps/],
    [["calls.cairn", "--only", "fob"], 1, /no function that matches fob/],
    [["calls.cairn", "--thread", "2"], 1, /has no thread 2/],
    [["steps.cairn", "--format", "html", "--depth", "2"], 2, /shows every step/],
    [["steps.cairn", "--format", "svg"], 2, /no format is called svg/],
    [["steps.cairn", "-o", "steps.cairn"], 2, /would overwrite the input/],
    [["calls.cpp"], 1, /calls.cpp: is not a trace file/],
  ]) {
    const outcome = cairn("view", ...words);
    assert.match(outcome.stderr, reason);
    assert.deepEqual([outcome.status, outcome.stdout], [status, ""]);
  }
});
