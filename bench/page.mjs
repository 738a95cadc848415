// Prints the seconds until a page has drawn its overview, and the most that a switch to another view took.
// With --drag, it prints the median and the most that a drag over the timeline took to redraw.

import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const VIEWS = [
  "#timeline",
  "#functions",
  "#tree",
  "#tree?up=1",
  "#flame",
  "#lines",
  "#coverage",
  "#flame?metric=instructions",
];

const browser = await chromium.launch({
  executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
});
const page = await browser.newPage();

/**
 * Returns the seconds until `hash` is on the screen.
 * @param {string} hash
 */
async function show(hash) {
  const started = performance.now();
  await page.goto(pathToFileURL(process.argv[2]).href + hash);
  await page.waitForSelector(`main[data-address="${hash}"]`);
  await page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))");
  return (performance.now() - started) / 1000;
}

/**
 * Returns the seconds from letting go until the stretch is on the screen.
 * @param {string} view
 * @param {number} share of the run that is picked
 */
async function drag(view, share) {
  await show(`#${view}?metric=time&from=0.001`);
  const box = await page.locator(".strip .chart").boundingBox();
  if (!box) throw new Error("the page has no timeline");
  await page.mouse.move(box.x + (box.width * (1 - share)) / 2, box.y + 5);
  await page.mouse.down();
  await page.mouse.move(box.x + (box.width * (1 + share)) / 2, box.y + 5);
  await page.evaluate(`globalThis.redrawn = new Promise((done) => addEventListener("pointerup", ({ timeStamp }) => {
    const painted = () => requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp)));
    new MutationObserver(painted).observe(document.querySelector("main"), { attributes: true });
  }, { once: true, capture: true })), 0`);
  await page.mouse.up();
  return Number(await page.evaluate("redrawn")) / 1000;
}

const [opening, times] = [await show("#overview"), /** @type {number[]} */ ([])];
if (process.argv[3] === "--drag") {
  for (const view of ["timeline", "overview", "functions", "flame"]) for (const share of [0.98, 0.5, 0.05]) times.push(await drag(view, share));
  console.log(times.sort((a, b) => a - b)[times.length >> 1], Math.max(...times));
} else {
  for (const view of VIEWS) times.push(await show(view));
  console.log(opening, Math.max(...times));
}
await browser.close();
