// Opens the page's data, and sets the page up for what that is: steps, calls or a listing.
import { CodePanels } from "./code.js";
import { find } from "./dom.js";
import { Player, noteBox } from "./player.js";
import { chartOfCalls, chartOfSteps } from "./profile.js";
import { Recording } from "./recording.js";
import { unpack } from "./records.js";
import { render } from "./sketch.js";

/** @type {Record<string, () => void>} */
const shortcuts = {};

/** Canvases, which do not follow the theme by themselves. */
/** @type {{ repaint: () => void }[]} */
const painted = [];

/**
 * @param {string} id
 * @param {string} key
 * @param {() => void} act
 */
function addTool(id, key, act) {
  find(id, HTMLElement).onclick = shortcuts[key] = act;
}

/** @param {boolean} isShown */
function showProfile(isShown) {
  find("panels", HTMLElement).hidden = isShown;
  find("profile", HTMLElement).hidden = !isShown;
  find("chart", HTMLElement).ariaPressed = String(isShown);
  if (isShown) find("flame", HTMLElement).focus();
}

/** @param {Recording} recording */
function playSteps(recording) {
  const player = new Player(recording);
  painted.push(player.timeline);
  Object.assign(shortcuts, player.keys, {
    a: () => find("simple", HTMLElement).click(),
    b: () => find("bytes", HTMLElement).click(),
  });
  let hasChart = false;
  addTool("chart", "f", () => {
    showProfile(find("profile", HTMLElement).hidden);
    if (!hasChart) painted.push(chartOfSteps(recording, (step) => player.go(step)));
    hasChart = true;
    player.go(player.step);
  });
}

/** @param {KeyboardEvent} event */
function pressKey(event) {
  const { target, key } = event;
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (find("help", HTMLDialogElement).open) return;
  if (target instanceof HTMLElement && target.matches("select, input:not([type=checkbox])")) {
    if (key === "Escape") target.blur();
    return;
  }
  if (!shortcuts[key]) return;
  event.preventDefault();
  shortcuts[key]();
}

function addCommonTools() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const { style } = document.documentElement;
  const repaint = () => painted.forEach((it) => it.repaint());
  prefersDark.onchange = repaint;
  addTool("theme", "t", () => {
    const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark.matches;
    style.colorScheme = isDark ? "light" : "dark";
    repaint();
  });
  addTool("explain", "?", () => find("help", HTMLDialogElement).showModal());
  shortcuts["/"] = () =>
    find(find("profile", HTMLElement).hidden ? "search" : "flame-search", HTMLElement).focus();
  addEventListener("keydown", pressKey);
}

async function openPage() {
  const data = find("data", HTMLScriptElement);
  const recording = new Recording(await unpack(data.text));
  data.remove();
  document.title = `${recording.title} · Cairn`;
  find("title", HTMLElement).textContent = find("title", HTMLElement).title = recording.title;
  document.body.className = recording.shows;
  addCommonTools();
  if (recording.shows === "steps") {
    playSteps(recording);
  } else if (recording.shows === "calls") {
    if (recording.ending)
      render(find("notes", HTMLElement), noteBox(recording.ending, !recording.endedWell));
    showProfile(true);
    painted.push(chartOfCalls(recording));
  } else {
    find("explain", HTMLElement).hidden = true;
    new CodePanels(recording, () => {}).show(-1, -1);
  }
  performance.mark("ready");
  document.body.dataset.ready = "true";
}

openPage().catch((/** @type {unknown} */ failure) => {
  document.body.className = "";
  document.body.dataset.ready = "false";
  find("sentence", HTMLElement).textContent =
    `This page is damaged, or this browser is too old for it. (${failure})`;
});
