// What the tests and the benchmark share: the command, a scratch folder, and the system's Chromium.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const folder = mkdtempSync(join(tmpdir(), "cairn-viewer-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

export function cairn(...words) {
  const command = process.env.CAIRN ?? join(root, "build/release/bin/cairn");
  return spawnSync(command, words, { cwd: folder, encoding: "utf8", maxBuffer: 1 << 28 });
}

/** Records a program, and returns the path of its page. NAME.cairn holds the trace. */
export function pageFor(name, source, ...options) {
  writeFileSync(join(folder, name), source);
  const traced = cairn("trace", ...options, "-o", `${name}.cairn`, name);
  const viewed = cairn("view", `${name}.cairn`, "-o", `${name}.html`);
  if (viewed.status !== 0) throw new Error(`${traced.stderr}${viewed.stderr}`);
  return join(folder, `${name}.html`);
}

export function launch() {
  const path = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" });
  return chromium.launch({ executablePath: path.trim() });
}

/** `page.troubles` collects its errors, and every request but that for the page itself. */
export async function open(browser, path, hash = "", options = {}) {
  const page = await browser.newPage({ viewport: { width: 1366, height: 700 }, ...options });
  const address = pathToFileURL(path).href;
  page.setDefaultTimeout(120_000);
  page.troubles = [];
  page.on("pageerror", (error) => page.troubles.push(error.stack));
  page.on("console", (message) => page.troubles.push(message.text()));
  page.on("request", (request) => {
    if (!request.url().startsWith(address)) page.troubles.push(request.url());
  });
  await page.goto(address + hash);
  await page.waitForFunction(() => document.body.dataset.ready);
  if ((await page.locator("body[data-ready=false]").count()) > 0) {
    throw new Error(await page.textContent("#sentence"));
  }
  return page;
}
