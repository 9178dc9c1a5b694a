// The flame graph of tests/stacks/test_flame.py: do_idle 1 ms, and main;work under leaf 4 ms and
// under work again 2 ms.

import assert from "node:assert/strict";
import { test } from "node:test";
import { launch } from "./browser.js";

test("the picture and the page both search and zoom", async (context) => {
  const browser = await launch(process.env.CHROMIUM);
  context.after(() => browser.close());
  for (const name of ["out.svg", "out.html"]) {
    const page = await browser.newPage();
    await page.goto(`file://${process.env.FOLDER}/${name}`);
    const frame = (start) => page.locator("#frames > svg").filter({ hasText: start });

    await page.keyboard.press("/");
    await page.keyboard.type("^wor");
    assert.equal(await page.locator("#matches").textContent(), "85.7% matches");
    assert.equal(await page.locator(".found").count(), 2);

    await frame("leaf (").click();
    assert.equal(await page.locator("#details").textContent(), "leaf (4.000 ms, 57.14%)");
    assert.equal(Math.round(Number.parseFloat(await frame("leaf (").getAttribute("width"))), 100);
    assert.equal(await page.locator(".away").count(), 2);
    assert.equal(await page.locator(".below").count(), 3);

    await page.keyboard.press("Escape");
    assert.equal(await page.locator(".away").count(), 0);
  }
});
