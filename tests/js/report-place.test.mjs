// That the page keeps the user's place, and that keys and the mouse do what they seem to.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Pages, longName, show } from "./pages.mjs";

const PHONE = { viewport: { width: 390, height: 800 } };
const times = (count, make) => Array.from({ length: count }, (_, number) => make(number)).join("\n");
const work = (count) => "(drop (i32.const 1))".repeat(count);

/** Function 0 has many blocks that run, and function 1 has few among many. There is a deep stack, and a long list. */
const MODULE = `(module
  (func $branchy ${times(60, (number) => `(if (i32.const 1) (then ${work(number + 1)}))`)})
  (func $guarded (if (i32.const 0) (then ${times(30, () => `(if (i32.const 1) (then ${work(1)}))`)})))
  (func $${longName(longName("large"))} ${work(9000)} (call $malloc))
  (func $malloc ${work(10)})
  ${times(80, (depth) => `(func $deep${depth} ${depth < 79 ? `(call $deep${depth + 1})` : work(4000)})`)}
  ${times(300, (number) => `(func $leaf${number} ${work(1)})`)}
  (func $main (export "_start") (call $branchy) (call $guarded) (call 2) (call $deep0) ${times(300, (number) => `(call $leaf${number})`)}))`;

const frame = (page, name) => page.locator(`.frames button[title*="${name}\\a"]`);
const focusedName = (page) => page.evaluate(() => document.activeElement.title.split("\n")[0]);
const scrollOf = (page, selector) => page.locator(selector).evaluate((element) => [element.scrollLeft, element.scrollTop]);
const drawn = (page) => page.waitForFunction(() => document.querySelector("main")?.dataset.address === location.hash);

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** Leaves the view and comes back to it. */
async function leaveAndReturn(page) {
  await show(page, "#size");
  await page.goBack();
  await page.waitForSelector('main:not([data-path="size"])');
  await page.evaluate(() => new Promise(requestAnimationFrame));
}

