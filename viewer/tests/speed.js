// For bench/view.py: opens a page, and prints as JSON how long that took, and how long steps take
// to reach. A step's time includes the browser's layout.
import { launch, open } from "./browser.js";

const browser = await launch();
const page = await open(browser, process.argv[2]);
const figures = await page.evaluate(async () => {
  const input = document.getElementById("position");
  const times = [];
  for (let turn = 0; turn < 200; turn++) {
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    input.value = Math.floor(((turn * 0.618034) % 1) * input.max);
    input.dispatchEvent(new Event("change"));
    await Promise.resolve();
    document.body.getBoundingClientRect();
    times.push(performance.now() - start);
  }
  times.sort((a, b) => a - b);
  return { open: performance.getEntriesByName("ready")[0].startTime, median: times[100], slow: times[190], heap: performance.memory.usedJSHeapSize };
});
console.log(JSON.stringify(figures));
await browser.close();
