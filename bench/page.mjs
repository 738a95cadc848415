// Prints the seconds until a page has drawn its overview, and the most that a switch to another view took.

import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const VIEWS = [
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

const [opening, switches] = [await show("#overview"), [0]];
for (const view of VIEWS) switches.push(await show(view));
console.log(opening, Math.max(...switches));
await browser.close();
