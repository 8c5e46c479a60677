// For bench/view.py: opens a page, and prints as JSON how many milliseconds that took, and how many
// it takes to reach a step, the browser's layout included. On a busy machine the clock says little,
// so it also gives the processor time of the page's thread, which includes painting.
import { pathToFileURL } from "node:url";
import { launch } from "./browser.js";

const turns = 200;
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1366, height: 700 } });
const session = await page.context().newCDPSession(page);
await session.send("Performance.enable", { timeDomain: "threadTicks" });

async function metric(name) {
  const { metrics } = await session.send("Performance.getMetrics");
  return metrics.find((it) => it.name === name).value;
}

await page.goto(pathToFileURL(process.argv[2]).href);
await page.waitForFunction(() => document.body.dataset.ready, null, { timeout: 0, polling: 100 });
const open = await page.evaluate(() => performance.getEntriesByName("ready")[0].startTime);
const openProcessor = 1000 * (await metric("TaskDuration"));

const times = await page.evaluate(async (count) => {
  const input = document.getElementById("position");
  const all = [];
  for (let turn = 0; turn < count; turn++) {
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    input.value = Math.floor(((turn * 0.618034) % 1) * input.max);
    input.dispatchEvent(new Event("change"));
    await Promise.resolve();
    document.body.getBoundingClientRect();
    all.push(performance.now() - start);
  }
  return all.sort((a, b) => a - b);
}, turns);

const stepProcessor = (1000 * (await metric("TaskDuration")) - openProcessor) / turns;
console.log(
  JSON.stringify({
    open,
    openProcessor,
    step: times[turns / 2],
    slowStep: times[0.95 * turns],
    stepProcessor,
  }),
);
await browser.close();