test("the user's place", async (t) => {
  const pages = await Pages.start(t);
  pages.write("m.wat", MODULE);
  pages.make("m", ["--paths", "--sample-rate=off", "m.wat"]);

  await t.test("Back and a reload restore Show more and the scroll position", async (t) => {
    const page = await pages.open(t, "m", "#functions");
    await page.click("button.more");
    await page.evaluate(() => scrollTo(0, 6000));
    const place = async () => [await page.locator("#sorted tbody tr").count(), await scrollOf(page, "html")];
    await leaveAndReturn(page);
    assert.deepEqual(await place(), [385, [0, 6000]]);
    await page.reload();
    await drawn(page);
    assert.deepEqual(await place(), [385, [0, 6000]]);
  });

  await t.test("Back restores the pan of a graph, and the scrolling of a listing and of a flame graph", async (t) => {
    const page = await pages.open(t, "m");
    for (const [hash, part] of [["#function/0/flow", ".flow"], ["#function/0/wasm", ".listing"], ["#flame", ".frames"]]) {
      await show(page, hash);
      await page.evaluate(() => new Promise(requestAnimationFrame));
      await page.locator(part).evaluate((element) => element.scrollTo(0, 321));
      await leaveAndReturn(page);
      assert.deepEqual(await scrollOf(page, part), [0, 321], hash);
    }
  });

  await t.test("Back finds the same rows of a tree open", async (t) => {
    const page = await pages.open(t, "m", "#tree");
    await page.getByText(/^show \d+ more$/).click();
    await page.locator(".tree tr", { hasText: "deep0" }).locator("td").first().click();
    await page.locator(".tree tr", { hasText: "large" }).locator("td").first().click();
    const rows = () => page.locator(".tree td.name").allTextContents();
    const before = await rows();
    await leaveAndReturn(page);
    assert.deepEqual(await rows(), before);
  });

  await t.test("opening a fold keeps the zoom", async (t) => {
    const page = await pages.open(t, "m", "#function/0/flow");
    await page.getByRole("button", { name: "Zoom out" }).click();
    const scale = () => page.locator(".flow svg").evaluate((svg) => (svg.width.baseVal.value / svg.viewBox.baseVal.width).toFixed(2));
    const before = await scale();
    await page.locator(".flow a.fold").first().click();
    await page.waitForSelector('main[data-address*="open="]');
    await page.evaluate(() => new Promise(requestAnimationFrame));
    assert.equal(await scale(), before);
  });

  await t.test("More blocks shows more, also where the rest never ran, and Fewer blocks undoes that", async (t) => {
    const page = await pages.open(t, "m", "#function/1/flow");
    const counts = [];
    for (const button of ["#more-blocks", "#more-blocks", "#fewer-blocks", null]) {
      counts.push(await page.locator(".flow a.block").count());
      if (button) await page.click(button).then(() => drawn(page));
    }
    assert.deepEqual(counts, [2, 16, 32, 16]);
  });

  await t.test("a drag that starts on a block pans, and a click opens it", async (t) => {
    const page = await pages.open(t, "m", "#function/0/flow");
    const block = page.locator(".flow a.block").nth(8);
    await block.hover();
    const [{ x, y, width, height }, [, top]] = [await block.boundingBox(), await scrollOf(page, ".flow")];
    await page.mouse.down();
    await page.mouse.move(x + width / 2, y + height / 2 - 40, { steps: 8 });
    await page.mouse.up();
    assert.equal(await page.evaluate(() => location.hash), "#function/0/flow");
    assert.ok(Math.abs((await scrollOf(page, ".flow"))[1] - top - 40) <= 1);
    await block.click();
    await page.waitForSelector(".listing");
  });

  await t.test("a deep zoom is in sight when it is restored", async (t) => {
    const zoomed = await pages.open(t, "m", "#flame");
    await frame(zoomed, "deep70").click();
    for (const options of [{}, PHONE]) {
      const page = await pages.open(t, "m", new URL(zoomed.url()).hash, options);
      const { x, y } = await frame(page, "deep70").boundingBox();
      assert.match(await page.evaluate(([x, y]) => document.elementFromPoint(x + 5, y + 5)?.title ?? "", [x, y]), /^deep70\n/);
    }
  });

  await t.test("on a phone, a click hits a frame whose status takes more lines", async (t) => {
    const page = await pages.open(t, "m", "#flame", PHONE);
    await frame(page, "large").hover();
    await page.mouse.down();
    await page.mouse.up();
    assert.match(await page.evaluate(() => location.hash), /zoom=\d+\.\d+$/);
    assert.match(await focusedName(page), /large$/);
  });

  await t.test("the arrows go on working above a zoomed frame", async (t) => {
    const page = await pages.open(t, "m", "#flame");
    await frame(page, "deep0").focus();
    await press(page, "Enter", "ArrowUp", "ArrowDown");
    assert.equal(await focusedName(page), "deep0");
  });

  await t.test("a view's keys work before anything in it has the focus", async (t) => {
    const page = await pages.open(t, "m", "#flame");
    await press(page, "ArrowDown");
    assert.equal(await focusedName(page), "main");
    await page.click("main h2");
    await press(page, "Enter");
    assert.match(await page.evaluate(() => location.hash), /zoom=/);
    await show(page, "#tree");
    await press(page, "ArrowDown");
    assert.match(await page.textContent(".tree [aria-selected]"), /large/);
    await show(page, "#function/0/flow");
    await press(page, "-");
    assert.match(await page.evaluate(() => location.hash), /scale=/);
  });

  await t.test("the capitals F and M work", async (t) => {
    const page = await pages.open(t, "m", "#functions");
    await press(page, "Shift+F");
    assert.match(await page.evaluate(() => location.hash), /fold=1/);
    await drawn(page);
    await press(page, "Shift+M");
    assert.equal(await page.evaluate(() => document.activeElement.id), "metric");
  });
});
